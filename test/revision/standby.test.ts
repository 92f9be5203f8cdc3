import { describe, expect, test } from "bun:test";
import { WriteError } from "../../src/model/platform.ts";
import { conditionOf } from "./simulated-application.ts";
import { outcomesOf, reasonsOf, simulate, WAS_READY } from "./simulated-gateway.ts";
import {
  ALWAYS,
  HALF_HOUR,
  MINUTE_MS,
  SETTLE_MS,
  sizesAsked,
  sizesOf,
  standingBy,
  stateOf,
  update,
} from "./standby-support.ts";

describe("the time on standby", () => {
  test("begins when the revision would have gone to zero, runs one timer, and ends at zero", async () => {
    const { clock, workload, gateway } = await standingBy();
    const beganMs = gateway.requests[0].endedAtMs + MINUTE_MS;
    const { state, scale, standby } = gateway.revision.report();
    expect({ state, scale }).toMatchObject({ state: "standby", scale: { desired: 1, ready: 1 } });
    expect(standby).toMatchObject({ sinceMs: beganMs + 5, untilMs: beganMs + HALF_HOUR.durationMs });
    expect(gateway.statuses.at(-1)).toMatchObject({ standby: true, activity: "active" });
    expect(clock.pendingTimers).toBe(1);

    await clock.advance(standby.untilMs - clock.nowMs() - 1);
    expect(workload.replicas).toBe(1);
    await clock.advance(2_000);
    expect([stateOf(gateway), workload.replicas, clock.pendingTimers]).toEqual(["asleep", 0, 0]);
    expect(sizesAsked(workload)).toEqual(["standby"]);
  });

  test("a request is sent at once, after the call for the full size, and is no cold start", async () => {
    const { clock, workload, gateway } = await standingBy();
    gateway.onAdmit = () => expect(sizesAsked(workload)).toEqual(["standby", "full"]);
    const requests = gateway.sendMany(3);
    expect(requests.map(({ sentAtMs }) => sentAtMs)).toEqual(Array(3).fill(clock.nowMs()));
    await clock.advance(1);
    expect(stateOf(gateway)).toBe("serving");
    await clock.advance(SETTLE_MS + 29 * MINUTE_MS);
    expect(outcomesOf(requests)).toEqual([200]);
    expect([stateOf(gateway), ...sizesAsked(workload)]).toEqual(["standby", "standby", "full", "standby"]);
    expect(gateway.revision.history()).toMatchObject({ coldStarts: [{}], wakeUps: [{}] });
  });

  test("a request that comes while the instance is being shrunk gets it back", async () => {
    const { clock, workload, gateway } = simulate({ memory: WAS_READY, standby: HALF_HOUR });
    const first = gateway.send();
    await clock.advance(1_000);
    await clock.advance(first.endedAtMs + MINUTE_MS + 2 - clock.nowMs());
    expect(sizesAsked(workload)).toEqual(["standby"]);
    gateway.send();
    await clock.advance(20);
    expect([stateOf(gateway), ...sizesOf(workload)]).toEqual(["serving", "full"]);
  });

  test("survives a restart of the gateway, which resizes nothing", async () => {
    const { clock, workload, gateway } = await standingBy({ waitingPageMs: 2_000 });
    await clock.advance(20 * MINUTE_MS);
    gateway.restart();
    expect(stateOf(gateway)).toBe("standby");
    await clock.advance(9 * MINUTE_MS);
    expect(stateOf(gateway)).toBe("standby");
    await clock.advance(MINUTE_MS);
    expect([workload.replicas, ...sizesAsked(workload)]).toEqual([0, "standby"]);
  });

  test("a size that is changed after a restart of the gateway is given", async () => {
    const { clock, workload, gateway } = await standingBy({ standby: ALWAYS });
    gateway.restart();
    await clock.advance(1_000);
    update(gateway, { standby: { ...ALWAYS, size: { cpuCores: 0.05 } } });
    await clock.advance(1_000);
    expect(workload.resizes.map(({ size }) => size)).toEqual([{}, { cpuCores: 0.05 }]);
  });

  test("`always` starts an instance from zero, and has no end", async () => {
    const { clock, workload, gateway } = simulate({ memory: WAS_READY, standby: ALWAYS });
    await clock.advance(48 * 60 * MINUTE_MS);
    expect([stateOf(gateway), ...sizesAsked(workload), clock.pendingTimers]).toEqual(["standby", "standby", 0]);
    expect(gateway.revision.report().standby).not.toHaveProperty("untilMs");
  });

  test("with a duration, a sleeper stays asleep, also after someone else has scaled it to zero", async () => {
    const { clock, workload } = await standingBy();
    workload.setReplicas(0);
    await clock.advance(MINUTE_MS);
    expect([workload.replicas, workload.started]).toEqual([0, 1]);
  });

  test.each([HALF_HOUR, ALWAYS])("a revision that loses its route goes to zero", async (standby) => {
    const { clock, workload, gateway } = await standingBy({ standby });
    update(gateway, { routed: false });
    await clock.advance(1_000);
    expect(workload.replicas).toBe(0);
  });

  test("several instances come down to one before it is shrunk", async () => {
    const { clock, workload } = simulate({ memory: WAS_READY, standby: HALF_HOUR, replicas: 3 });
    await clock.advance(SETTLE_MS);
    expect([sizesOf(workload), sizesAsked(workload)]).toEqual([["standby"], ["standby"]]);
  });

  test("an instance is not shrunk before its platform calls it ready", async () => {
    const { clock, workload } = await standingBy({ behave: () => ({ ownerLagMs: 2 * MINUTE_MS }) });
    expect(sizesOf(workload)).toEqual(["full"]);
    await clock.advance(MINUTE_MS);
    expect(sizesOf(workload)).toEqual(["standby"]);
  });
});

