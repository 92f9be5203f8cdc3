import { expect, test } from "bun:test";
import { outcomesOf, SimulatedGateway, specWith, WAS_READY } from "../revision/simulated-gateway.ts";
import { SimulatedWorkload } from "../revision/simulated-workload.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

/** Instances that share one machine. */
class Processes extends SimulatedWorkload {
  open(onChange) {
    const workload = super.open(onChange);
    return { ...workload, state: () => ({ ...workload.state(), startsAtOnce: 4 }) };
  }
}

function simulate({ Kind = Processes, behave, scaling, ...spec } = {}) {
  const clock = new SimulatedClock();
  const workload = new Kind(clock, behave);
  const settings = { memory: WAS_READY, containerConcurrency: 1, scaling: { target: 0.7, ...scaling }, ...spec };
  return { clock, workload, gateway: new SimulatedGateway(workload, specWith(settings)) };
}

test.each([300, 5_000])("a burst of quick requests starts four processes that take %d ms to start", async (startMs) => {
  const { clock, workload, gateway } = simulate({ behave: () => ({ startMs }) });
  const requests = gateway.sendMany(100, { durationMs: 10 });
  await clock.advance(30_000);
  expect([outcomesOf(requests), workload.started]).toEqual([[200], 4]);
});

test("further bursts start no more while the processes keep up", async () => {
  const { clock, workload, gateway } = simulate();
  for (let burst = 0; burst < 10; burst++) {
    gateway.sendMany(100, { durationMs: 10 });
    await clock.advance(2_000);
  }
  expect([outcomesOf(gateway.requests), workload.started]).toEqual([[200], 4]);
});

test("on a cluster the same burst gets Knative's 100 / 0.7 pods", async () => {
  const { clock, workload, gateway } = simulate({ Kind: SimulatedWorkload });
  gateway.sendMany(100, { durationMs: 10 });
  await clock.advance(200);
  expect(workload.started).toBe(143);
});

test("slow requests each get a process within a few starts, and no more are started", async () => {
  const { clock, workload, gateway } = simulate();
  const requests = gateway.sendMany(100, { durationMs: 60_000 });
  await clock.advance(3_500);
  expect(requests.filter(({ pod }) => pod)).toHaveLength(100);
  await clock.advance(10_000);
  expect(workload.started).toBe(100);
});

test("with no limit, lasting load gets what its target asks for", async () => {
  const { clock, workload, gateway } = simulate({ containerConcurrency: 0, scaling: { target: 7 } });
  gateway.sendMany(140, { durationMs: 60_000 });
  await clock.advance(5_000);
  expect(workload.live).toHaveLength(20);
});

test("a rate gets what its target asks for, however quick the requests", async () => {
  const { clock, workload, gateway } = simulate({ containerConcurrency: 0, scaling: { metric: "rps", target: 2 } });
  for (let tick = 0; tick < 100; tick++) {
    gateway.sendMany(2, { durationMs: 1 });
    await clock.advance(100);
  }
  expect(workload.live.length).toBeGreaterThanOrEqual(10);
});

test("processes that never become ready stay few", async () => {
  const { clock, workload, gateway } = simulate({ behave: () => ({ startMs: 1e9 }) });
  gateway.sendMany(100);
  await clock.advance(10_000);
  expect(workload.started).toBe(4);
});

test.each([
  [{ scaling: { minScale: 20 } }],
  [{ scaling: { activationScale: 20 } }],
  [{ scaling: { initialScale: 20 }, memory: { ...WAS_READY, wasReady: false } }],
])("%j is reached at once", async (spec) => {
  const { clock, workload, gateway } = simulate(spec);
  gateway.send();
  await clock.advance(200);
  expect(workload.live).toHaveLength(20);
});
