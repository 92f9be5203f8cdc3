import { expect, test } from "bun:test";
import { seeds } from "../support/fuzz.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { conditionOf } from "./simulated-application.ts";
import { simulate, WAS_READY } from "./simulated-gateway.ts";
import { pair } from "./simulated-replicas.ts";
import { ALWAYS, sizesOf, stateOf } from "./standby-support.ts";

test.each(seeds(25))(
  "two replicas keep every promise through crashes, restarts and a slow platform (seed %d)",
  async (seed) => {
    const random = seededRandom(seed);
    const below = (limit) => Math.floor(random() * limit);
    const oneOf = (...choices) => choices[below(choices.length)];
    const limit = oneOf(0, 1, 3);
    const queueLimit = oneOf(5, 50);
    const maxScale = 1 + below(5);
    const needsOwnerReady = random() < 0.3;
    const initialScale = Math.min(maxScale, oneOf(1, 1, 3));
    const minScale = oneOf(0, 0, 1);
    const standby = oneOf(undefined, undefined, { durationMs: 1_000 + below(30_000), size: {} }, ALWAYS);
    const troubles = [
      { crashAfterMs: 100 },
      { crashAfterMs: 2_000 },
      { blocked: { reason: "ErrImagePull", message: "" } },
      { blocked: { reason: "Unschedulable", message: "" } },
    ];
    const start = () => ({ needsOwnerReady, startMs: below(1_500) });
    const { clock, workload, link, gateways, change, restart } = pair({
      handOver: true,
      memory: { wasReady: false, probation: { kind: "off" } },
      replicas: initialScale,
      containerConcurrency: limit,
      queueLimit,
      progressDeadlineMs: 15_000,
      standby,
      startupCpuCores: oneOf(undefined, 2),
      scaling: { target: limit || 4, initialScale, minScale, maxScale, windowMs: 6_000, panicWindowMs: 1_000 },
      behave: () => ({ ...start(), ...(random() < 0.3 ? oneOf(...troubles) : {}) }),
    });
    for (const lag of ["lagMs", "scaleLagMs", "controllerMs", "deletionMs"]) {
      const longestMs = oneOf(0, 50, 800, 10_000);
      workload[lag] = () => below(longestMs);
    }
    workload.failWrite = () => random() < 0.2;
    workload.answerResize = () => {
      if (random() < 0.2) throw new Error("no answer");
    };

    const violations = [];
    const check = (holds, promise) => holds || violations.push(`${promise} at ${clock.nowMs()}`);
    const runOf = (instance) => `${instance?.id} ${instance?.incarnation}`;
    for (const gateway of gateways) {
      gateway.calledReady = new Set();
      gateway.onNews = ({ instances }) => {
        for (const instance of instances) if (instance.ownerReady) gateway.calledReady.add(runOf(instance));
      };
      gateway.onAdmit = (slot, pod) => {
        const known = gateway.watch.state().instances.find(({ id }) => id === slot.id);
        check(known?.running && !known.terminating, "only a running instance is chosen");
        check(known?.ownerReady || !needsOwnerReady, "the owner's word is waited for");
        check(known?.ownerReady || !gateway.calledReady.has(runOf(known)), "the owner's later no is heeded");
        check(!limit || (pod?.requests.size ?? 0) < limit, "the concurrency limit holds");
        const standsBy = known?.resized?.kind === "standby" && known.ownerReady;
        check(!standsBy || gateway.watch.asked.get(slot.id) === "full", "a request grows an instance on standby");
        check(!pod?.doomed || !pod.listening, "an instance that a scale-down removes gets no request");
      };
    }

    const onSomePod = (action) => () => workload.live.length > 0 && action(oneOf(...workload.live));
    const send = () => oneOf(...gateways).sendMany(1 + below(12), { durationMs: below(2_000), timeoutMs: 20_000 });
    const actions = [
      ...Array(8).fill(send),
      onSomePod((pod) => workload.crash(pod)),
      // A pod that is replaced under the old scale can make the platform remove one that was not drained: a stated limit.
      onSomePod((pod) => workload.observed && workload.evict(pod)),
      onSomePod((pod) => {
        pod.ownerReady = pod.listening && !pod.ownerReady;
        workload.publish();
      }),
      () => oneOf(...oneOf(...gateways).requests.slice(-10))?.abandon(),
      () => Object.assign(workload, { nodeFull: random() < 0.3 }),
      () => random() < 0.3 && change({ leader: 1 - link.leader }),
      () => {
        if (random() >= 0.3) return;
        const index = below(2);
        // A restarted gateway knows only the latest that the platform says.
        gateways[index].calledReady.clear();
        return restart(index);
      },
    ];
    const queued = () => gateways.map(({ revision }) => revision.queue.queued);
    for (let step = 0; step < 120; step++) {
      const before = queued();
      const done = oneOf(...actions)();
      const withinLimit = (count, index) => count <= Math.max(queueLimit, before[index]);
      check(queued().every(withinLimit), "the queue limit holds");
      await done;
      // A long pause lets the scale fall, and ends at any point of the scale-down.
      await clock.advance(random() < 0.15 ? 6_000 + below(12_000) : below(600));
    }

    // Once the trouble ends, it must find its own way back to Ready and to its minimum.
    workload.behave = start;
    workload.nodeFull = false;
    for (const pod of workload.live) {
      pod.cannotGrow = undefined;
      if (pod.blocked) workload.start(pod);
      else pod.ownerReady ||= pod.listening;
    }
    workload.publish();
    await clock.advance(400_000);
    expect(violations).toEqual([]);
    const requests = gateways.flatMap((gateway) => gateway.requests);
    expect(requests.filter((request) => request.outcomes.length !== 1)).toEqual([]);
    expect(requests.some((request) => request.outcomes[0] === 200)).toBe(true);
    expect(workload.writes.filter((write) => write.replicas > maxScale || write.busyRemoved > 0)).toEqual([]);
    const kept = standby === ALWAYS ? 1 : minScale;
    const { status } = gateways[link.leader];
    expect(status).toMatchObject({ wasReady: true, failure: undefined, desired: kept, ready: kept });
    for (const { revision, notices } of gateways) {
      expect([revision.queue.load.active, notices.filter(({ reason }) => reason === "InternalError")]).toEqual([0, []]);
    }
    expect([workload.pods.length, clock.pendingTimers]).toEqual([kept, 0]);
    const [size, state] = minScale ? ["full", "serving"] : ["standby", "standby"];
    const expected = kept ? [size, state, state] : ["asleep", "asleep"];
    expect([...sizesOf(workload), ...gateways.map(stateOf)]).toEqual(expected);
    expect(gateways.map((gateway) => conditionOf(gateway, "Resized")?.reason)).not.toContain("ResizeFailed");
  },
);

test.each([0, 4_000])("the drain check sees a busy pod that no one named, deleted after %d ms", async (deletionMs) => {
  const { clock, workload, gateway } = simulate({ memory: WAS_READY });
  workload.deletionMs = deletionMs;
  gateway.send({ durationMs: 60_000 });
  await clock.advance(1_000);
  void workload.open(() => {}).scale(0, []);
  await clock.advance(5_000);
  expect(workload.writes[1]).toMatchObject({ replicas: 0, busyRemoved: 1 });
});
