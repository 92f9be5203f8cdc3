import { expect, test } from "bun:test";
import { WriteError } from "../../src/model/platform.ts";
import { diagnoseRevision } from "../../src/reports/workload-report.ts";
import { Revisions } from "../../src/revision/revisions.ts";
import { outcomesOf, scalesOf, simulate, specWith, WAS_READY } from "./simulated-gateway.ts";

const asleep = (options) => simulate({ memory: WAS_READY, ...options });

test("very many starting instances are probed no more than 4,000 times a second, and all are found", async () => {
  const { clock, workload, gateway } = asleep({ replicas: 100, behave: () => ({ startMs: 2_000 }) });
  gateway.send();
  await clock.advance(500);
  const before = workload.probes;
  await clock.advance(1_000);
  expect(workload.probes - before).toBeWithin(3_500, 4_200);
  await clock.advance(600);
  expect(gateway.status.ready).toBe(100);
});

test("a waiting request's instance is probed every 100 ms, however much other probing there is", async () => {
  const { clock, gateway } = asleep();
  for (let attempt = 0; attempt < 10_000; attempt++) gateway.context.prober.budget.spend(clock.nowMs());
  const request = gateway.send();
  await clock.advance(3_000);
  expect(request.sentAtMs - request.arrivedAtMs).toBeLessThan(450);
});

test.each([
  ["is answered", (shown) => shown, [1, 0]],
  // Zero is written again until it shows.
  ["shows, after it timed out", () => Promise.reject(new Error("timed out")), [1, 0, 0, 0, 0, 0]],
])("instances that go before the write of zero %s do not wake the revision again", async (_, answer, scales) => {
  const { clock, workload, gateway } = asleep();
  gateway.send();
  await clock.advance(2_000);
  const { platform } = gateway.context;
  const { open } = platform;
  platform.open = (ref, ports, onChange) => ({
    ...open(ref, ports, () => onChange()),
    scale: (replicas) => {
      workload.writes.push({ replicas });
      for (const pod of workload.pods) pod.terminating = true;
      workload.publish();
      return answer(new Promise((resolve) => clock.after(500, () => resolve(workload.setReplicas(replicas)))));
    },
  });
  gateway.revision.update({ ...gateway.revision.spec, workload: { kind: "Deployment", name: "slow" } });
  await clock.advance(120_000);
  expect(scalesOf(workload)).toEqual(scales);
  expect(gateway.revision.status).toMatchObject({ activity: "inactive", failure: undefined });
});

test("a request at zero makes the scale call at once, and is sent soon after the instance listens", async () => {
  const { clock, workload, gateway } = asleep();
  await clock.advance(1_234);
  const request = gateway.send();
  await clock.advance(1_000);
  expect(workload.writes).toMatchObject([{ replicas: 1, atMs: request.arrivedAtMs }]);
  const listeningAtMs = request.arrivedAtMs + 5 + 20 + 300;
  expect(request.sentAtMs - listeningAtMs).toBeWithin(0, 5);
  expect(Object.keys(gateway.revision.history().coldStarts[0])).toEqual([
    "requestAtMs",
    "scaleCallAtMs",
    "addressAtMs",
    "probePassedAtMs",
    "firstByteAtMs",
  ]);
});

test("zero comes exactly one window after the last request ends, and then no timer runs", async () => {
  const { clock, workload, gateway } = asleep();
  const request = gateway.send({ durationMs: 90_123 });
  await clock.advance(200_000);
  expect(workload.writes.at(-1)).toMatchObject({ replicas: 0, atMs: request.endedAtMs + 60_000 });
  expect(clock.pendingTimers).toBe(0);
});

test("a burst makes a few writes, even when the first ones fail", async () => {
  const { clock, workload, gateway } = asleep();
  workload.failWrite = () => workload.writes.length <= 2;
  for (let wave = 0; wave < 50; wave++) {
    gateway.sendMany(10);
    await clock.advance(1);
  }
  await clock.advance(1_500);
  expect(outcomesOf(gateway.requests)).toEqual([200]);
  expect(workload.replicas).toBe(8);
  expect(workload.writes.length).toBeLessThanOrEqual(5);
});

test("later instances take from the queue, and none exceeds the limit", async () => {
  const behave = (pod) => ({ startMs: 2_000 * Number(pod.id.slice(4)) });
  const { clock, workload, gateway } = asleep({
    behave,
    containerConcurrency: 40,
    scaling: { target: 28, maxScale: 4 },
  });
  const requests = gateway.sendMany(150, { durationMs: 7_000 });
  await clock.advance(20_000);
  expect(outcomesOf(requests)).toEqual([200]);
  expect(workload.pods.map((pod) => pod.peak)).toEqual([40, 40, 40, 30]);
});

test("requests a second drive the scale when the metric is rps", async () => {
  const { clock, workload, gateway } = asleep({ scaling: { metric: "rps", target: 10 } });
  for (let tick = 0; tick < 35 * 20; tick++) {
    gateway.send();
    await clock.advance(1_000 / 35);
  }
  expect(workload.replicas).toBe(4);
});