describe("what wants the full size", () => {
  test.each([
    ["min-scale", ({ revision }) => ({ scaling: { ...revision.spec.scaling, minScale: 1 } })],
    ["awake-until", ({ clock }) => ({ awakeUntilMs: clock.wallMs() + MINUTE_MS })],
    ["a dependent that never sleeps", () => ({ keptAwakeBy: "deployment/web" })],
    ["the annotation's removal", () => ({ standby: undefined })],
  ])("%s", async (_, changes) => {
    const { clock, workload, gateway } = await standingBy();
    update(gateway, changes(gateway));
    await clock.advance(1_000);
    expect([stateOf(gateway), ...sizesOf(workload), workload.started]).toEqual(["serving", "full", 1]);
  });

  test("the time on standby begins again when such a floor ends", async () => {
    const { clock, gateway } = await standingBy();
    const awakeUntilMs = clock.wallMs() + 60 * MINUTE_MS;
    update(gateway, { awakeUntilMs });
    await clock.advance(61 * MINUTE_MS);
    expect(gateway.revision.report().standby.untilMs).toBe(awakeUntilMs + HALF_HOUR.durationMs);
  });

  test("a no-wake request does not, and one that is open puts the shrinking off", async () => {
    const { clock, workload, gateway } = simulate({ memory: WAS_READY, standby: HALF_HOUR, replicas: 1 });
    const { queue } = gateway.revision;
    queue.noWakeRequests++;
    await clock.advance(SETTLE_MS);
    expect([queue.standby, ...sizesAsked(workload)]).toEqual([true]);
    queue.noWakeRequests--;
    gateway.send({ noWake: true });
    await clock.advance(1_000);
    expect([queue.standby, ...sizesAsked(workload)]).toEqual([true, "standby"]);
  });
});

