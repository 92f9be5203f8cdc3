import { expect, test } from "bun:test";
import { nextStep } from "../../src/model/status/next-step.ts";
import { REASONS } from "../../src/model/status/reasons.ts";
import { simulateProbes } from "../revision/probed-workload.ts";

const manual = (page) => Bun.file(`${import.meta.dir}/../../docs/${page}.md`).text();

test("every reason in the troubleshooting table has a next step of its own", async () => {
  const table = (await manual("troubleshooting")).split("\n## ").find((section) => section.startsWith("Reasons"));
  const firstCells = table.match(/^\| `[^|]+/gm).join("");
  const reasons = [...firstCells.matchAll(/`([^`]+)`/g)].map(([, reason]) => reason.replace("<N>", "1"));
  const stepFor = (reason) => nextStep({ ready: "False", reason, conditions: [] });
  expect(reasons).toContain("ExitCode1");
  expect(reasons.filter((reason) => stepFor(reason) === stepFor("NeverHeardOf"))).toEqual([]);
});

test("every reason that has a next step is explained in the manual", async () => {
  const text = (await manual("troubleshooting")) + (await manual("reference/knative"));
  const withSteps = Object.keys(REASONS).filter((reason) => REASONS[reason].step);
  expect(withSteps.filter((reason) => !text.includes(`\`${reason}\``))).toEqual([]);
});

test.each([
  ["Container failed with: Liveness probe failed: GET /h answered 500", /probe/],
  ["Startup probe failed: connection refused. Container app exited with code 2", /probe/],
  ["PostStartHook failed. Container app exited with code 2", /postStart hook/],
  ['Container failed with: runc create failed: unable to start container process: exec: "/app"', /command/],
  ['Container failed with: command "bun" was not found in PATH', /install that program/],
  ["Container failed with: command /srv/app is not an executable file", /container's command/],
  ["Container failed with: the working directory /srv does not exist", /workingDir/],
  ["Container failed with: TypeError", /^Read the program's output and fix the crash/],
])("the next step after a crash follows its message: %s", (message, step) => {
  expect(nextStep({ ready: "False", reason: "ExitCode2", message, conditions: [] })).toMatch(step);
});

const AWAITS_KUBELET = { needsOwnerReady: true, ownerLagMs: 1e9 };
const REFUSES = { ports: { 8080: "refused" } };
test.each([
  ["Revision", REFUSES, /listens on \$PORT/],
  ["Deployment", REFUSES, /listens on the Service's targetPort/],
  ["Revision", AWAITS_KUBELET, /probes.*rouse check/],
  ["Deployment", { ...AWAITS_KUBELET, instance: { running: false } }, /kubectl describe pod/],
])("the next step of a %s whose start is stuck fits what it waits for: %j", async (kind, behaviour, step) => {
  const { clock, report } = simulateProbes({ replicas: 1, behave: () => behaviour });
  await clock.advance(15_000);
  expect(nextStep({ ...report(), kind })).toMatch(step);
});
