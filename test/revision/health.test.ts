import { describe, expect, test } from "bun:test";
import { judgeProbation, PROBATION_MS } from "../../src/scale-loop/probation.ts";
import { outcomesOf, simulate, WAS_READY } from "./simulated-gateway.ts";

const UNSCHEDULABLE = { reason: "Unschedulable", message: "0/1 nodes are available" };
const PULL = { reason: "ErrImagePull", message: "not found" };
const NEVER_PULLED = { reason: "ErrImageNeverPull", message: "not present" };
const sound = () => ({});
const everReady = (gateway) => gateway.statuses.some((status) => status.wasReady);

describe("a new revision", () => {
  test("serves a held request at once, and is Ready only after min-ready", async () => {
    const { clock, gateway } = simulate({ replicas: 1 });
    const request = gateway.send();
    await clock.advance(3_200);
    expect([request.outcomes, gateway.status.wasReady]).toEqual([[200], false]);
    await clock.advance(500);
    expect(gateway.status.wasReady).toBe(true);
  });

  test.each([
    ["answers briefly and exits", { crashAfterMs: 2_500 }, "ExitCode1"],
    ["accepts without answering", { silent: true }, "ProgressDeadlineExceeded"],
    ["cannot be pulled", { blocked: PULL }, "ErrImagePull"],
  ])("that %s is never Ready", async (_, behaviour, reason) => {
    const { clock, gateway } = simulate({ replicas: 1, progressDeadlineMs: 20_000, behave: () => behaviour });
    await clock.advance(120_000);
    expect(everReady(gateway)).toBe(false);
    expect(gateway.status.failure.reason).toBe(reason);
  });

  test("that crashes just before min-ready is not Ready, though the platform is slow to say so", async () => {
    const { clock, workload, gateway } = simulate({ replicas: 1, behave: () => ({ crashAfterMs: 3_200 }) });
    workload.lagMs = 1_000;
    await clock.advance(60_000);
    expect(everReady(gateway)).toBe(false);
  });

  test("that takes one request at a time is not failed for being busy", async () => {
    const { clock, gateway } = simulate({ replicas: 1, behave: () => ({ oneAtATime: true }) });
    gateway.send({ durationMs: 30_000 });
    await clock.advance(45_000);
    expect([gateway.status.wasReady, gateway.statuses.filter((status) => status.failure)]).toEqual([true, []]);
  });

  test("with a concurrency limit gets no request of ours beside a client's", async () => {
    const { clock, workload, gateway } = simulate({ replicas: 1, containerConcurrency: 1, scaling: { maxScale: 1 } });
    gateway.send({ durationMs: 30_000 });
    await clock.advance(5_000);
    expect([gateway.status.wasReady, workload.pods[0].probedWhileBusy]).toEqual([true, false]);
  });

  test("with initial scale 0 is Ready and inactive, with no instance", async () => {
    const { clock, workload, gateway } = simulate({ scaling: { initialScale: 0 } });
    await clock.advance(60_000);
    expect(gateway.status).toMatchObject({ wasReady: true, activity: "inactive" });
    expect(workload.started).toBe(0);
  });

  test("that gets 2 of its initial 5 misses its deadline", async () => {
    const behave = (pod) => (["pod-1", "pod-2"].includes(pod.id) ? {} : { blocked: UNSCHEDULABLE });
    const { clock, gateway } = simulate({
      replicas: 5,
      progressDeadlineMs: 10_000,
      scaling: { initialScale: 5 },
      behave,
    });
    await clock.advance(11_000);
    expect(everReady(gateway)).toBe(false);
    expect(gateway.status.failure).toMatchObject({
      reason: "ProgressDeadlineExceeded",
      message: expect.stringContaining("2 of 5"),
    });
  });

  test("that cannot be scheduled fails with the scheduler's reason, and recovers by a retry", async () => {
    const behave = () => ({ blocked: UNSCHEDULABLE });
    const { clock, workload, gateway } = simulate({ replicas: 1, progressDeadlineMs: 10_000, behave });
    await clock.advance(9_000);
    expect(gateway.status).toMatchObject({ failure: undefined, waitingFor: UNSCHEDULABLE });
    await clock.advance(51_000);
    expect(gateway.status.failure).toEqual(UNSCHEDULABLE);
    expect(workload.started).toBe(3);
    workload.behave = sound;
    await clock.advance(15_000);
    expect(gateway.status).toMatchObject({ wasReady: true, failure: undefined });
  });

  test("whose start is slow says how far it has come, and a quick one says nothing", async () => {
    const { clock, workload, gateway } = simulate({ replicas: 1, progressDeadlineMs: 60_000 });
    const start = workload.start.bind(workload);
    workload.start = () => {};
    await clock.advance(5_000);
    expect(gateway.status.waitingFor).toBeUndefined();
    await clock.advance(6_000);
    expect(gateway.status.waitingFor.message).toContain("init containers");
    workload.behave = () => ({ needsOwnerReady: true, ownerLagMs: 600_000 });
    start(workload.pods[0]);
    await clock.advance(50_000);
    expect(gateway.status.failure).toMatchObject({
      reason: "ProgressDeadlineExceeded",
      message: expect.stringContaining("readiness gate"),
    });
  });

  test("whose crash is explained late shows the explanation, and counts one crash", async () => {
    const { clock, workload, gateway } = simulate({ replicas: 1 });
    await clock.advance(1_000);
    const [pod] = workload.pods;
    workload.start = () => {};
    workload.crash(pod);
    await clock.advance(1_000);
    pod.lastCrash = { ...pod.lastCrash, message: "no database" };
    workload.publish();
    await clock.advance(1_000);
    expect(gateway.status.failure).toEqual({ reason: "ExitCode1", message: "no database" });
    expect(gateway.notices.map(({ reason }) => reason)).toEqual(["ExitCode1"]);
  });

  test("that failed and has lost its route goes to zero for good", async () => {
    const { clock, workload } = simulate({ replicas: 1, routed: false, behave: () => ({ crashAfterMs: 100 }) });
    await clock.advance(3_600_000);
    expect([workload.replicas, workload.started]).toEqual([0, 1]);
  });
});

