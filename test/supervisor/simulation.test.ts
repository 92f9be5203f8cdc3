import { expect, test } from "bun:test";
import { seededRandom } from "../support/seeded-random.ts";
import { simulate } from "./simulated-gateway.ts";

const FIRST_SEED = Number(process.env.FUZZ_SEED ?? 1);
const SEEDS = Array.from({ length: Number(process.env.FUZZ_RUNS ?? 25) }, (_, index) => FIRST_SEED + index);

test.each(SEEDS)("random crashes, probe results, requests and restarts break no promise (seed %d)", async (seed) => {
  const random = seededRandom(seed);
  const below = (limit) => Math.floor(random() * limit);
  const oneOf = (...choices) => choices[below(choices.length)];
  const limit = oneOf(0, 1, 3);
  const queueLimit = oneOf(5, 50);
  const maxScale = 1 + below(5);
  const needsOwnerReady = random() < 0.3;
  const initialScale = Math.min(maxScale, oneOf(1, 1, 3));
  const minScale = oneOf(0, 0, 1);
  const troubles = [
    { crashAfterMs: 100 },
    { crashAfterMs: 2_000 },
    { blocked: { reason: "ErrImagePull", message: "" } },
    { blocked: { reason: "Unschedulable", message: "" } },
  ];
  const start = () => ({ needsOwnerReady, startMs: below(1_500) });
  const { clock, workload, gateway } = simulate({
    replicas: initialScale,
    containerConcurrency: limit,
    queueLimit,
    progressDeadlineMs: 15_000,
    scaling: { target: limit || 4, initialScale, minScale, maxScale, windowMs: 6_000, panicWindowMs: 1_000 },
    behave: () => ({ ...start(), ...(random() < 0.3 ? oneOf(...troubles) : {}) }),
  });
  workload.lagMs = oneOf(0, 50, 800);
  workload.failWrite = () => random() < 0.2;

  const violations = [];
  const check = (holds, promise) => holds || violations.push(`${promise} at ${clock.nowMs()}`);
  const runOf = (instance) => `${instance?.id} ${instance?.incarnation}`;
  // What the present gateway has been told: a restarted one knows only the latest.
  const calledReady = new Set();
  const told = workload.open(() => {
    for (const instance of told.state().instances) if (instance.ownerReady) calledReady.add(runOf(instance));
  });
  gateway.onAdmit = (slot, pod) => {
    const known = told.state().instances.find(({ id }) => id === slot.id);
    check(known?.running && !known.terminating, "only a running instance is chosen");
    check(known?.ownerReady || !needsOwnerReady, "the owner's word is waited for");
    check(known?.ownerReady || !calledReady.has(runOf(known)), "the owner's later no is heeded");
    check(!limit || (pod?.requests.size ?? 0) < limit, "the concurrency limit holds");
  };

  const onSomePod = (action) => () => workload.live.length > 0 && action(oneOf(...workload.live));
  const send = () => gateway.sendMany(1 + below(12), { durationMs: below(2_000), timeoutMs: 20_000 });
  const actions = [
    ...Array(8).fill(send),
    onSomePod((pod) => workload.crash(pod)),
    onSomePod((pod) => workload.evict(pod)),
    onSomePod((pod) => {
      pod.ownerReady = pod.listening && !pod.ownerReady;
      workload.publish();
    }),
    () => oneOf(...gateway.requests.slice(-10))?.abandon(),
    () => {
      if (random() >= 0.3) return;
      calledReady.clear();
      gateway.restart();
    },
  ];
  for (let step = 0; step < 150; step++) {
    const queuedBefore = gateway.supervisor.queue.queued;
    oneOf(...actions)();
    check(gateway.supervisor.queue.queued <= Math.max(queueLimit, queuedBefore), "the queue limit holds");
    await clock.advance(random() < 0.05 ? 10_000 : below(600));
  }

  // Once the trouble ends, it must find its own way back to Ready and to its minimum.
  workload.behave = start;
  for (const pod of workload.live) {
    if (pod.blocked) workload.start(pod);
    else pod.ownerReady ||= pod.listening;
  }
  workload.publish();
  await clock.advance(400_000);
  expect(violations).toEqual([]);
  expect(gateway.requests.filter((request) => request.outcomes.length !== 1)).toEqual([]);
  expect(gateway.requests.some((request) => request.outcomes[0] === 200)).toBe(true);
  expect(workload.writes.filter((write) => write.replicas > maxScale || write.busyRemoved > 0)).toEqual([]);
  expect(gateway.status).toMatchObject({ wasReady: true, failure: undefined, desired: minScale, ready: minScale });
  expect([workload.pods.length, gateway.supervisor.queue.load.active, clock.pendingTimers]).toEqual([minScale, 0, 0]);
});
