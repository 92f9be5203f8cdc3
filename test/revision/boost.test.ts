import { expect, test } from "bun:test";
import { conditionOf } from "./simulated-application.ts";
import { simulate, WAS_READY } from "./simulated-gateway.ts";
import { pair } from "./simulated-replicas.ts";
import { ALWAYS, MINUTE_MS, sizesAsked, sizesOf } from "./standby-support.ts";

const boosted = (spec) => simulate({ memory: WAS_READY, startupCpuCores: 2, ...spec });

test.each([
  ["after it listens", { ownerLagMs: 700 }],
  ["as soon as it runs", { ownerLagMs: -2_000 }],
])("a pod that is Ready %s is boosted from when it runs until the gateway finds it ready", async (_, readiness) => {
  const { clock, workload, gateway } = boosted({ behave: () => ({ startMs: 2_000, ...readiness }) });
  workload.lagMs = 1;
  const request = gateway.send();
  await clock.advance(10_000);
  expect(workload.resizes).toMatchObject([
    { kind: "boost", cpuCores: 2, atMs: request.arrivedAtMs + 26 },
    { kind: "full", atMs: request.sentAtMs },
  ]);
});

test("each instance of a scale-up is boosted, and none is boosted again when it turns unready", async () => {
  const { clock, workload } = boosted({ scaling: { minScale: 2 } });
  await clock.advance(5_000);
  workload.crash(workload.live[0]);
  await clock.advance(5_000);
  expect(sizesAsked(workload)).toEqual(["boost", "boost", "full", "full"]);
});

test.each([
  [30_000, 30_000],
  [0, 10 * MINUTE_MS],
])("with a progress deadline of %d ms, a boost ends after %d ms", async (progressDeadlineMs, limitMs) => {
  const { clock, workload } = boosted({
    progressDeadlineMs,
    scaling: { minScale: 1 },
    behave: () => ({ startMs: 1e9 }),
  });
  await clock.advance(limitMs - 1_000);
  expect(sizesOf(workload)).toEqual(["boost"]);
  await clock.advance(5_000);
  expect(sizesAsked(workload)).toEqual(["boost", "full"]);
});

test("a new gateway ends a boost that it finds, and begins none for a pod that is Ready", async () => {
  const { clock, workload, gateway } = boosted({ scaling: { minScale: 1 }, behave: () => ({ startMs: 2_000 }) });
  for (const waitMs of [1_000, 5_000]) {
    await clock.advance(waitMs);
    gateway.restart();
  }
  await clock.advance(5_000);
  expect(sizesAsked(workload)).toEqual(["boost", "full"]);
});

test("a boost that is not needed is said once, and is no warning", async () => {
  const { clock, workload, gateway } = boosted({ scaling: { minScale: 3 } });
  const problem = { reason: "BoostNotNeeded", message: "It has no CPU limit" };
  workload.answerResize = ({ kind }) => (kind === "boost" ? problem : undefined);
  await clock.advance(5_000);
  expect(gateway.notices).toMatchObject([{ type: "Normal", ...problem }]);
  expect(conditionOf(gateway, "Resized")).toMatchObject({ severity: "Info", ...problem });
});

test("an instance that is started for standby is boosted, and then shrunk", async () => {
  const { clock, workload } = boosted({ standby: ALWAYS });
  await clock.advance(5_000);
  expect(sizesAsked(workload)).toEqual(["boost", "full", "standby"]);
});

test("a follower boosts the instance that its request waits for, and ends that, with no leader", async () => {
  const { clock, workload, link, follower } = pair({ startupCpuCores: 2 });
  Object.assign(link, { leader: undefined, cut: true });
  const request = follower.send();
  await clock.advance(5_000);
  expect([...request.outcomes, ...sizesAsked(workload)]).toEqual([200, "boost", "full"]);
});