describe("a revision that was Ready", () => {
  const wake = (behaviour, options) => {
    const world = simulate({ memory: WAS_READY, behave: () => behaviour, ...options });
    return { ...world, request: world.gateway.send() };
  };

  test("fails at the first crash of a wake-up, and refuses its clients at the second", async () => {
    const { clock, gateway, request } = wake({ crashAfterMs: 100 });
    await clock.advance(200);
    expect([gateway.status.failure.reason, request.outcomes]).toEqual(["ExitCode1", []]);
    await clock.advance(400);
    expect(outcomesOf([request, gateway.send()])).toEqual(["revision-failed"]);
    expect(gateway.notices.map(({ reason }) => reason)).toEqual(["ExitCode1", "ExitCode1"]);
  });

  test("keeps its failure at zero and over a restart, and recovers with no request", async () => {
    const { clock, workload, gateway } = wake({ crashAfterMs: 100 }, { scaling: { windowMs: 6_000 } });
    await clock.advance(8_000);
    gateway.restart();
    expect([workload.replicas, gateway.status.failure.reason]).toEqual([0, "ExitCode1"]);
    await clock.advance(3_600_000);
    expect(workload.started).toBeWithin(10, 25);
    workload.behave = sound;
    await clock.advance(310_000);
    expect([workload.replicas, gateway.status.failure]).toEqual([0, undefined]);
    expect(gateway.notices.at(-1).reason).toBe("Recovered");
  });

  test("holds the first request after a repair at zero", async () => {
    const { clock, workload, gateway, request } = wake({ blocked: NEVER_PULLED }, { scaling: { windowMs: 6_000 } });
    await clock.advance(12_000);
    expect([request.outcomes, workload.replicas]).toEqual([["revision-failed"], 0]);
    workload.behave = sound;
    const next = gateway.send();
    await clock.advance(1_000);
    expect(next.outcomes).toEqual([200]);
  });

  test("waits for an unschedulable instance, and stays Ready", async () => {
    const { clock, workload, gateway, request } = wake({ blocked: UNSCHEDULABLE });
    await clock.advance(20_000);
    workload.behave = sound;
    workload.start(workload.pods[0]);
    await clock.advance(1_000);
    expect(request.outcomes).toEqual([200]);
    expect(gateway.statuses.filter((status) => status.failure)).toEqual([]);
  });

  test("stays Ready when one of two instances crashes", async () => {
    const { clock, workload, gateway } = wake({}, { scaling: { minScale: 2 } });
    await clock.advance(1_000);
    workload.crash(workload.pods[0]);
    await clock.advance(5_000);
    expect(gateway.statuses.filter((status) => status.failure)).toEqual([]);
    expect(gateway.notices).toHaveLength(1);
  });

  test("fails when its owner says that its only instance is not ready", async () => {
    const { clock, workload, gateway } = wake({});
    await clock.advance(5_000);
    workload.pods[0].ownerReady = false;
    workload.publish();
    await clock.advance(1_999);
    expect(gateway.status).toMatchObject({ ready: 0, failure: { reason: "ProbeFailed" } });
  });

  test("sends nothing before a startup probe has passed, after a restart too", async () => {
    const { clock, workload, gateway, request } = wake({ needsOwnerReady: true, ownerLagMs: 5_000 });
    gateway.onAdmit = (_, pod) => expect(pod.ownerReady || !pod.listening).toBe(true);
    await clock.advance(10_000);
    workload.lagMs = 1_500;
    workload.crash(workload.pods[0]);
    const second = gateway.send();
    await clock.advance(10_000);
    expect(outcomesOf([request, second])).toEqual([200]);
  });

  test("does not readmit a failed address while the platform is out of reach", async () => {
    const { clock, workload, gateway } = wake({});
    await clock.advance(5_000);
    workload.stale = true;
    workload.pods[0].listening = false;
    const request = gateway.send();
    await clock.advance(100);
    workload.pods[0].listening = true;
    await clock.advance(10_000);
    expect(request.outcomes).toEqual([]);
    workload.stale = false;
    workload.publish();
    await clock.advance(100);
    expect(request.outcomes).toEqual([200]);
  });
});

