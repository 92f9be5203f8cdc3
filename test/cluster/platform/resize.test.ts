// `Workload.resize` against the real API server and kubelet, with no scale loop.
import { afterAll, expect, test } from "bun:test";
import { eventually } from "../../support/eventually.ts";
import { becomes } from "../../support/reports.ts";
import { cleanUp } from "../support/clean-up.ts";
import { createNamespace } from "../support/cluster.ts";
import { busyboxImage } from "../support/images.ts";
import { startPlatform } from "../support/platform.ts";
import { startRelay } from "../support/relay.ts";
import {
  BURSTABLE,
  guaranteed,
  LIMIT_MS,
  markOf,
  onlyPod,
  requesting,
  untilEvent,
  untilSize,
} from "../support/sizes.ts";
import { workload } from "../support/workloads.ts";

afterAll(cleanUp);

const FULL = { kind: "full" };
const STANDBY = { kind: "standby", size: {} };
const SMALL = requesting({ cpu: "10m" });
const idle = { image: await busyboxImage(), args: ["sleep", "3600"] };

/** One pod in a namespace of its own, and a platform that reaches the API server through a relay. */
async function stage({ resources = BURSTABLE, kind = "Deployment", pod: fields, before = [] } = {}) {
  const [namespace, relay] = await Promise.all([createNamespace("resize"), startRelay()]);
  const options = { kind, replicas: 1, container: { ...idle, resources } };
  await namespace.apply(
    ...before,
    await workload("app", { ...options, pod: { terminationGracePeriodSeconds: 0, ...fields } }),
  );
  const pod = await onlyPod(namespace, "app=app");
  const { platform, open } = await startPlatform(namespace, { kubeconfig: relay.kubeconfig, knative: false });
  const opened = open(kind, "app");
  const resize = (size) => opened.resize(pod.metadata.uid, size);
  const has = (mark, ...sizes) => untilSize(namespace, pod, mark, ...sizes);
  const instance = () => opened.state().instances[0];
  return { namespace, relay, platform, opened, pod, resize, has, instance };
}

const isResize = ({ path }) => path.endsWith("/resize");

test.concurrent("containers and a native sidecar shrink together, and one call grows them", async () => {
  const sidecar = { name: "sidecar", ...idle, restartPolicy: "Always", resources: BURSTABLE };
  const { relay, resize, has, instance } = await stage({ pod: { initContainers: [sidecar] } });
  expect(await resize({ kind: "standby", size: { memoryBytes: 32 * 2 ** 20 } })).toBeUndefined();
  const { resized } = instance();
  expect(resized.kind).toBe("standby");
  const half = requesting({ cpu: "5m", memory: "16Mi" });
  await has("standby", half, half);
  await becomes(instance, { reserved: { cpuCores: 0.01, memoryBytes: 32 * 2 ** 20 } });

  // Another size is worked out from the full one, and the standby goes on.
  await resize({ kind: "standby", size: { cpuCores: 0.04 } });
  await has("standby", requesting({ cpu: "20m" }), requesting({ cpu: "20m" }));
  expect(instance().resized).toEqual(resized);

  relay.calls.length = 0;
  expect(await resize(FULL)).toBeUndefined();
  expect(instance().resized).toBeUndefined();
  const calls = relay.calls.filter(({ watch, path }) => !watch && path.includes("/pods"));
  expect([isResize(calls[0]), calls.filter(isResize).length]).toEqual([true, 1]);
  expect(calls[0].body).not.toContain("resourceVersion");
  await has(undefined, BURSTABLE, BURSTABLE);
});

test.concurrent("however two replicas' writes interleave, a small pod is marked", async () => {
  const { namespace, relay, pod, resize, has } = await stage();
  const other = (await startPlatform(namespace, { knative: false })).open("Deployment", "app");
  const otherSees = (kind) => eventually(() => expect(other.state().instances[0].resized?.kind).toBe(kind));
  const once = (matches, action) => {
    relay.fault = async (call) => {
      if (!matches(call)) return;
      relay.fault = () => undefined;
      await action();
    };
  };

  // The other replica grows and unmarks the pod between this one's mark and its shrink.
  once(isResize, () => otherSees("standby").then(() => other.resize(pod.metadata.uid, FULL)));
  await expect(resize(STANDBY)).rejects.toMatchObject({ kind: "stale" });
  await has(undefined, BURSTABLE);

  // It shrinks the pod again between this one's grow and its unmark.
  await resize(STANDBY);
  once(
    ({ body }) => body.includes('"rouse.dev/resized":null'),
    () => other.resize(pod.metadata.uid, STANDBY),
  );
  await resize(FULL);
  await has(undefined, BURSTABLE);
});

