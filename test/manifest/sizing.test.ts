import { expect, test } from "bun:test";
import { workloadSettings } from "../../src/manifest/settings.ts";
import { sizePod } from "../../src/manifest/sizing.ts";
import { validateService } from "../../src/manifest/validate.ts";
import { isGuaranteed } from "../../src/model/workload/resources.ts";
import { CONTEXT } from "./support.ts";

const MI = 2 ** 20;
const burstable = (cpu = "200m", more = {}) => ({
  resources: { requests: { cpu, memory: "128Mi" }, limits: { cpu: "500m", memory: "256Mi" } },
  ...more,
});
const guaranteed = (cpu = "500m", more = {}) => ({
  resources: { requests: { cpu, memory: "128Mi" }, limits: { cpu, memory: "128Mi" } },
  ...more,
});
const pod = (...containers) => ({ containers });
const restarts = (resourceName) => ({ resizePolicy: [{ resourceName, restartPolicy: "RestartContainer" }] });
const exec = { exec: { command: ["true"] } };
const standby = (size = {}) => ({ kind: "standby", size });
const boost = (cpuCores) => ({ kind: "boost", cpuCores });

/** Each container as `CPU request/limit memory request/limit`. */
function shown({ containers, initContainers = [] }) {
  const pair = (resources, of) => `${resources?.requests?.[of] ?? "-"}/${resources?.limits?.[of] ?? "-"}`;
  return [...containers, ...initContainers].map(
    ({ resources }) => `${pair(resources, "cpu")} ${pair(resources, "memory")}`,
  );
}

test.each([
  ["a Burstable pod drops its request and keeps its limit", pod(burstable()), standby(), ["10m/500m 128Mi/256Mi"]],
  [
    "and its memory request, if asked",
    pod(burstable()),
    standby({ cpuCores: 0.005, memoryBytes: 96 * MI }),
    ["5m/500m 96Mi/256Mi"],
  ],
  ["a Guaranteed pod shrinks both", pod(guaranteed()), standby(), ["10m/10m 128Mi/128Mi"]],
  ["a BestEffort pod has nothing to give", pod({}), standby(), ["-/- -/-"]],
  ["the default raises no smaller pod", pod(burstable("5m")), standby(), ["5m/500m 128Mi/256Mi"]],
  ["a size that is not valid leaves the pod whole", pod(burstable()), { kind: "standby" }, ["200m/500m 128Mi/256Mi"]],
  [
    "containers and sidecars share the size in proportion",
    { containers: [burstable("400m"), {}], initContainers: [burstable("200m", { restartPolicy: "Always" })] },
    standby(),
    ["7m/500m 128Mi/256Mi", "-/- -/-", "3m/500m 128Mi/256Mi"],
  ],
  [
    "no request drops to zero",
    pod(guaranteed("4"), guaranteed("10m")),
    standby(),
    ["10m/10m 128Mi/128Mi", "1m/1m 128Mi/128Mi"],
  ],
  [
    "an init container with no resources makes a pod Burstable",
    { containers: [guaranteed()], initContainers: [{}] },
    standby(),
    ["10m/500m 128Mi/128Mi", "-/- -/-"],
  ],
  [
    "by default a limit leaves enough to answer a liveness probe",
    pod(guaranteed("1", { livenessProbe: { httpGet: {} } }), guaranteed("1", { livenessProbe: { tcpSocket: {} } })),
    standby(),
    ["100m/100m 128Mi/128Mi", "5m/5m 128Mi/128Mi"],
  ],
  [
    "but a size that is asked for applies",
    pod(guaranteed("1", { livenessProbe: { httpGet: {} } })),
    standby({ cpuCores: 0.02 }),
    ["20m/20m 128Mi/128Mi"],
  ],
  [
    "an exec probe is safe while the limit stays",
    pod(burstable("1m", { livenessProbe: exec }), burstable("199m")),
    standby({ cpuCores: 0.1 }),
    ["1m/500m 128Mi/256Mi", "99m/500m 128Mi/256Mi"],
  ],
  ["a boost raises a Burstable pod's limit alone", pod(burstable()), boost(2), ["200m/2 128Mi/256Mi"]],
  ["a boost keeps a pod Guaranteed", pod(guaranteed()), boost(1.5), ["1500m/1500m 128Mi/128Mi"]],
  [
    "containers with a limit share the extra CPU equally",
    pod(guaranteed("100m"), guaranteed("900m"), {}),
    boost(2),
    ["100m/600m 128Mi/128Mi", "900m/1400m 128Mi/128Mi", "-/- -/-"],
  ],
])("%s", (_, full, size, expected) => {
  const before = structuredClone(full);
  const { spec, shortfalls } = sizePod(full, size);
  expect([shown(spec), shortfalls]).toEqual([expected, []]);
  expect(isGuaranteed(spec)).toBe(isGuaranteed(full));
  expect(full).toEqual(before);
});