test("scale-down takes the idle instances and spares the busy one", async () => {
  const { clock, workload, gateway } = asleep({ replicas: 3, scaling: { windowMs: 6_000 } });
  await clock.advance(1_000);
  gateway.sendMany(2);
  const long = gateway.send({ durationMs: 60_000 });
  await clock.advance(20_000);
  expect(workload.live).toEqual([long.pod]);
});

test("a busy instance that must go gets nothing new, and goes when its request ends", async () => {
  const { clock, workload, gateway } = asleep({ replicas: 2, scaling: { windowMs: 6_000 } });
  await clock.advance(1_000);
  gateway.sendMany(2, { durationMs: 30_000 });
  await clock.advance(10_000);
  const later = gateway.sendMany(4, { durationMs: 40_000 });
  expect(new Set(later.map((request) => request.pod)).size).toBe(1);
  expect(workload.replicas).toBe(2);
  await clock.advance(21_000);
  expect(workload.live).toEqual([later[0].pod]);
});

test("a request that arrives while the write of zero is on its way is served", async () => {
  const { clock, workload, gateway } = asleep();
  const first = gateway.send();
  await clock.advance(1_000);
  await clock.advance(first.endedAtMs + 60_002 - clock.nowMs());
  expect(scalesOf(workload)).toEqual([1, 0]);
  const second = gateway.send();
  await clock.advance(1_000);
  expect(second).toMatchObject({ outcomes: [200], pod: { id: "pod-2" } });
});

test("a route to a port that the instances lack does not disturb the other", async () => {
  const { clock, gateway } = asleep({ replicas: 1 });
  await clock.advance(1_000);
  const { spec } = gateway.revision;
  gateway.revision.update({ ...spec, ports: [{ name: "typo", target: "typo", protocol: "detect" }, ...spec.ports] });
  const request = gateway.send();
  await clock.advance(10);
  expect([request.outcomes, gateway.status.ready]).toEqual([[200], 1]);
});

test("a ready instance is not given up in favour of one that is not, where the platform chooses", async () => {
  const behave = ({ id }) => (id === "pod-1" ? { startMs: 40_000 } : {});
  const { clock, workload, gateway } = asleep({ replicas: 3, behave, scaling: { windowMs: 6_000, minScale: 1 } });
  // As a StatefulSet does, it loses its last instances whatever their state.
  gateway.watch.wouldRemove = (count) =>
    workload.live
      .map(({ id }) => id)
      .reverse()
      .slice(0, count);
  await clock.advance(30_000);
  const request = gateway.send();
  await clock.advance(100);
  expect([request.outcomes, workload.replicas]).toEqual([[200], 2]);
  await clock.advance(20_000);
  expect(workload.live).toMatchObject([{ id: "pod-1" }]);
});

test("nothing shrinks in mid-rollout", async () => {
  const { clock, workload, gateway } = asleep({ replicas: 4, scaling: { windowMs: 6_000, minScale: 1 } });
  workload.rollingOut = true;
  await clock.advance(30_000);
  expect(workload.writes).toEqual([]);
  expect(gateway.revision.report().instances.map(({ state }) => state)).not.toContain("draining");
  workload.rollingOut = false;
  workload.publish();
  await clock.advance(1_000);
  expect(workload.replicas).toBe(1);
});

test("the old instances of an unfinished rollout are kept, and an Event says why, until it ends", async () => {
  const { clock, workload, gateway } = asleep({ replicas: 2 });
  workload.onlyOldServe = true;
  await clock.advance(600_000);
  expect(workload.writes).toEqual([]);
  expect(gateway.notices).toMatchObject([{ type: "Warning", reason: "RolloutUnfinished" }]);
  expect(gateway.revision.report().scale.reason).toStartWith("keeping 2: a rollout");
  workload.onlyOldServe = false;
  workload.publish();
  await clock.advance(1_000);
  expect(workload.replicas).toBe(0);
});

test("a restarted gateway shrinks nothing for one window", async () => {
  const { clock, workload, gateway } = asleep({ replicas: 8 });
  gateway.send({ durationMs: 200_000 });
  await clock.advance(58_000);
  expect(workload.replicas).toBe(8);
  await clock.advance(3_000);
  expect(workload.replicas).toBe(4);
});

test("a restarted gateway wakes no sleeper, whatever its initial scale", async () => {
  const { clock, workload } = asleep({ scaling: { initialScale: 3 } });
  await clock.advance(600_000);
  expect(workload.started).toBe(0);
});

const warningsOf = ({ revision }) => diagnoseRevision(revision.report()).map(({ reason }) => reason);