describe("probation", () => {
  test.each([
    ["one bad request among good ones is forgiven", { total: 20, failed: 1, crashes: 1 }, "open"],
    ["a few early errors are too few to judge", { total: 4, failed: 4 }, "open"],
    ["half is not most", { total: 20, failed: 10 }, "open"],
    ["mostly 5xx fails it", { total: 9, failed: 5 }, "failed"],
    [
      "the crashes of one request that was sent again are forgiven",
      { total: 9, crashes: 4, crashSpanMs: 12_000 },
      "open",
    ],
    ["a later crash under requests fails it", { total: 100, failed: 2, crashes: 2, crashSpanMs: 30_000 }, "failed"],
    ["it passes when its time is up", { total: 1, elapsedMs: PROBATION_MS }, "passed"],
  ])("%s", (_, trial, kind) =>
    expect(judgeProbation({ failed: 0, crashes: 0, crashSpanMs: 0, elapsedMs: 0, ...trial }).kind).toBe(kind),
  );

  test("its time runs from the first response", async () => {
    const { clock, gateway } = simulate({ memory: { wasReady: true, probation: { kind: "open" } } });
    await clock.advance(2 * PROBATION_MS);
    gateway.sendMany(5, { status: 500 });
    await clock.advance(1_000);
    expect(gateway.status.probation).toMatchObject({
      kind: "failed",
      problem: { message: "5 of its first 5 responses were 5xx" },
    });
  });

  test("it passes on time even if the revision has gone back to sleep", async () => {
    const { clock, gateway } = simulate({ memory: { wasReady: true, probation: { kind: "open" } } });
    gateway.send();
    await clock.advance(PROBATION_MS + 5_000);
    expect(gateway.status.probation.kind).toBe("passed");
  });
});

describe("an instance that fails its owner's probe while at its concurrency limit", () => {
  async function busy() {
    const spec = { containerConcurrency: 1, progressDeadlineMs: 10_000, scaling: { maxScale: 1 } };
    const simulation = simulate({ memory: WAS_READY, ...spec });
    const { clock, workload, gateway } = simulation;
    const requests = gateway.sendMany(2, { durationMs: 30_000 });
    await clock.advance(4_000);
    const [pod] = workload.pods;
    pod.readinessProbe = { tcpSocket: { port: 8080 }, periodSeconds: 1 };
    const ownerSays = (ownerReady) => {
      pod.ownerReady = ownerReady;
      workload.publish();
    };
    gateway.context.prober.declared = async () => ({ ok: true });
    ownerSays(false);
    return { ...simulation, pod, requests, ownerSays };
  }

  test("is no failure, and the request behind it is served", async () => {
    const { clock, gateway, requests, ownerSays } = await busy();
    await clock.advance(27_800);
    expect(requests.map((request) => request.outcomes)).toEqual([[200], []]);
    ownerSays(true);
    await clock.advance(31_000);
    expect(outcomesOf(requests)).toEqual([200]);
    expect(gateway.statuses.filter((status) => status.failure)).toEqual([]);
  });

  test("is a failure if that lasts once it has room", async () => {
    const { clock, gateway } = await busy();
    await clock.advance(31_000);
    expect(gateway.status).toMatchObject({ ready: 0, failure: { reason: "ProbeFailed" } });
  });

  test("is a failure at once if it crashes", async () => {
    const { clock, workload, gateway, pod } = await busy();
    await clock.advance(5_000);
    workload.crash(pod);
    await clock.advance(10);
    expect(gateway.status).toMatchObject({ ready: 0, failure: { reason: "ExitCode1" } });
  });
});
