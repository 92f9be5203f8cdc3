import { expect, test } from "bun:test";
import { keepPod } from "../../../src/platform/kubernetes/pods/pod.ts";
import { sizesOf } from "../../../src/platform/kubernetes/pods/sizes.ts";
import { atTemplateSize, restoredSizes } from "../../../src/platform/kubernetes/workload/resize/template-size.ts";

const SINCE = "2027-01-05T15:30:00.000Z";
const sized = (cpu, memory = "64Mi") => ({ requests: { cpu, memory }, limits: { cpu, memory } });
const patch = (resources, name = "app") => JSON.stringify({ spec: { containers: [{ name, resources }] } });
const FULL = patch({ requests: { cpu: "500m" }, limits: { cpu: "500m" } });
const marker = (kind, full = FULL) => ({ "rouse.dev/resized": `v1 ${kind} ${SINCE}`, "rouse.dev/full-size": full });

/** A Guaranteed pod whose spec asks for `desired`, while the kubelet has given it `actual`. */
function observe({ annotations, desired, actual = desired, pending, resizedBy = "rouse", owned = true }) {
  const ownerReferences = owned ? [{ apiVersion: "apps/v1", kind: "StatefulSet", name: "db", controller: true }] : [];
  const managedFields = [{ manager: resizedBy, subresource: "resize" }];
  const status = { name: "app", restartCount: 0, allocatedResources: sized(actual).requests, resources: sized(actual) };
  const pod = keepPod({
    metadata: { name: "db-0", namespace: "shop", annotations, ownerReferences, managedFields },
    spec: { containers: [{ name: "app", resources: sized(desired) }] },
    status: {
      conditions: pending ? [{ type: "PodResizePending", status: "True", reason: pending, message: "no room" }] : [],
      containerStatuses: [status],
    },
  });
  if (!pod) return undefined;
  const { resized, reserved, cannotGrow } = pod.facts;
  const { throttled, pending: why } = pod.resize ?? {};
  return {
    kind: resized?.kind,
    cpu: reserved?.cpuCores,
    cannotGrow: cannotGrow?.message,
    throttled: throttled || undefined,
    why,
  };
}

const NO_ROOM = "The node cannot give pod db-0 its full size back: no room";

test.each([
  ["on standby", { annotations: marker("standby"), desired: "10m" }, { kind: "standby", cpu: 0.01, throttled: true }],
  [
    "whose shrink is under way",
    { annotations: marker("standby"), desired: "10m", actual: "500m" },
    { kind: "standby", cpu: 0.5, throttled: true },
  ],
  [
    "that its node will not shrink",
    { annotations: marker("standby"), desired: "10m", actual: "500m", pending: "Infeasible" },
    { kind: "standby", cpu: 0.5, throttled: true, why: "no room" },
  ],
  ["that waits to grow", { desired: "500m", actual: "10m", pending: "Deferred" }, { cannotGrow: NO_ROOM }],
  ["that can never grow", { desired: "500m", actual: "10m", pending: "Infeasible" }, { cannotGrow: NO_ROOM }],
  ["that someone else is growing", { desired: "2", actual: "500m", pending: "Deferred", resizedBy: "vpa" }, {}],
  [
    "whose boost does not fit",
    { annotations: marker("boost"), desired: "2", actual: "500m", pending: "Deferred" },
    { kind: "boost", cpu: 2, why: "no room" },
  ],
  ["that still has the condition of an ended boost", { desired: "500m", pending: "Deferred" }, {}],
  [
    "that lost its owner on standby",
    { annotations: marker("standby", "{}"), desired: "10m", owned: false },
    { kind: "standby", cpu: 0.01 },
  ],
  ["that never had an owner", { desired: "500m", owned: false }, undefined],
])("a pod %s", (_, pod, expected) => {
  expect(observe(pod)).toEqual(expected);
});

test.each([
  { "rouse.dev/resized": "" },
  { "rouse.dev/full-size": FULL },
  { ...marker("standby"), "rouse.dev/resized": `v2 standby ${SINCE}` },
  { ...marker("standby"), "rouse.dev/resized": "v1 standby yesterday" },
  marker("constructor"),
  marker("standby", "null"),
  marker("standby", "{"),
  marker("boost", patch({ limits: { cpu: "0" } })),
  marker("standby", patch({ requests: { cpu: "lots" } })),
  marker("standby", patch({ requests: { cpu: "1" } }, "another")),
])("the marker %j is not believed", (annotations) => {
  expect(observe({ annotations, desired: "10m", owned: false })).toEqual({});
});

const spec = (resources, ...others) => ({ containers: [{ name: "app", resources }, ...others] });
const requests = (cpu) => ({ requests: { cpu } });
const PROXY = { name: "proxy", resources: requests("100m") };

test.each([
  [
    "a pod that was left small gets its template's size",
    spec(sized("10m")),
    spec({ limits: sized("1").limits }),
    spec(sized("1")),
  ],
  ["a request that someone raised stays", spec(requests("2")), spec(requests("1")), spec(requests("2"))],
  ["an injected container stays", spec(requests("10m"), PROXY), spec(requests("1")), spec(requests("1"), PROXY)],
  ["a LimitRange's default stays", spec(requests("250m")), spec({}), spec(requests("250m"))],
  [
    "a template that would change the QoS class is passed over",
    spec(sized("1", "32Mi")),
    spec(sized("1")),
    spec(sized("1", "32Mi")),
  ],
])("%s", (_, pod, template, expected) => {
  expect(atTemplateSize(pod, template, true)).toEqual(expected);
});

test.each([
  ["10m", "8", "500m", "500m"],
  ["10m", "1m", "500m", "500m"],
  ["10m", "8", undefined, "10m"],
  ["2", "500m", "500m", "500m"],
  ["2", "250m", undefined, "250m"],
])(
  "a pod of %s that is marked as %s, with %s in its template, is restored to %s",
  (now, marked, template, expected) => {
    const restored = restoredSizes(
      spec(requests(now), PROXY),
      sizesOf(spec(requests(marked))),
      spec(requests(template)),
    );
    expect(restored).toEqual(sizesOf(spec(requests(expected))));
  },
);
