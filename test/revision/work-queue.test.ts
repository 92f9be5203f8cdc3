import { expect, test } from "bun:test";
import { NO_PEERS } from "../../src/model/peers.ts";
import { nextStep } from "../../src/model/status/next-step.ts";
import { Revisions } from "../../src/revision/revisions.ts";
import { WorkQueue } from "../../src/revision/work-queue.ts";
import { simulate, specWith, WAS_READY } from "./simulated-gateway.ts";

/** Makes the gateway's view of its workload throw for as long as `broken.is`. */
function breakable(gateway) {
  const { state } = gateway.watch;
  const broken = { is: true, tries: 0 };
  gateway.watch.state = () => {
    if (!broken.is) return state();
    broken.tries++;
    throw new TypeError("undefined is not an object");
  };
  return broken;
}

test("a step that throws is reported on its revision, counted, and retried with backoff until it works", async () => {
  const { clock, gateway } = simulate({ memory: WAS_READY });
  await clock.advance(10);
  const broken = breakable(gateway);
  const request = gateway.send();
  await clock.advance(9_000);
  expect([broken.tries, gateway.context.faults.counts.step]).toEqual([7, 7]);
  expect(gateway.notices).toMatchObject([{ about: gateway.revision.ref, type: "Warning", reason: "InternalError" }]);
  const report = gateway.revision.report();
  expect(report.conditions.at(-1).message).toContain("undefined is not an object");
  expect(nextStep(report)).toContain("fault in Rouse");

  broken.is = false;
  await clock.advance(100_000);
  expect([request.outcomes, gateway.revision.report().conditions.length, clock.pendingTimers]).toEqual([[200], 2, 0]);
});

test("a revision whose very first step throws still has a status, and stopping it ends the retries", async () => {
  const { clock, gateway } = simulate({ memory: WAS_READY });
  await clock.advance(10);
  const state = () => {
    throw new Error("broke");
  };
  const revisions = new Revisions({ ...gateway.context, platform: { open: () => ({ state, close() {} }) } });
  revisions.set("Revision/default/app-00001", specWith({ memory: WAS_READY }));
  expect(revisions.list()[0].report()).toMatchObject({ ready: "True", state: "asleep" });
  revisions.stop();
  expect(clock.pendingTimers).toBe(0);
});

test("a scale call that throws at once is tried again", async () => {
  const { clock, gateway } = simulate({ memory: WAS_READY });
  const { scale } = gateway.watch;
  gateway.watch.scale = () => {
    gateway.watch.scale = scale;
    throw new Error("broke");
  };
  const request = gateway.send();
  await clock.advance(1_000);
  expect(request.outcomes).toEqual([200]);
});

/** That many sleeping revisions. Each step costs 0.1 ms, and each timer begins a turn of the event loop. */
async function costlySleepers(count) {
  const { clock, gateway } = simulate({ memory: WAS_READY });
  await clock.advance(10);
  let spentMs = 0;
  const rig = { clock, turns: [[]], listeners: [], scaled: [], wakeUps: 0 };
  const costly = {
    nowMs: () => clock.nowMs() + spentMs,
    wallMs: () => clock.wallMs(),
    after: (delayMs, callback) => clock.after(delayMs, () => rig.turns.push([]) && callback()),
  };
  const open = ({ name }, _ports, onChange) => {
    rig.listeners.push(onChange);
    const state = () => {
      spentMs += 0.1;
      rig.turns.at(-1).push(name);
      return { replicas: 0, instances: [], rollingOut: false, stale: false };
    };
    return { state, scale: () => new Promise(() => rig.scaled.push(name)), close() {} };
  };
  const work = new WorkQueue(costly, gateway.context.faults, () => rig.wakeUps++);
  rig.revisions = new Revisions({ ...gateway.context, clock: costly, work, peers: NO_PEERS, platform: { open } });
  for (let index = 0; index < count; index++) {
    const ref = { kind: "Deployment", namespace: "default", name: `app-${index}` };
    rig.revisions.set(ref.name, specWith({ ref, workload: ref, memory: WAS_READY }));
  }
  rig.send = (name) =>
    rig.revisions.queues.get(name).enter({ arrivedAtMs: costly.nowMs(), port: "http", refused() {} });
  rig.turns = [[]];
  return rig;
}

