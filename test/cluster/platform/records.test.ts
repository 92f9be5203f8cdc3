import { afterAll, expect, test } from "bun:test";
import { Faults } from "../../../src/model/faults.ts";
import { RecordConfigMaps } from "../../../src/platform/kubernetes/record-config-maps.ts";
import { systemClock } from "../../../src/system-clock.ts";
import { loaded } from "../../records/support.ts";
import { eventually } from "../../support/eventually.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";
import { cleanUp, onCleanUp } from "../support/clean-up.ts";
import { api, createNamespace } from "../support/cluster.ts";

const WEB = "Deployment/shop/web";

afterAll(cleanUp);

async function open(home) {
  const storage = (logger) => new RecordConfigMaps(api, home.name, new Faults(systemClock, logger));
  // This clock stands still, so the store waits for every write, however slow.
  const replica = await loaded(new SimulatedClock(), storage);
  onCleanUp(() => replica.records.stop());
  return replica;
}

async function store({ records }, value) {
  records.set("prediction", WEB, value);
  await records.flush();
}

const holds = ({ records }, value) => eventually(() => expect(records.get("prediction", WEB)).toEqual(value));

test("records reach the other replicas through one ConfigMap, and one that is behind undoes nothing", async () => {
  const home = await createNamespace("records");
  const [leader, follower, behind] = await Promise.all([open(home), open(home), open(home)]);
  await store(behind, { n: 0 });
  await holds(leader, { n: 0 });
  behind.storage.close();
  await store(leader, { n: 1 });
  await holds(follower, { n: 1 });
  await store(behind, { n: 2 });
  await holds(behind, { n: 1 });
  await holds(await open(home), { n: 1 });
  const names = await home.kubectl("get", "configmaps", "-l", "app.kubernetes.io/name=rouse", "-o", "name");
  expect(names.trim()).toMatch(/^configmap\/rouse-records-\d+$/);

  await home.kubectl("delete", names.trim());
  await holds(leader, undefined);
  await store(leader, { n: 3 });
  await holds(follower, { n: 3 });
  expect([...leader.logs, ...follower.logs, ...behind.logs]).toEqual([]);
});

test("a full ConfigMap is reported once, and keeps what it had", async () => {
  const home = await createNamespace("records");
  const leader = await open(home);
  await store(leader, { n: 1 });
  await holds(await open(home), { n: 1 });
  for (const letter of "ab") await store(leader, { text: letter.repeat(2 ** 20) });
  await eventually(() => expect(leader.logs).toMatchObject([{ error: expect.stringContaining("1048576") }]));
  await holds(await open(home), { n: 1 });
});
