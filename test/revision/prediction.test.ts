import { expect, test } from "bun:test";
import { PredictingGateway } from "./predicting-gateway.ts";

const [SECOND, MINUTE, HOUR] = [1_000, 60_000, 3_600_000];
const KEY = "Configuration/ns/app";
const EVERY_20 = "requests come about every 20 min";

/** Each write of the scale from `fromMs` on, as `HH:MM:SS REPLICAS` in UTC. */
const writesOf = ({ writes }, fromMs = 0) =>
  writes
    .filter(({ atMs }) => atMs >= fromMs)
    .map(({ atMs, replicas }) => `${new Date(atMs).toISOString().slice(11, 19)} ${replicas}`);

/** Has had a request at 10:00, 10:20, 10:40 and 11:00. It is now 11:10. */
async function taught(changes) {
  const gateway = new PredictingGateway(changes);
  await gateway.every(20 * MINUTE, 3);
  await gateway.every(10 * MINUTE, 1);
  return gateway;
}

test("it learns a timer, sleeps between its requests, and says what it does", async () => {
  const gateway = new PredictingGateway();
  expect(gateway.summary).toBe("still learning, with no request yet; no wake-up is planned");
  expect(gateway.clock.pendingTimers).toBe(0);
  await gateway.every(5 * MINUTE, 1);
  expect(gateway.summary).toBe(
    "still learning, with no gap between requests so far; keeping an instance until 2027-01-04T10:11:01Z",
  );
  await gateway.clock.advance(15 * MINUTE);
  expect(await gateway.every(20 * MINUTE, 2)).toBe("cw");
  expect(await gateway.every(10 * MINUTE, 1)).toBe("w");
  expect(gateway.summary).toBe(`${EVERY_20}; waking at 2027-01-04T11:18:53Z`);

  await gateway.clock.advance(10 * MINUTE);
  expect(gateway.revision().report().scale.reason).toBe(`a request is predicted: ${EVERY_20}`);
  expect(gateway.revision().history().wakeUps.at(-1).cause).toEqual({ kind: "prediction", pattern: EVERY_20 });
  expect(await gateway.every(10 * MINUTE, 1)).toBe("w");
  expect(writesOf(gateway.workload).slice(-3)).toEqual(["11:01:00 0", "11:18:53 1", "11:21:00 0"]);
});

test("once the requests stop it wakes once more, and then runs no timer", async () => {
  const gateway = await taught();
  const fromMs = gateway.clock.nowMs();
  await gateway.clock.advance(1_000 * HOUR);
  expect(writesOf(gateway.workload, fromMs)).toEqual(["11:18:53 1", "11:21:06 0"]);
  expect(gateway.summary).toBe("requests came about every 20 min, but have stopped; no wake-up is planned");
  expect(gateway.clock.pendingTimers).toBe(0);
});

test("no-wake requests teach it nothing, and do not keep a prediction going", async () => {
  const gateway = await taught();
  await gateway.records.write();
  const learnt = gateway.records.get("prediction", KEY);
  await gateway.clock.advance(10 * MINUTE);
  expect(await gateway.every(20 * MINUTE, 2, "app-1", { noWake: true })).toBe("wc");
  await gateway.records.write();
  expect(gateway.records.get("prediction", KEY)).toBe(learnt);
});

test("a start of minutes is begun early enough, after a restart too", async () => {
  const gateway = await taught({ startMs: 4 * MINUTE });
  await gateway.stop();
  gateway.start();
  expect(gateway.summary).toBe(`${EVERY_20}; waking at 2027-01-04T11:13:55Z`);
  await gateway.clock.advance(10 * MINUTE);
  expect(await gateway.every(20 * MINUTE, 2)).toBe("ww");
});

test("time with no gateway is no gap, and the timer is met again afterwards", async () => {
  const gateway = await taught();
  await gateway.stop();
  await gateway.clock.advance(HOUR);
  gateway.start();
  await gateway.clock.advance(10 * MINUTE);
  expect(await gateway.every(20 * MINUTE, 2)).toBe("ww");
  await gateway.records.write();
  expect(gateway.records.get("prediction", KEY).gaps.map(([length]) => length)).toEqual([1200, 1200, 1200, 1200]);
});