test.each([
  ["a change of leader", ({ revisions }) => revisions.roleChanged()],
  ["a watch that comes back", ({ listeners }) => listeners.map((listener) => listener())],
])("%s steps 2,000 revisions in slices, and one with a request does not wait for them", async (_, happen) => {
  const rig = await costlySleepers(2_000);
  happen(rig);
  await Promise.resolve();
  rig.send("app-1999");
  await rig.clock.advance(0);
  expect(Math.max(...rig.turns.map((turn) => turn.length))).toBeLessThanOrEqual(42);
  expect([rig.turns[0].at(-1), new Set(rig.turns.flat()).size]).toEqual(["app-1999", 2_000]);
  rig.revisions.stop();
});

test("in a crowd, each scale call leaves before the next request is read", async () => {
  const rig = await costlySleepers(100);
  const names = Array.from({ length: 100 }, (_, index) => `app-${index}`);
  const latestCalls = [];
  for (const name of names) {
    rig.send(name);
    await Promise.resolve();
    latestCalls.push(rig.scaled.at(-1));
  }
  expect([latestCalls, rig.turns.length, rig.wakeUps]).toEqual([names, 1, 100]);
  rig.revisions.stop();
});

test("a revision with requests is stepped before those that were queued earlier", async () => {
  const { clock, gateway } = simulate({ memory: WAS_READY });
  const order = [];
  for (const urgent of [false, false, true])
    gateway.context.work.add({ ref: gateway.revision.ref, urgent, step: () => order.push(urgent) });
  await clock.advance(0);
  expect(order).toEqual([true, false, false]);
});

test("a change of roles reaches a revision with a request at once, and each sleeper later and only once", async () => {
  const { clock, gateway } = simulate({ memory: WAS_READY });
  const state = () => ({ replicas: 0, instances: [], rollingOut: false, stale: false });
  const open = () => ({ state, scale: () => new Promise(() => {}), close() {} });
  const revisions = new Revisions({ ...gateway.context, peers: NO_PEERS, platform: { open } });
  const told = [];
  for (let count = 0; count < 500; count++) {
    const ref = { kind: "Deployment", namespace: "default", name: `app-${count}` };
    revisions.set(ref.name, specWith({ ref, workload: ref, memory: WAS_READY }));
    revisions.get(ref.name).roleChanged = () => told.push(ref.name);
  }
  revisions.queues.get("app-0").enter({ arrivedAtMs: clock.nowMs(), port: "http", refused() {} });

  revisions.roleChanged();
  expect([told[0], told.splice(0).length]).toEqual(["app-0", 101]);
  revisions.roleChanged();
  await clock.advance(0);
  expect([told.length, new Set(told).size]).toEqual([500, 500]);
  revisions.roleChanged(false);
  await clock.advance(0);
  expect(told.slice(500)).toEqual(["app-0"]);
  revisions.stop();
});

test("a step that was retried can ask for the next, like any other", async () => {
  const { clock, gateway } = simulate({ memory: WAS_READY });
  const { work } = gateway.context;
  let steps = 0;
  const job = {
    ref: gateway.revision.ref,
    step() {
      if (++steps === 1) throw new Error("broke");
      if (steps === 2) work.add(job);
    },
  };
  work.add(job);
  await clock.advance(1_000);
  expect(steps).toBe(3);
});

test.each([
  ["its delay, if no request waits", 0, 100],
  ["the end of a crowd", 70, 300],
  ["a second at most", 500, 1_000],
])("routine work waits for %s", async (_, crowd, wantedMs) => {
  const { clock, gateway } = simulate({ memory: WAS_READY });
  const startMs = clock.nowMs();
  // Each step uses up a slice, and the next slice begins 4 ms later.
  let steps = 0;
  const costly = { nowMs: () => 4 * steps, after: (delayMs, callback) => clock.after(delayMs || 4, callback) };
  const work = new WorkQueue(costly, gateway.context.faults);
  for (let count = 0; count < crowd; count++) work.add({ urgent: true, step: () => steps++ });
  const calledAfterMs = [];
  work.afterUrgent(100, () => calledAfterMs.push(clock.nowMs() - startMs));
  await clock.advance(1_100);
  expect(calledAfterMs).toEqual([wantedMs]);
});

test.each([
  [1, 100],
  [25, 300],
  [200, 1_000],
])("after %d wake-ups 10 ms apart, routine work runs at %d ms", async (count, wantedMs) => {
  const { clock, gateway } = simulate({ memory: WAS_READY });
  const work = new WorkQueue(clock, gateway.context.faults);
  const startMs = clock.nowMs();
  for (let index = 0; index < count; index++)
    clock.after(10 * index, () => work.addWakeUp({ urgent: true, step() {} }));
  const calledAfterMs = [];
  work.afterUrgent(100, () => calledAfterMs.push(clock.nowMs() - startMs));
  await clock.advance(2_100);
  expect(calledAfterMs).toEqual([wantedMs]);
});