test("a tool that keeps resetting replicas gets an Event and ever fewer writes", async () => {
  const { clock, workload, gateway } = asleep({ scaling: { windowMs: 6_000 } });
  for (let round = 0; round < 120; round++) {
    workload.setReplicas(1);
    await clock.advance(5_000);
  }
  expect(gateway.notices[0]).toMatchObject({ reason: "ScaleConflict", type: "Warning" });
  expect(gateway.notices[0].message).toContain("min-scale");
  expect(workload.writes.length).toBeWithin(2, 9);
  expect(warningsOf(gateway)).toEqual(["ScaleConflict"]);
  await clock.advance(900_000);
  expect(warningsOf(gateway)).toEqual([]);
});

test("a reset to zero under load loses no request", async () => {
  const { clock, workload, gateway } = asleep();
  for (let tick = 0; tick < 300; tick++) {
    if (tick % 50 === 49) workload.setReplicas(0);
    gateway.send();
    await clock.advance(100);
  }
  await clock.advance(5_000);
  expect(outcomesOf(gateway.requests)).toEqual([200]);
  expect(workload.writes.length).toBeLessThanOrEqual(7);
});

test("a revision that lost its traffic has its streams cut after its timeout", async () => {
  const { clock, gateway } = asleep();
  const { revision } = gateway;
  revision.update({ ...revision.spec, routed: false });
  expect(revision.queue.cutAtMs).toBe(clock.nowMs() + 300_000);
  revision.update({ ...revision.spec, routed: true });
  expect(revision.queue.cutAtMs).toBe(Number.POSITIVE_INFINITY);
});

test("a revision that no plan names any more still serves what it holds, and writes nothing", async () => {
  const { clock, workload, gateway } = asleep();
  const request = gateway.send();
  await clock.advance(10);
  gateway.revision.retire();
  await clock.advance(200_000);
  expect(request.outcomes).toEqual([200]);
  expect(scalesOf(workload)).toEqual([1]);
  expect(clock.pendingTimers).toBe(0);
});

test("a stream that was opened before its workload opted in keeps its instance, and the others go", async () => {
  const { clock, workload, gateway } = asleep({ replicas: 3 });
  gateway.revision.stop();
  const revisions = new Revisions(gateway.context);
  const run = (kind) => {
    const ref = { kind, namespace: "default", name: "web" };
    revisions.set(`${kind}/default/web`, specWith({ ref, workload: ref, memory: WAS_READY }));
    gateway.revision = revisions.get(`${kind}/default/web`);
  };
  run("Service");
  await clock.advance(2_000);
  const stream = gateway.send({ durationMs: 200_000 });
  run("Deployment");
  revisions.set("Service/default/web", undefined);
  await clock.advance(199_000);
  expect(workload.live).toEqual([stream.pod]);
  await clock.advance(70_000);
  expect([stream.outcomes, workload.replicas, clock.pendingTimers]).toEqual([[200], 0, 0]);
});

test("a write of ours that timed out but took effect is no conflict", async () => {
  const { clock, workload, gateway } = asleep();
  workload.failWrite = () => {
    if (workload.writes.length > 1) return false;
    clock.after(10, () => workload.setReplicas(1));
    return true;
  };
  gateway.send();
  await clock.advance(100_000);
  expect([scalesOf(workload), gateway.notices]).toEqual([[1, 0], []]);
});

test.each([
  ["stale", 2_000, []],
  ["stale", 30_000, ["ScaleFailed"]],
  ["refused", 2_000, ["ScaleFailed"]],
])("scale writes that are %s for %d ms give the warnings %p", async (kind, durationMs, reasons) => {
  const { clock, workload, gateway } = asleep({ replicas: 1, scaling: { windowMs: 6_000 } });
  const { scale } = gateway.watch;
  const untilMs = clock.nowMs() + 6_000 + durationMs;
  gateway.watch.scale = (...change) =>
    clock.nowMs() < untilMs ? Promise.reject(new WriteError(kind, "no")) : scale(...change);
  await clock.advance(6_000 + durationMs);
  expect(warningsOf(gateway)).toEqual(reasons);
  await clock.advance(30_000);
  expect([workload.replicas, gateway.notices.map(({ reason }) => reason)]).toEqual([0, reasons]);
  expect(warningsOf(gateway)).toEqual([]);
});

test("a wait for a workload that does not exist is no cold start", async () => {
  const { clock, workload, gateway } = asleep();
  const { state } = gateway.watch;
  gateway.watch.state = () => undefined;
  gateway.revision.changed();
  await clock.advance(10);
  const request = gateway.send();
  await clock.advance(10_000);
  gateway.watch.state = state;
  workload.setReplicas(1);
  await clock.advance(2_000);
  expect([request.outcomes, gateway.revision.history().coldStarts]).toEqual([[200], []]);
});

test("the leader gives an open request as its reason when the load asks for nothing", async () => {
  const { clock, workload, gateway } = asleep({ scaling: { metric: "rps", windowMs: 6_000 } });
  workload.failWrite = () => true;
  gateway.send();
  await clock.advance(20_000);
  expect(gateway.revision.report().scale).toMatchObject({ desired: 1, reason: "a request is open" });
});
