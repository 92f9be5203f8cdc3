import { describe, expect, test } from "bun:test";
import { nextStep } from "../../src/model/status/next-step.ts";
import { REASONS } from "../../src/model/status/reasons.ts";
import { buildReport } from "../../src/revision/report.ts";
import { CRASH, template, World } from "../controller/knative/support.ts";
import { specWith, WAS_READY } from "../revision/simulated-gateway.ts";
import { becomes } from "../support/reports.ts";
import { serve } from "../support/standalone.ts";
import { knativeService, localApp } from "../support/workload.ts";

const FIGURES = { inFlight: 0, queued: 0, scale: { desired: 0, ready: 0, reason: "", panic: false }, instances: [] };
const ROLLBACK = { annotations: { "rouse.dev/rollback": "true" } };
const problem = (reason) => ({ reason, message: `about ${reason}` });

const reportOf = (world, name) => buildReport(world.spec(name), world.observed(name), FIGURES);
const byType = (conditions) =>
  Object.fromEntries(conditions.map(({ type, lastTransitionTime, ...said }) => [type, said]));

/** Returns the Ready condition that both agree on. */
function expectAgreement(world, name) {
  const stored = byType(world.get("Revision", name).status.conditions);
  const { conditions, ready, reason, message } = reportOf(world, name);
  expect(byType(conditions.filter(({ type }) => type !== "Reachable"))).toEqual(stored);
  expect({ status: ready, reason, message }).toEqual({ reason: "", message: "", ...stored.Ready });
  return `${ready} ${reason}`.trim();
}

function* everyState(wasReady) {
  const failures = [CRASH, ...["OOMKilled", "ProbeFailed", "ErrImagePull", "ProgressDeadlineExceeded"].map(problem)];
  const waits = ["ProbeFailed", "Unschedulable", "Unreachable", "NewInTheKubelet"].map(problem);
  for (const activity of ["active", "activating", "inactive"])
    for (const failure of [undefined, ...failures])
      for (const waitingFor of [undefined, ...waits])
        yield { wasReady, activity, failure, waitingFor, ready: activity === "active" ? 1 : 0 };
}

async function deployed(refuse = () => undefined) {
  const world = await World.start();
  world.refuse = refuse;
  await world.apply("KnativeService", "hello", { template: template() });
  return world;
}

describe("kubectl and the admin API give the same conditions", () => {
  test.each([false, true])("in every state of a revision whose wasReady is %p", async (wasReady) => {
    const world = await deployed();
    const said = new Set();
    for (const state of everyState(wasReady)) {
      await world.observe("hello-00001", state);
      said.add(expectAgreement(world, "hello-00001"));
    }
    expect([...said]).toContainValues(["False ExitCode3", wasReady ? "True" : "Unknown Unschedulable"]);
  });

  test("while its Deployment is refused, on a follower too, and once it is not", async () => {
    const world = await deployed(({ kind }) => kind === "Deployment" && "exceeded quota");
    for (const state of [{}, { wasReady: true, activity: "inactive" }, { failure: CRASH }]) {
      await world.observe("hello-00001", state);
      expect(expectAgreement(world, "hello-00001")).toBe("False WriteRefused");
    }
    await world.restart({ leader: false });
    expect(reportOf(world, "hello-00001")).toMatchObject({ ready: "False", reason: "WriteRefused" });

    world.refuse = () => undefined;
    await world.restart();
    await world.observe("hello-00001", { wasReady: true, failure: undefined });
    expect(expectAgreement(world, "hello-00001")).toBe("True");
  });

  test("after an edit has made a running revision invalid", async () => {
    const world = await World.start();
    await world.release("app:1");
    const annotations = { "autoscaling.knative.dev/min-scale": "many" };
    await world.edit("patch", "Revision", "hello-00001", { patch: { metadata: { annotations } } });
    expect(expectAgreement(world, "hello-00001")).toBe("False InvalidSpec");
  });

  test("after a rollback", async () => {
    const world = await World.start();
    await world.release("app:1", ROLLBACK);
    await world.release("app:2", ROLLBACK);
    await world.observe("hello-00002", { probation: { kind: "failed", problem: problem("RolledBack") } });
    expect(expectAgreement(world, "hello-00002")).toBe("False RolledBack");
  });
});

test("Active says what the wake-up of a Knative Revision waits for", async () => {
  const world = await deployed();
  await world.observe("hello-00001", { wasReady: true, activity: "activating", waitingFor: problem("Unschedulable") });
  const report = reportOf(world, "hello-00001");
  expect(byType(report.conditions).Active).toMatchObject({ status: "Unknown", ...problem("Unschedulable") });
  expect(nextStep(report)).toBe(REASONS.Unschedulable.step);
});

test("a running gateway reports Knative's conditions for a Revision", async () => {
  await using gateway = await serve([
    knativeService("idle", { scaling: { "initial-scale": 0 }, containers: [localApp()] }),
  ]);
  await becomes(async () => byType((await gateway.revision("idle-00001")).conditions), {
    Ready: { status: "True" },
    Active: { status: "False", reason: "NoTraffic", message: "The target is not receiving traffic." },
    ContainerHealthy: { status: "True" },
    ResourcesAvailable: { status: "True" },
  });
});

test.each([
  ["asleep", { activity: "inactive" }, { status: "False", reason: "NoTraffic" }],
  ["waking", { activity: "activating" }, { status: "Unknown", reason: "Queued" }],
  [
    "past its progress deadline",
    { activity: "inactive", failure: problem("ProgressDeadlineExceeded") },
    { status: "False", reason: "NoTraffic" },
  ],
  [
    "unschedulable",
    { activity: "activating", waitingFor: problem("Unschedulable") },
    { status: "Unknown", ...problem("Unschedulable") },
  ],
])("the Active condition of an existing workload that is %s has none of Knative's wording", (_, state, said) => {
  const ref = { kind: "Deployment", namespace: "default", name: "web" };
  const spec = specWith({ ref, workload: ref, memory: WAS_READY });
  const { conditions } = buildReport(spec, { ...spec.memory, ready: 0, ...state }, FIGURES);
  expect(conditions.slice(1)).toEqual([{ type: "Active", severity: "Info", ...said }]);
});