test.each([
  [
    pod(burstable()),
    standby({ cpuCores: 0.3, memoryBytes: MI }),
    /^InvalidValue standby-cpu 300m is more than the 200m/,
  ],
  [pod(burstable()), standby({ memoryBytes: 200 * MI }), /^InvalidValue standby-memory 200Mi is more than the 128Mi/],
  [pod(burstable()), boost(0.5), /^InvalidValue startup-cpu 500m is not above the pod's own CPU limit of 500m/],
  [pod({ resources: { requests: { cpu: 1 } } }), boost(2), /^BoostNotNeeded startup-cpu is not needed/],
  [pod({}), standby({ cpuCores: 0.005 }), /^SettingIgnored standby-cpu .* request no CPU/],
  [pod(burstable("200m", restarts("cpu"))), standby(), /^SettingIgnored standby .* RestartContainer/],
  [pod(burstable("200m", restarts("cpu"))), boost(1), /^SettingIgnored startup-cpu .* RestartContainer/],
  [
    pod(guaranteed("1", { name: "db", livenessProbe: exec })),
    standby({ cpuCores: 0.5 }),
    /container "db" .* exec probe/,
  ],
  [pod(guaranteed("1", { readinessProbe: exec })), standby(), /exec probe/],
  [{ ...pod(burstable()), resources: { limits: { cpu: 1 } } }, standby(), /^SettingIgnored standby .* pod-level/],
])("case %# changes nothing, and says why", (full, size, why) => {
  const { spec, shortfalls } = sizePod(full, size);
  expect(shown(spec)).toEqual(shown(full));
  const said = shortfalls.map(({ reason, annotation, message }) => `${reason} ${annotation.split("/")[1]} ${message}`);
  expect(said).toEqual([expect.stringMatching(why)]);
});

test.each([
  [pod(guaranteed()), ["10m/10m 128Mi/128Mi"], /memory limit would have to drop/],
  [pod(burstable("200m", restarts("memory"))), ["10m/500m 128Mi/256Mi"], /RestartContainer/],
  [
    { ...pod(burstable()), initContainers: [{ resources: { requests: { cpu: "50m" } } }] },
    ["10m/500m 64Mi/256Mi", "50m/- -/-"],
    /leaves 50m of CPU reserved/,
  ],
])("case %# shrinks what it safely can, and names the rest", (full, expected, why) => {
  const { spec, shortfalls } = sizePod(full, standby({ memoryBytes: 64 * MI }));
  expect(shown(spec)).toEqual(expected);
  expect(shortfalls).toMatchObject([{ reason: "SettingIgnored", message: expect.stringMatching(why) }]);
});

test.each([
  ["an injected container", burstable("200m", { name: "proxy" }), burstable()],
  ["a request that someone raised", burstable("300m"), burstable()],
  ["a Guaranteed limit that is a default", guaranteed(), { resources: { requests: { cpu: "500m" } } }],
])("%s is not lowered, as the template could not give it back", (_, container, templated) => {
  const { spec, shortfalls } = sizePod(pod(container), standby(), pod(templated));
  expect(spec).toEqual(pod(container));
  expect(shortfalls).toMatchObject([{ message: expect.stringContaining("does not come from the pod's template") }]);
});

const SIZES = { "rouse.dev/standby": "1h", "rouse.dev/standby-cpu": "1", "rouse.dev/startup-cpu": "100m" };
const named = ({ errors, warnings }) =>
  [...errors, ...warnings].map(({ path, reason }) => `${reason} ${path.join(".")}`);
const workload = (container) => ({
  metadata: { annotations: { "rouse.dev/scale": "true", ...SIZES } },
  spec: { template: { spec: pod(container) } },
});

test("impossible sizes are found in a Deployment's or a Knative Service's template", () => {
  const expected = ["standby-cpu", "startup-cpu"].map((name) => `metadata.annotations.rouse.dev/${name}`);
  expect(named(workloadSettings(workload(burstable()), CONTEXT))).toEqual(expected.map((at) => `InvalidValue ${at}`));
  const template = { metadata: { annotations: SIZES }, spec: pod({ image: "app", ...burstable() }) };
  expect(named(validateService({ metadata: { name: "web" }, spec: { template } }, CONTEXT))).toEqual(
    expected.map((at) => `InvalidValue spec.template.${at}`),
  );
});

test("standby is named if min-scale leaves it nothing to do", () => {
  const annotations = {
    "rouse.dev/scale": "true",
    "rouse.dev/standby": "1h",
    "autoscaling.knative.dev/min-scale": "1",
  };
  const { warnings } = workloadSettings({ ...workload(burstable()), metadata: { annotations } }, CONTEXT);
  expect(warnings).toEqual([
    { path: ["metadata", "annotations", "rouse.dev/standby"], message: expect.stringContaining("min-scale") },
  ]);
});

test.each([null, "big", { requests: { cpu: { toString: 1 } }, limits: [] }])("resources: %j count as none", (junk) => {
  const { errors, warnings } = workloadSettings(workload({ resources: junk, resizePolicy: junk }), CONTEXT);
  expect([errors, warnings.map(({ message }) => message)]).toEqual([
    [],
    [
      expect.stringContaining("request no CPU"),
      expect.stringContaining("no container has a CPU limit, unless a LimitRange"),
    ],
  ]);
});
