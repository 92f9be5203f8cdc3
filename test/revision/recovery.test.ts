import { describe, expect, test } from "bun:test";
import { nextStep } from "../../src/model/status/next-step.ts";
import { REASONS } from "../../src/model/status/reasons.ts";
import { ReadinessChecks } from "../../src/probe/readiness/checks.ts";
import { failuresOf, simulate, WAS_READY } from "./simulated-gateway.ts";

const UNSCHEDULABLE = { reason: "Unschedulable", message: "0/1 nodes are available" };

describe("the progress deadline", () => {
  test.each([
    ["answers just before it", { progressDeadlineMs: 10_000, behave: () => ({ startMs: 8_000 }) }],
    ["has a min-ready that is longer", { progressDeadlineMs: 10_000, minReadyMs: 30_000 }],
  ])("does not fail a revision that %s", async (_, options) => {
    const { clock, gateway } = simulate({ replicas: 1, ...options });
    await clock.advance(32_000);
    expect([gateway.status.wasReady, failuresOf(gateway)]).toEqual([true, []]);
  });

  test("is named in the scale-down that follows it", async () => {
    const { clock, gateway } = simulate({ replicas: 1, progressDeadlineMs: 10_000, behave: () => ({ silent: true }) });
    await clock.advance(11_000);
    expect(gateway.revision.history().decisions).toMatchObject([
      { to: 0, reason: expect.stringContaining("failed with ProgressDeadlineExceeded") },
    ]);
  });

  test("still ends a revision whose instance hangs on its first request", async () => {
    const behave = () => ({ oneAtATime: true });
    const { clock, gateway } = simulate({ replicas: 1, progressDeadlineMs: 10_000, behave });
    gateway.send({ durationMs: 200_000 });
    await clock.advance(30_000);
    expect(gateway.status.failure).toMatchObject({
      reason: "ProgressDeadlineExceeded",
      message: expect.stringContaining("min-ready"),
    });
  });

  test("does not hide a crash loop whose instance happens to be up", async () => {
    const behave = () => ({ crashAfterMs: 2_500 });
    const { clock, gateway } = simulate({ replicas: 1, progressDeadlineMs: 4_000, behave });
    await clock.advance(60_000);
    expect([...new Set(failuresOf(gateway).map(({ reason }) => reason))]).toEqual(["ExitCode1"]);
  });
});

describe("a new revision that is short of its initial scale", () => {
  const onlyFirst = (trouble) => (pod) => (pod.id === "pod-1" ? {} : trouble);
  const threeWanted = { replicas: 3, progressDeadlineMs: 10_000, scaling: { initialScale: 3 } };

  test("is tried again even though min-scale keeps it from zero", async () => {
    const { clock, workload, gateway } = simulate({
      ...threeWanted,
      scaling: { initialScale: 3, minScale: 1 },
      behave: onlyFirst({ blocked: UNSCHEDULABLE }),
    });
    await clock.advance(12_000);
    expect([workload.replicas, gateway.status.failure.reason]).toEqual([1, "ProgressDeadlineExceeded"]);
    workload.behave = () => ({});
    await clock.advance(10_000);
    expect(gateway.status).toMatchObject({ wasReady: true, failure: undefined });
  });

  test("names the crash that holds it back", async () => {
    const { clock, gateway } = simulate({ ...threeWanted, behave: onlyFirst({ crashAfterMs: 100 }) });
    await clock.advance(11_000);
    expect(gateway.status.failure.message).toMatch(/1 of 3.*ExitCode1.*boom/);
  });

  test("and is given up for want of a route says so, and is tried again once it has one", async () => {
    const behave = onlyFirst({ crashAfterMs: 1_000, startMs: 5_000 });
    const { clock, workload, gateway } = simulate({ ...threeWanted, routed: false, behave });
    await clock.advance(60_000);
    expect([workload.replicas, gateway.status.failure?.reason]).toEqual([0, "ExitCode1"]);
    workload.behave = () => ({});
    gateway.revision.update({ ...gateway.revision.spec, routed: true });
    await clock.advance(10_000);
    expect(gateway.status.wasReady).toBe(true);
  });
});

test("the initial instances are still there when the traffic arrives, and go after one window", async () => {
  const { clock, workload, gateway } = simulate({ replicas: 5, scaling: { initialScale: 5 } });
  await clock.advance(60_000);
  expect([gateway.status.wasReady, workload.writes]).toEqual([true, []]);
  await clock.advance(5_000);
  expect(workload.replicas).toBe(0);
});

test.each([
  ["does not listen", { startMs: 1e9 }, "port 8080: connection refused"],
  ["does not answer", { silent: true }, "port 8080: it accepts connections but has not answered"],
])("a new revision that %s says so, with no request to prompt it", async (_, behaviour, text) => {
  const { clock, gateway } = simulate({ replicas: 1, behave: () => ({ ...behaviour, ownerLagMs: 1e9 }) });
  await clock.advance(3_000);
  expect(gateway.revision.report()).toMatchObject({ reason: "Deploying", message: expect.stringContaining(text) });
});