test.concurrent.each([
  [404, "this cluster has no pods/resize"],
  [403, "the API server refuses"],
])("where pods/resize answers %i, the pod stands by whole", async (status, why) => {
  const { relay, resize, has } = await stage();
  relay.fault = (call) => (isResize(call) ? { status } : undefined);
  expect(await resize(STANDBY)).toEqual({ reason: "CannotResize", message: expect.stringContaining(why) });
  await has("standby", BURSTABLE);
  relay.calls.length = 0;
  expect(await resize(FULL)).toBeUndefined();
  await has(undefined, BURSTABLE);
  expect(relay.calls.filter(isResize)).toEqual([]);
});

test.concurrent("a LimitRange's minimum is named, and its default is boosted but not lowered", async () => {
  const defaults = { default: { cpu: "1" }, defaultRequest: { memory: "64Mi" } };
  const limits = [{ type: "Container", ...defaults, min: { cpu: "15m" } }];
  const range = { apiVersion: "v1", kind: "LimitRange", metadata: { name: "range" }, spec: { limits } };
  const { resize, has } = await stage({ resources: { requests: { cpu: "30m" } }, before: [range] });
  const sized = (request, limit) => ({ requests: { cpu: request, memory: "64Mi" }, limits: { cpu: limit } });
  expect((await resize(STANDBY)).message).toMatch(/^rouse.dev\/standby: .*minimum cpu usage per Container is 15m/);
  const { message } = await resize({ kind: "standby", size: { cpuCores: 0.015, memoryBytes: 2 ** 20 } });
  expect(message).toMatch(/^rouse.dev\/standby-memory: .* does not come from the pod's template$/);
  await has("standby", sized("15m", "1"));
  await resize({ kind: "boost", cpuCores: 2 });
  await has("boost", sized("30m", "2"));
  await resize(FULL);
  await has(undefined, sized("30m", "1"));
});

test.concurrent("without the right to read its template, the pod stands by whole", async () => {
  const { relay, resize, has } = await stage();
  relay.fault = ({ path }) => (path.includes("/replicasets/") ? { status: 403 } : undefined);
  expect(await resize(STANDBY)).toMatchObject({ reason: "CannotResize" });
  await has("standby", BURSTABLE);
  expect(await resize(FULL)).toBeUndefined();
  await has(undefined, BURSTABLE);
});

test.concurrent.each(["Deployment", "StatefulSet"])("a %s's pod is restored from its template", async (kind) => {
  const { namespace, pod, resize, has, instance } = await stage({ kind });
  for (const cpu of ["900m", "1m"]) {
    await resize(STANDBY);
    const edited = JSON.stringify({ spec: { containers: [{ name: "app", resources: { requests: { cpu } } }] } });
    const annotations = { "rouse.dev/resized": "v1 standby 1970-01-01T00:00:01Z", "rouse.dev/full-size": edited };
    await namespace.patch("Pod", pod.metadata.name, { metadata: { annotations } });
    await becomes(instance, { resized: { sinceMs: 1_000 } }, LIMIT_MS);
    await resize(FULL);
    await has(undefined, BURSTABLE);
  }
});

test.concurrent("a marker that is written on a pod with no owner gets it nothing", async () => {
  const { namespace, platform } = await stage();
  platform.restorer.start();
  const full = JSON.stringify({ spec: { containers: [{ name: "app", resources: { limits: { cpu: "2" } } }] } });
  const annotations = { "rouse.dev/resized": "v1 standby 2027-01-05T15:30:00Z", "rouse.dev/full-size": full };
  const { spec } = await workload("bare", { container: { ...idle, resources: BURSTABLE } });
  const body = {
    metadata: { name: "bare", annotations },
    spec: { ...spec.template.spec, terminationGracePeriodSeconds: 0 },
  };
  await untilSize(namespace, await namespace.create("Pod", body), undefined, BURSTABLE);
  expect(await untilEvent(namespace, "bare", "CannotGrow")).toContain("no template of the pod");
});

test.concurrent("a grow that a quota refuses is reported, and works once there is room", async () => {
  const { namespace, resize, has, instance } = await stage();
  await resize(STANDBY);
  await has("standby", SMALL);
  await namespace.kubectl("create", "quota", "cpu", "--hard=requests.cpu=20m");
  await eventually(async () => expect(await namespace.kubectl("get", "quota/cpu")).toContain("10m/20m"), LIMIT_MS);
  const problem = await resize(FULL);
  expect(problem).toEqual({ reason: "CannotGrow", message: expect.stringContaining("quota") });
  expect(instance()).toMatchObject({ resized: { kind: "standby" }, cannotGrow: problem });
  await namespace.kubectl("delete", "quota/cpu");
  await eventually(async () => expect(await resize(FULL)).toBeUndefined());
  await has(undefined, BURSTABLE);
  expect(instance().cannotGrow).toBeUndefined();
});

test.concurrent("a StatefulSet's old pod gets its own template's size back, not the new one's", async () => {
  const { namespace, resize, has } = await stage({ kind: "StatefulSet" });
  await namespace.patch("StatefulSet", "app", { spec: { updateStrategy: { type: "OnDelete", rollingUpdate: null } } });
  await namespace.kubectl("set", "resources", "statefulset/app", "--requests=cpu=70m");
  await resize(STANDBY);
  await has("standby", SMALL);
  await resize(FULL);
  await has(undefined, BURSTABLE);
});

test.concurrent("a pod whose marker is spoilt is restored, and one whose marker is removed gets it back", async () => {
  const { namespace, platform, pod, resize, has, instance } = await stage();
  const annotate = (value) => {
    const annotations = { "rouse.dev/resized": value, "rouse.dev/full-size": value };
    return namespace.patch("Pod", pod.metadata.name, { metadata: { annotations } });
  };
  platform.restorer.start();
  await resize(STANDBY);
  await annotate("junk");
  await has(undefined, BURSTABLE);

  await resize(STANDBY);
  await annotate(null);
  await has("standby", SMALL);
  // A scale loop asks for the full size whenever it sees a marker. This test asks once, so the cache must show it.
  await becomes(instance, { resized: { kind: "standby" } });
  await resize(FULL);
  await has(undefined, BURSTABLE);
});

test.concurrent("a pod is restored when it loses its owner, and one that a person resized is left alone", async () => {
  const { namespace, platform, pod, resize, has } = await stage();
  platform.restorer.start();
  await resize(STANDBY);
  await namespace.patch("Pod", pod.metadata.name, { metadata: { labels: { app: "taken-out" } } });
  const next = await onlyPod(namespace, "app=app");
  const patch = JSON.stringify({ spec: { containers: [{ name: "app", resources: SMALL }] } });
  await namespace.kubectl("patch", "pod", next.metadata.name, "--subresource=resize", "--patch", patch);
  await has(undefined, BURSTABLE);
  platform.restorer.leave(() => true);
  await platform.restorer.finish();
  await untilSize(namespace, next, undefined, SMALL);
});

test.concurrent("a CPU limit is given back before the pod is stopped", async () => {
  const { namespace, relay, opened, pod, resize, has } = await stage({ resources: guaranteed("50m") });
  await resize(STANDBY);
  await has("standby", guaranteed("10m"));
  await eventually(() => expect(opened.state().instances[0].reserved.cpuCores).toBe(0.01));
  let last;
  relay.fault = async ({ path }) => {
    if (path.endsWith("/scale")) last = await namespace.get("Pod", pod.metadata.name);
  };
  await eventually(() => opened.scale(0, [pod.metadata.uid]));
  expect([markOf(last), last.spec.containers[0].resources]).toEqual(["standby", guaranteed("50m")]);
});
