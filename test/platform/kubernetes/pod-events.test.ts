import { describe, expect, test } from "bun:test";
import { keepPod } from "../../../src/platform/kubernetes/pods/pod.ts";
import { Diagnosis } from "../../../src/platform/kubernetes/workload/diagnosis.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";

const at = (second) => new Date(Date.UTC(2026, 0, 1, 0, 0, second)).toISOString().replace(".000", "");

function pod(state) {
  const ownerReferences = [{ apiVersion: "apps/v1", kind: "StatefulSet", name: "web", controller: true }];
  return keepPod({
    metadata: { name: "web-0", namespace: "default", uid: "u", ownerReferences },
    spec: { containers: [{ name: "app" }] },
    status: { podIP: "10.0.0.1", containerStatuses: [{ name: "app", restartCount: 0, state }] },
  });
}

/** A container that ran from second `from` to second `to`. */
const exited = (exitCode, from = 100, to = 110) =>
  pod({
    terminated: { exitCode, startedAt: at(from), finishedAt: at(to), containerID: `containerd://${from}`, message: "" },
  });

/** An Event as the kubelet writes it. */
function event(type, reason, message, second, { container = "app", ...fields } = {}) {
  const involvedObject = { kind: "Pod", name: "web-0", fieldPath: `spec.containers{${container}}` };
  return {
    involvedObject,
    type,
    reason,
    message,
    count: 1,
    firstTimestamp: at(second),
    lastTimestamp: at(second),
    ...fields,
  };
}
const unhealthy = (probe, ...rest) => event("Warning", "Unhealthy", `${probe} probe failed: status 500`, ...rest);
const killing = (probe, second, fields) => {
  const message = `Container ${fields?.container ?? "app"} failed ${probe} probe, will be restarted`;
  return event("Normal", "Killing", message, second, fields);
};

function start(items) {
  const rig = { clock: new SimulatedClock(), items, faults: [], changed() {} };
  const json = async ({ query }) => ({
    items: rig.items?.filter(({ type }) => type === "Warning" || !query.fieldSelector.includes("type=")) ?? null,
  });
  const api = { clock: rig.clock, text: async () => "", json };
  rig.diagnosis = new Diagnosis(
    api,
    () => rig.changed(),
    (error) => rig.faults.push(error.message),
  );
  rig.crashOf = async (subject, waitMs = 1) => {
    rig.diagnosis.follow([subject]);
    await rig.clock.advance(waitMs);
    return rig.diagnosis.crash(subject).message;
  };
  return rig;
}

describe("the probe that killed a container", () => {
  const LIVENESS = "Liveness probe failed: status 500. ";
  test.each([
    ["liveness, whatever the exit code", 2, [unhealthy("Liveness", 107), killing("liveness", 107)], LIVENESS],
    ["startup", 1, [unhealthy("Startup", 107), killing("startup", 107)], "Startup probe failed: status 500. "],
    [
      "liveness, after a slow start",
      0,
      [unhealthy("Liveness", 107), unhealthy("Startup", 102), killing("liveness", 107)],
      LIVENESS,
    ],
    ["liveness, when its own Event is lost", 2, [killing("liveness", 107)], "Liveness probe failed. "],
    [
      "liveness, again",
      2,
      [unhealthy("Liveness", 107), killing("liveness", 107, { firstTimestamp: at(9), count: 3 })],
      LIVENESS,
    ],
    ["liveness, when the kubelet has used up its Events", 137, [unhealthy("Liveness", 50, { count: 25 })], LIVENESS],
    ["a postStart hook", 2, [event("Normal", "Killing", "FailedPostStartHook", 107)], "PostStartHook failed. "],
    ["none after a failure that passed", 0, [unhealthy("Startup", 102)], ""],
    ["none after a kill of an earlier run", 137, [unhealthy("Liveness", 50), killing("liveness", 50)], ""],
    [
      "none after a kill of a sidecar",
      143,
      [unhealthy("Liveness", 107, { container: "side" }), killing("liveness", 107, { container: "side" })],
      "",
    ],
    ["none for a readiness probe", 143, [unhealthy("Readiness", 107, { count: 30 })], ""],
    ["none for a crash after a very slow start", 1, [unhealthy("Startup", 105, { count: 30 })], ""],
    [
      "none after another kind of kill",
      143,
      [unhealthy("Liveness", 102), event("Normal", "Killing", "Stopping container app", 107)],
      "",
    ],
  ])("is %s", async (_, code, events, want) => {
    expect(await start(events).crashOf(exited(code))).toBe(`${want}Container app exited with code ${code}`);
  });

  test("is not blamed for the next run, which began in the same second", async () => {
    const rig = start([unhealthy("Liveness", 110), killing("liveness", 110)]);
    expect(await rig.crashOf(exited(2))).toStartWith(LIVENESS);
    expect(await rig.crashOf(exited(0, 110, 112))).toBe("Container app exited with code 0");
  });

  test("is still named when a crash loop has used up the kubelet's Events", async () => {
    const rig = start([unhealthy("Liveness", 107, { count: 24 }), killing("liveness", 107)]);
    await rig.crashOf(exited(2));
    expect(await rig.crashOf(exited(2, 200, 210))).toStartWith(LIVENESS);
    expect(await rig.crashOf(exited(1, 300, 301))).toBe("Container app exited with code 1");
  });

  test("is named once its Event comes, if that is late", async () => {
    const rig = start([unhealthy("Liveness", 107)]);
    expect(await rig.crashOf(exited(2))).toBe("Container app exited with code 2");
    rig.items.push(killing("liveness", 107));
    expect(await rig.crashOf(exited(2), 1_000)).toStartWith(LIVENESS);
  });
});

describe("Events with fields missing", () => {
  const bare = { type: "Warning", firstTimestamp: null, lastTimestamp: null, eventTime: null };
  const odd = [bare, { ...bare, reason: "Unhealthy" }, { ...bare, reason: "FailedMount" }, { reason: "Killing" }];

  test.each([
    [odd, undefined],
    [null, undefined],
    [[...odd, { ...unhealthy("Readiness", 1), ...bare }], "Readiness probe failed: status 500"],
  ])("are passed over, case %#", async (items, message) => {
    const rig = start(items);
    const unready = pod({ running: {} });
    rig.diagnosis.follow([unready]);
    await rig.clock.advance(3_000);
    expect(rig.diagnosis.warning(unready)?.message).toBe(message);
    expect([await rig.crashOf(exited(137)), rig.faults]).toEqual(["Container app exited with code 137", []]);
  });
});

test("an exception is reported, and diagnosis goes on", async () => {
  const rig = start([unhealthy("Readiness", 1)]);
  rig.changed = () => {
    throw new Error("injected");
  };
  rig.diagnosis.follow([pod({ running: {} })]);
  await rig.clock.advance(8_000);
  expect(rig.faults).toEqual(["injected", "injected"]);
  expect(await rig.crashOf(exited(3))).toBe("Container app exited with code 3");
  expect(rig.faults).toHaveLength(3);
});
