import { expect, test } from "bun:test";
import { SimulatedClock } from "../support/simulated-clock.ts";
import { loaded, replica, SharedStorage } from "./support.ts";

const [WEB, API] = ["Deployment/shop/web", "Deployment/shop/api"];
const BATCH_MS = 300_000;

function cluster(shards = 1) {
  const [clock, shared] = [new SimulatedClock(), new SharedStorage(shards)];
  return { clock, shared, start: (options) => loaded(clock, () => shared.client(), options) };
}

test("the leader writes its changes in one batch, and nothing while nothing changes", async () => {
  const { clock, shared, start } = cluster();
  const [leader, follower] = [await start(), await start({ leading: false })];
  const heard = [];
  for (const each of [leader, follower]) each.records.subscribe("prediction", (key) => heard.push([each.leading, key]));
  for (const n of [1, 2, 3]) leader.records.set("prediction", WEB, { n });
  follower.records.set("savings", API, { n: 9 });
  expect([leader.records.get("prediction", WEB), shared.writes]).toEqual([{ n: 3 }, 0]);

  await clock.advance(BATCH_MS);
  expect(JSON.parse(shared.texts.get(0))).toEqual({ version: 1, topics: { prediction: { [WEB]: { n: 3 } } } });
  expect(follower.records.get("prediction", WEB)).toEqual({ n: 3 });
  expect(heard).toEqual([[false, WEB]]);

  leader.records.set("prediction", WEB, { n: 3 });
  await clock.advance(10 * BATCH_MS);
  expect(shared.writes).toBe(1);
});

test("a change that is made during a write is kept for the next", async () => {
  const { start } = cluster();
  const { records, storage } = await start();
  records.set("savings", WEB, { n: 1 });
  storage.beforeUpdate = () => records.remove(WEB);
  await records.flush();
  expect(records.get("savings", WEB)).toBeUndefined();
  await records.flush();
  expect((await start()).records.get("savings", WEB)).toBeUndefined();
});

test.each([true, false])("a former leader does not undo a newer write (its watch lags: %p)", async (lagging) => {
  const { start } = cluster();
  const [former, present] = [await start(), await start()];
  former.storage.lagging = lagging;
  for (const key of [WEB, API]) former.records.set("savings", key, { by: "former" });
  present.records.set("savings", WEB, { by: "present" });
  await present.records.flush();
  await former.records.flush();
  const { records } = await start();
  expect([WEB, API].map((key) => records.get("savings", key).by)).toEqual(["present", "former"]);
});

test.each([
  ["{ not JSON", "not valid JSON"],
  ["null", "not in the format"],
  ['{"version":1,"topics":{"savings":[]}}', "not in the format"],
  ['{"version":2,"entries":[]}', "version 2 of the format"],
])("%s is reported once and left as it is, until it is deleted", async (text, why) => {
  const { clock, shared, start } = cluster();
  shared.put(0, text);
  const { records, logs } = await start();
  records.set("savings", WEB, { n: 1 });
  await clock.advance(3 * BATCH_MS);
  expect([shared.texts.get(0), records.get("savings", WEB)]).toEqual([text, { n: 1 }]);
  expect(logs).toMatchObject([{ place: "shard 0", error: expect.stringContaining(why) }]);
  shared.put(0, "");
  await clock.advance(BATCH_MS);
  expect(shared.texts.get(0)).toContain(WEB);
});

test("the topics of a later release are kept", async () => {
  const { shared, start } = cluster();
  shared.put(0, '{"version":1,"topics":{"later":{"a":1}}}');
  const { records } = await start();
  records.set("savings", WEB, { n: 1 });
  await records.flush();
  expect(JSON.parse(shared.texts.get(0)).topics).toEqual({ later: { a: 1 }, savings: { [WEB]: { n: 1 } } });
});

test("refused writes are reported once, and made when they are allowed again", async () => {
  const { clock, shared, start } = cluster();
  const { records, storage, logs } = await start();
  storage.beforeUpdate = () => Promise.reject(new Error("exceeded quota"));
  records.set("savings", WEB, { n: 1 });
  await clock.advance(3 * BATCH_MS);
  expect(logs).toMatchObject([{ error: "exceeded quota" }]);
  storage.beforeUpdate = undefined;
  await clock.advance(BATCH_MS);
  expect(shared.texts.get(0)).toContain(WEB);
});

test("a storage that does not answer holds up neither start-up nor exit, and is not written unread", async () => {
  const { clock, shared, start } = cluster();
  const never = () => new Promise(() => {});
  const starting = replica(clock, () => ({ ...shared.client(), open: never }));
  const leaving = await start();
  leaving.storage.beforeUpdate = never;
  for (const { records } of [starting, leaving]) records.set("savings", WEB, { n: 1 });
  const done = Promise.all([starting.records.load(), leaving.records.flush()]);
  await clock.advance(5_000);
  await done;
  await starting.records.flush();
  expect([shared.writes, starting.logs.length, leaving.logs.length]).toEqual([0, 1, 1]);
});

test("the records of a workload that was deleted while no gateway ran go after an hour", async () => {
  const { clock, start } = cluster();
  const before = await start();
  for (const key of [WEB, API]) before.records.set("prediction", key, { n: 1 });
  await before.records.flush();
  before.records.stop();
  const { records } = await start({ exists: (key) => key === WEB });
  const stored = async () => (await Array.fromAsync(records.keys("prediction"))).flat();
  await clock.advance(11 * BATCH_MS);
  expect(await stored()).toEqual([WEB, API]);
  await clock.advance(BATCH_MS);
  await records.flush();
  expect(await stored()).toEqual([WEB]);
});

test("a key's shard never changes, and 50,000 records of 1 kB fit in 64 ConfigMaps", async () => {
  const { shared, start } = cluster(64);
  const { records } = await start();
  const value = { text: "x".repeat(1_000) };
  records.set("savings", WEB, value);
  await records.flush();
  expect([...shared.texts.keys()]).toEqual([25]);
  for (let n = 0; n < 50_000; n++) records.set("savings", `Deployment/team-${n % 500}/preview-${n}`, value);
  await records.flush();
  expect(Math.max(...shared.texts.values().map(({ length }) => length))).toBeLessThan(2 ** 20);
});