test("requests through another replica count, on a follower too, which then leads with what it knows", async () => {
  const gateway = new PredictingGateway();
  const share = { concurrency: 0, active: 0, queued: 0, forwarding: false, inFlight: {}, idleMs: 0 };
  gateway.leading = false;
  for (const waitMs of [20 * MINUTE, 20 * MINUTE, 10 * MINUTE]) {
    // The share is gone again before this replica takes a sample.
    for (const [shares, lastsMs] of [
      [[{ ...share, requests: 1 }], 400],
      [[], waitMs - 400],
    ]) {
      gateway.shares = shares;
      gateway.revision().changed();
      await gateway.clock.advance(lastsMs);
    }
  }
  expect(gateway.workload.writes).toEqual([]);
  gateway.leading = true;
  gateway.revisions.roleChanged();
  await gateway.clock.advance(10 * MINUTE);
  expect(writesOf(gateway.workload)).toEqual(["10:58:55 1"]);
});

test("a replica that has seen nothing takes the record that another stores", async () => {
  const leader = await taught();
  await leader.stop();
  const gateway = new PredictingGateway();
  await gateway.clock.advance(70 * MINUTE);
  gateway.records.set("prediction", KEY, leader.records.get("prediction", KEY));
  gateway.records.announce(KEY);
  await gateway.clock.advance(10 * MINUTE);
  expect(writesOf(gateway.workload)).toEqual(["11:18:53 1"]);
});

test("a new revision inherits the pattern, and one that no route reaches stays asleep", async () => {
  const gateway = await taught();
  const fromMs = gateway.clock.nowMs();
  gateway.set("app-1", { routed: false });
  gateway.set("app-2");
  await gateway.clock.advance(10 * MINUTE);
  expect(await gateway.every(20 * MINUTE, 2, "app-2")).toBe("ww");
  expect([gateway.summary, writesOf(gateway.workload, fromMs)]).toEqual([undefined, []]);
});

test("the revisions of a split learn together, and both wake", async () => {
  const gateway = new PredictingGateway();
  gateway.set("app-2");
  let starts = "";
  for (const name of ["app-1", "app-1", "app-2", "app-1", "app-1", "app-2"])
    starts += await gateway.every(20 * MINUTE, 1, name);
  expect(starts).toBe("ccwwww");
});

test("a predicted wake-up starts the dependencies, and keeps to max-scale", async () => {
  const links = { dependsOn: [{ name: "db" }], dependencies: ["Revision/ns/db"], scaling: { maxScale: 1 } };
  const gateway = new PredictingGateway(links);
  const db = gateway.set("db", { configuration: "db", predict: undefined });
  await gateway.every(20 * MINUTE, 2);
  await gateway.every(10 * MINUTE, 1);
  expect([gateway.workload.replicas, db.replicas]).toEqual([0, 0]);
  await gateway.clock.advance(10 * MINUTE);
  expect([gateway.workload.replicas, db.replicas, gateway.send()]).toEqual([1, 1, false]);
});

test("a revision that fails at a predicted start is left to its back-off", async () => {
  const gateway = await taught();
  gateway.workload.behave = () => ({ crashAfterMs: 100 });
  await gateway.clock.advance(10 * MINUTE + 30 * SECOND);
  expect(gateway.summary).toBe(`${EVERY_20}; paused until the revision recovers`);
  expect(gateway.workload.replicas).toBe(0);
});

test("with standby, the instance waits for a predicted request on standby", async () => {
  const gateway = await taught({ standby: { durationMs: MINUTE, size: {} } });
  const states = [gateway.revision().report().state];
  await gateway.clock.advance(10 * MINUTE);
  states.push(gateway.revision().report().state, await gateway.every(5 * SECOND, 1), gateway.revision().report().state);
  expect(states).toEqual(["asleep", "standby", "w", "serving"]);
});

test("turned off, it plans nothing and runs no timer", async () => {
  const gateway = await taught();
  gateway.set("app-1", { predict: undefined });
  await gateway.clock.advance(SECOND);
  expect([gateway.summary, gateway.clock.pendingTimers]).toEqual([undefined, 0]);
});