test.each([
  ["a new revision is unschedulable", { replicas: 1 }, { blocked: UNSCHEDULABLE }, REASONS.Unschedulable.step],
  ["a wake-up is unschedulable", { memory: WAS_READY }, { blocked: UNSCHEDULABLE }, REASONS.Unschedulable.step],
  ["a wake-up does not listen", { memory: WAS_READY }, { startMs: 1e9 }, "listens on its port"],
])("the next step is known long before the deadline when %s", async (_, options, behaviour, step) => {
  const { clock, gateway } = simulate({ ...options, behave: () => behaviour });
  gateway.send();
  await clock.advance(3_000);
  expect(nextStep(gateway.revision.report())).toContain(step);
});

test("probing slows down again once no request waits", async () => {
  const { clock, workload, gateway } = simulate({ memory: WAS_READY, behave: () => ({ startMs: 1e9 }) });
  gateway.send({ timeoutMs: 1_000 });
  await clock.advance(30_000);
  const before = workload.probes;
  await clock.advance(10_000);
  expect(workload.probes - before).toBeWithin(9, 12);
});

test("failed probes are counted for an instance that was ready, and not for a start", async () => {
  const { clock, workload, gateway } = simulate({ memory: WAS_READY });
  gateway.send();
  await clock.advance(2_000);
  expect(gateway.revision.stats.probeFailures).toBe(0);
  workload.pods[0].listening = false;
  gateway.send();
  await clock.advance(100);
  expect(gateway.revision.stats.probeFailures).toBeGreaterThan(0);
});

test("a crash makes the next instance answer again, and leaves the protocol known for those that have", async () => {
  let nowMs = 0;
  const answerSlowly = async () => {
    nowMs += 1_000;
    return { ok: true, protocol: "h2c" };
  };
  const checks = new ReadinessChecks({ strategies: { auto: answerSlowly } }, { nowMs: () => nowMs }, () => "auto");
  const instance = { template: "t", ports: { http: 8080 } };
  const port = { name: "http", protocol: "detect" };
  await checks.answer(instance, port, new AbortController().signal);
  expect(checks.maySkipGreeting(instance, port)).toBe(true);
  checks.forgetSlowAnswers();
  expect([checks.maySkipGreeting(instance, port), checks.protocolOf(instance, port)]).toEqual([false, "h2c"]);
});

test("the scale's reasons name a retry, and a lost route", async () => {
  const memory = { ...WAS_READY, failure: { reason: "ExitCode1", message: "boom" } };
  const { clock, gateway } = simulate({ memory, behave: () => ({ crashAfterMs: 1_000 }) });
  await clock.advance(5_500);
  gateway.revision.update({ ...gateway.revision.spec, routed: false });
  await clock.advance(5_000);
  expect(gateway.revision.history().decisions.map(({ reason }) => reason)).toEqual([
    "trying again after ExitCode1; an instance is starting",
    "it failed with ExitCode1; no route names it; no request yet",
  ]);
});

test("the queue knows of a failure at zero too, until the revision recovers by itself", async () => {
  const { clock, workload, gateway } = simulate({ memory: { ...WAS_READY, failure: UNSCHEDULABLE } });
  expect([workload.replicas, gateway.revision.queue.failed]).toEqual([0, true]);
  await clock.advance(10_000);
  expect(gateway.revision.queue.failed).toBe(false);
});

test("a backend that we only route to is failing while it has no endpoint", async () => {
  const service = { kind: "Service", namespace: "default", name: "web" };
  const { clock, workload, gateway } = simulate({ memory: WAS_READY, workload: service });
  expect(gateway.revision.report()).toMatchObject({ state: "failing", ready: "False", reason: "NoEndpoints" });
  workload.setReplicas(1);
  await clock.advance(2_000);
  expect(gateway.revision.report()).toMatchObject({ state: "serving", ready: "True" });
});

describe("probation", () => {
  const memory = { wasReady: true, probation: { kind: "open" } };

  test("counts the requests that are refused because no instance can start", async () => {
    const behave = () => ({ blocked: { reason: "ErrImagePull", message: "not found" } });
    const { clock, gateway } = simulate({ memory, behave });
    gateway.sendMany(5);
    await clock.advance(46_000);
    expect(gateway.status.probation.problem?.message).toMatch(/5 of its first 5.*ErrImagePull/);
  });

  test("outlasts two crashes in a row, and not another one later", async () => {
    const { clock, workload, gateway } = simulate({ memory });
    const kinds = [];
    for (const pauseMs of [1_000, 2_000, 30_000]) {
      gateway.send();
      await clock.advance(pauseMs);
      gateway.send({ durationMs: 1_000 });
      workload.crash(workload.pods[0]);
      await clock.advance(1);
      kinds.push(gateway.status.probation.kind);
    }
    expect(kinds).toEqual(["open", "open", "failed"]);
  });

  test("that has failed shows in the report", async () => {
    const { clock, gateway } = simulate({ memory });
    gateway.sendMany(5, { status: 500 });
    await clock.advance(1_000);
    expect(gateway.revision.report()).toMatchObject({ ready: "False", reason: "RolledBack" });
  });
});
