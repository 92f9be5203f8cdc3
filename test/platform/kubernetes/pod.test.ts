import { expect, test } from "bun:test";
import { instanceOf, keepPod } from "../../../src/platform/kubernetes/pods/pod.ts";

const HTTP = { httpGet: { path: "/", port: "http" } };
const owned = (kind, name) => [{ apiVersion: "apps/v1", kind, name, controller: true }];

function pod({ metadata, container, spec, status } = {}) {
  return keepPod({
    metadata: {
      name: "web-abc-x",
      namespace: "default",
      labels: { "pod-template-hash": "abc" },
      ownerReferences: owned("ReplicaSet", "web-abc"),
      ...metadata,
    },
    spec: { containers: [{ name: "app", ports: [{ name: "http", containerPort: 81 }], ...container }], ...spec },
    status,
  });
}

const instance = (options) => instanceOf(pod(options), [{ name: "web", target: "http" }]);

test.each([
  ["a Deployment's pod", {}, "Deployment/default/web"],
  ["a terminating pod", { metadata: { deletionTimestamp: "2026-01-01T00:00:00Z" } }, "Deployment/default/web"],
  ["a StatefulSet's pod", { metadata: { ownerReferences: owned("StatefulSet", "db") } }, "StatefulSet/default/db"],
  ["a bare ReplicaSet's pod", { metadata: { ownerReferences: owned("ReplicaSet", "web") } }, undefined],
  ["an evicted pod", { status: { phase: "Failed" } }, undefined],
])("the owner of %s", (_, options, owner) => expect(pod(options)?.owner).toBe(owner));

test.each([
  ["no probe", {}, false],
  ["an HTTP probe", { container: { readinessProbe: HTTP } }, false],
  ["a liveness probe", { container: { livenessProbe: { exec: {} } } }, false],
  ["an exec probe", { container: { readinessProbe: { exec: {} } } }, true],
  ["a startup probe", { container: { startupProbe: HTTP } }, true],
  ["an initial delay", { container: { readinessProbe: { ...HTTP, initialDelaySeconds: 1 } } }, true],
  ["a success threshold", { container: { readinessProbe: { ...HTTP, successThreshold: 2 } } }, true],
  ["a readiness gate", { spec: { readinessGates: [{ conditionType: "a" }] } }, true],
  ["a sidecar's probe", { spec: { initContainers: [{ restartPolicy: "Always", readinessProbe: HTTP }] } }, true],
])("waiting for the Ready condition with %s", (_, options, needed) => {
  expect(instance(options).needsOwnerReady).toBe(needed);
});

test("a probe's port is resolved, and one that names another host is left to the kubelet", () => {
  expect(instance({ container: { readinessProbe: HTTP } }).readinessProbe.httpGet).toEqual({ path: "/", port: 81 });
  const elsewhere = instance({ container: { readinessProbe: { tcpSocket: { port: 81, host: "other.test" } } } });
  expect([elsewhere.readinessProbe, elsewhere.needsOwnerReady]).toEqual([undefined, true]);
});

test.each([
  ["before", "2026-01-01T00:00:09Z", "ExitCode1"],
  ["after", "2026-01-01T00:00:11Z", undefined],
])("an exit %s the pod's deletion", (_, finishedAt, reason) => {
  const metadata = { deletionTimestamp: "2026-01-01T00:00:40Z", deletionGracePeriodSeconds: 30 };
  const status = { containerStatuses: [{ name: "app", state: { terminated: { exitCode: 1, finishedAt } } }] };
  expect(pod({ metadata, status }).exit?.reason).toBe(reason);
});

test.each([
  ["a first run", "containerStatuses", { name: "app", restartCount: 0 }, false],
  ["a restart with its last state", "containerStatuses", { name: "app", lastState: { terminated: {} } }, false],
  ["a restart without its last state", "containerStatuses", { name: "app" }, true],
  ["an init container that was tried again", "initContainerStatuses", { name: "migrate" }, false],
])("whether an exit is lost after %s", (_, list, container, lost) => {
  const status = { [list]: [{ restartCount: 1, state: { running: {} }, lastState: {}, ...container }] };
  expect(pod({ spec: { initContainers: [{ name: "migrate" }] }, status }).exitLost).toBe(lost);
});