describe("a size that cannot be given", () => {
  test("is reported once, and the instance stands by whole", async () => {
    const problem = { reason: "CannotResize", message: "A BestEffort pod cannot be resized" };
    const { clock, workload, gateway } = await standingBy({}, (it) => {
      it.answerResize = ({ kind }) => (kind === "standby" ? problem : undefined);
    });
    gateway.send();
    await clock.advance(10 * MINUTE_MS);
    expect([stateOf(gateway), ...sizesAsked(workload)]).toEqual(["standby", "standby", "full", "standby"]);
    expect(gateway.notices).toMatchObject([{ type: "Warning", ...problem }]);
    expect(conditionOf(gateway, "Resized")).toMatchObject({ status: "False", ...problem });

    workload.answerResize = () => undefined;
    update(gateway, { standby: { ...HALF_HOUR, size: { cpuCores: 0.02 } } });
    await clock.advance(100);
    expect(workload.resizes.at(-1)).toMatchObject({ kind: "standby", size: { cpuCores: 0.02 } });
    expect(conditionOf(gateway, "Resized")).toBeUndefined();
  });

  test("a call that fails is repeated with backoff, while the instance serves", async () => {
    const { clock, workload, gateway } = await standingBy();
    workload.answerResize = () => {
      throw new WriteError("unavailable", "no answer");
    };
    const request = gateway.send();
    await clock.advance(20_000);
    expect([stateOf(gateway), ...request.outcomes, ...reasonsOf(gateway)]).toEqual(["serving", 200, "ResizeFailed"]);
    expect(workload.resizes.length).toBeWithin(10, 20);
    workload.answerResize = () => undefined;
    await clock.advance(2_100);
    expect([sizesOf(workload), conditionOf(gateway, "Resized")]).toEqual([["full"], undefined]);
  });

  test.each([
    ["the instance is gone", ({ clock }) => clock.advance(31 * MINUTE_MS)],
    ["that size is no longer wanted", ({ gateway }) => gateway.send()],
  ])("a call that failed is no longer reported once %s", async (_, happen) => {
    const rig = await standingBy({}, (workload) => {
      workload.answerResize = ({ kind }) => {
        if (kind === "standby") throw new WriteError("unavailable", "no answer");
      };
    });
    expect(conditionOf(rig.gateway, "Resized").reason).toBe("ResizeFailed");
    await happen(rig);
    await rig.clock.advance(1_000);
    expect([conditionOf(rig.gateway, "Resized"), ...reasonsOf(rig.gateway)]).toEqual([undefined, "ResizeFailed"]);
  });

  test("an instance that was refused its full size stands by again when it is idle", async () => {
    const { clock, workload, gateway } = await standingBy();
    workload.answerResize = ({ kind }) => (kind === "full" ? { reason: "CannotGrow", message: "quota" } : undefined);
    gateway.send();
    await clock.advance(30_000);
    expect(stateOf(gateway)).toBe("serving");
    await clock.advance(5 * MINUTE_MS);
    expect(stateOf(gateway)).toBe("standby");
  });

  test("an instance that reserves no CPU, as a stopped process, does not have its crashes blamed on its size", async () => {
    const { clock, workload, gateway } = await standingBy({ standby: ALWAYS });
    workload.live[0].reserved = { cpuCores: 0, memoryBytes: 0 };
    for (let count = 0; count < 2; count++) {
      workload.crash(workload.live[0]);
      await clock.advance(2 * MINUTE_MS);
    }
    expect(reasonsOf(gateway)).not.toContain("UnreadyOnStandby");
    expect([stateOf(gateway), conditionOf(gateway, "Resized")]).toEqual(["standby", undefined]);
  });

  test("an instance that keeps becoming unready is grown back, and then stands by whole", async () => {
    const { clock, workload, gateway } = await standingBy({ standby: ALWAYS });
    const [pod] = workload.live;
    for (let second = 0; second < 1_200; second += 10) {
      pod.ownerReady = !(pod.resized && workload.resizes.at(-1).size);
      workload.publish();
      await clock.advance(10_000);
    }
    expect(sizesAsked(workload)).toEqual(["standby", "full", "standby", "full", "standby"]);
    expect(workload.resizes.at(-1).size).toBeUndefined();
    expect(reasonsOf(gateway).filter((reason) => reason === "UnreadyOnStandby")).toHaveLength(2);
    expect([stateOf(gateway), conditionOf(gateway, "Resized").reason]).toEqual(["standby", "UnreadyOnStandby"]);
  });

  test("a container that restarts on standby starts at its full size", async () => {
    const { clock, workload } = await standingBy();
    workload.crash(workload.live[0]);
    await clock.advance(100);
    expect(sizesOf(workload)).toEqual(["full"]);
  });
});

describe("on a full node", () => {
  const onFullNode = (spec) => standingBy(spec, (workload) => Object.assign(workload, { nodeFull: true }));

  test("the small instance serves until a full-sized one is ready, and is then removed", async () => {
    const { clock, workload, gateway } = await onFullNode();
    const requests = [];
    for (let count = 0; count < 50; count++) {
      requests.push(gateway.send());
      await clock.advance(100);
    }
    expect([requests[0].pod.id, requests.at(-1).pod.id, ...outcomesOf(requests)]).toEqual(["pod-1", "pod-2", 200]);
    expect(workload.live).toMatchObject([{ id: "pod-2" }]);
    expect(workload.writes.map(({ replicas }) => replicas)).toEqual([1, 2, 1]);
    expect([reasonsOf(gateway), conditionOf(gateway, "Resized")]).toEqual([["CannotGrow"], undefined]);
  });

  test("if the other finds no node, it is given up when the small one stands by again", async () => {
    const { clock, workload, gateway } = await onFullNode();
    workload.behave = () => ({ blocked: { reason: "Unschedulable", message: "no node has room" } });
    gateway.send();
    await clock.advance(30_000);
    expect([workload.replicas, conditionOf(gateway, "Resized").reason]).toEqual([2, "CannotGrow"]);
    await clock.advance(MINUTE_MS);
    expect([stateOf(gateway), workload.live[0].id, ...sizesOf(workload)]).toEqual(["standby", "pod-1", "standby"]);
  });

  test.each([
    ["max-scale 1", { scaling: { maxScale: 1 } }],
    ["a StatefulSet", { workload: { kind: "StatefulSet", namespace: "default", name: "db" } }],
  ])("with %s there is no second instance, and the small one goes on serving", async (_, spec) => {
    const { clock, workload, gateway } = await onFullNode(spec);
    const request = gateway.send();
    await clock.advance(30_000);
    expect([workload.started, ...request.outcomes]).toEqual([1, 200]);
    expect(gateway.notices).toMatchObject([
      { reason: "CannotGrow", message: expect.stringContaining("No second pod") },
    ]);
  });
});
