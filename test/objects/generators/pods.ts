// Pods and their Events. The API server leaves out empty fields of its own kinds, and writes a missing time as null.
import { LOOPBACK } from "../backends.ts";
import { INHERITED_KEYS, INT32_MAX } from "./choices.ts";

const CONTAINER_NAMES = ["app", "constructor", "c".repeat(63)];
export const PORT_NAMES = ["http", "h2c", "constructor"];

/** `port` gives the port of a probe, by number unless `named`. */
export function probe(random, port) {
  const host = random.rarely(LOOPBACK);
  const header = () => ({
    name: random.pick(["Host", "constructor", "Content-Length"]),
    value: random.pick(["", random.oddText()]),
  });
  const httpGet = {
    host,
    port: port(true),
    path: random.usually("/", "//", "?", random.oddText()),
    scheme: random.usually("HTTP", "HTTPS"),
    httpHeaders: random.maybe(random.some(3, header)),
  };
  return {
    ...random.pick([
      { httpGet },
      { tcpSocket: { host, port: port(true) } },
      { grpc: { port: port(false), service: random.usually("", random.oddText()) } },
      { exec: { command: ["true"] } },
    ]),
    initialDelaySeconds: random.rarely(random.count()),
    periodSeconds: random.count(),
    timeoutSeconds: random.count(),
    failureThreshold: random.count(),
    successThreshold: 1,
  };
}

export function podSpec(random) {
  const port = (named) => (named && random.oneIn(3) ? random.pick(PORT_NAMES) : random.heldPort());
  const container = (name, index) => ({
    name,
    image: "app",
    ports: random.mostly(
      (index === 0 ? PORT_NAMES : [undefined]).map((name) => ({
        name,
        containerPort: random.heldPort(),
        protocol: random.usually("TCP", "UDP"),
      })),
    ),
    readinessProbe: random.maybe(probe(random, port)),
    startupProbe: random.rarely(probe(random, port)),
    livenessProbe: random.rarely(probe(random, port)),
  });
  const init = random.pick([
    { name: "init", image: "app" },
    { ...container("init", 1), restartPolicy: "Always" },
  ]);
  return {
    containers: random.distinct(CONTAINER_NAMES).map(container),
    initContainers: random.rarely([init]),
    readinessGates: random.rarely([{ conditionType: "constructor" }]),
    terminationGracePeriodSeconds: random.usually(30, 0, INT32_MAX),
  };
}

function terminated(random) {
  return {
    exitCode: random.pick([0, 1, 137, 143, -1, INT32_MAX]),
    reason: random.maybe(random.pick(["Error", "OOMKilled", random.oddText()])),
    message: random.maybe(random.oddText()),
    startedAt: null,
    finishedAt: random.usually(random.time(), null),
    containerID: random.maybe(`containerd://${random.below(3)}`),
  };
}

function containerStatus(random, name, healthy) {
  const reasons = ["ContainerCreating", "CrashLoopBackOff", "ErrImagePull", "ImagePullBackOff", random.oddText()];
  const running = { running: { startedAt: random.usually(random.time(), null) } };
  const waiting = { waiting: { reason: random.mostly(random.pick(reasons)), message: random.maybe(random.oddText()) } };
  const digest = `sha256:${"0".repeat(64)}`;
  return {
    name,
    ready: healthy,
    image: "app",
    imageID: random.pick(["", digest, `docker-pullable://app@${digest}`, random.oddText()]),
    containerID: random.mostly(`${random.usually("containerd://", "cri-o://", "")}${random.below(2)}`),
    restartCount: random.usually(0, 1, INT32_MAX),
    state: healthy || random.oneIn(2) ? running : random.pick([waiting, { terminated: terminated(random) }, {}]),
    lastState: random.oneIn(3) ? { terminated: terminated(random) } : {},
  };
}

function podStatus(random, { containers, initContainers }) {
  const healthy = random.oneIn(2);
  const unlessMissing = (value) => (healthy ? value : random.mostly(value));
  const statuses = (list) => unlessMissing(list?.map(({ name }) => containerStatus(random, name, healthy)));
  const condition = (type, status) => ({
    type,
    status,
    reason: random.maybe(random.pick(["Unschedulable", "SchedulingGated", random.oddText()])),
    message: random.maybe(random.oddText()),
    lastProbeTime: null,
    lastTransitionTime: random.usually(random.time(), null),
  });
  return {
    phase: healthy ? "Running" : random.usually("Running", "Pending", "Succeeded", "Failed", "Unknown", undefined),
    podIP: unlessMissing(LOOPBACK),
    conditions: unlessMissing([
      condition("PodScheduled", random.usually("True", "False")),
      condition("Ready", healthy ? "True" : random.usually("False", "Unknown", "")),
    ]),
    containerStatuses: statuses(containers),
    initContainerStatuses: statuses(initContainers),
  };
}

/** A pod of a Deployment or StatefulSet, which may be one that Rouse made. */
export function podOf(random, { kind, metadata: { namespace, name }, spec: { template } }) {
  const hash = random.usually("abc", "constructor");
  const owner = kind === "Deployment" ? { kind: "ReplicaSet", name: `${name.slice(0, 242)}-${hash}` } : { kind, name };
  const cost = random.rarely(random.pick(["-2147483648", "0", String(INT32_MAX)]));
  const metadata = random.metadata({
    namespace,
    name: `${name.slice(0, 63)}-${random.usually(random.below(2), "x", "9".repeat(30))}`,
    labels: { ...template.metadata.labels, "pod-template-hash": hash, "controller-revision-hash": random.mostly(hash) },
    annotations: cost && { "controller.kubernetes.io/pod-deletion-cost": cost },
    ownerReferences: random.ownedBy({ apiVersion: "apps/v1", kind: owner.kind, metadata: { ...owner, uid: "owner" } }),
  });
  const spec = { ...template.spec, nodeName: random.mostly("node") };
  return { metadata, spec, status: random.oneIn(12) ? {} : podStatus(random, spec) };
}

export function eventOf(random, { metadata: { namespace, name, uid } }) {
  const messages = ["Liveness probe failed: ", "Startup probe errored", 'secret "a" not found', random.oddText()];
  return {
    metadata: { namespace, name: `${name}.${random.below(3)}` },
    involvedObject: {
      kind: "Pod",
      namespace,
      name,
      uid,
      fieldPath: random.maybe(random.usually("spec.containers{app}", "{")),
    },
    type: random.usually("Warning", "Normal", undefined),
    reason: random.usually("Unhealthy", "FailedMount", "Killing", "Failed", undefined, ...INHERITED_KEYS),
    message: random.maybe(random.pick(messages)),
    count: random.maybe(random.count()),
    source: {},
    eventTime: null,
    firstTimestamp: null,
    lastTimestamp: random.usually(random.time(), null),
  };
}
