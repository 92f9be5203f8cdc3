import { PROBE_FIELDS, revisionSpecWithDefaults, servingIndex, servingPort } from "../../manifest/defaults.ts";
import { LABELS } from "../../manifest/names.ts";
import type { PlanSettings } from "../../model/plan.ts";
import type { Container, PodSpec } from "../../model/workload/pod.ts";
import { type Revision, USER_PORT } from "../knative-objects/objects.ts";
import { pullableDigest } from "./image-digest.ts";

/** Time for every gateway replica to learn of an eviction before the workload gets SIGTERM. */
const PRE_STOP_SECONDS = 3;

/** The pod that runs a revision. */
export function podSpecOf(revision: Revision, { capabilities }: PlanSettings): PodSpec {
  const { runsImages } = capabilities;
  const {
    containerConcurrency,
    timeoutSeconds = 0,
    responseStartTimeoutSeconds,
    idleTimeoutSeconds,
    ...pod
  } = revisionSpecWithDefaults(revision.spec);
  const { port } = servingPort(revision.spec);
  const serving = servingIndex(pod.containers);
  const { name, uid, labels = {} } = revision.metadata;
  for (const [position, container] of pod.containers.entries()) {
    if (position === serving) container.ports = [{ name: USER_PORT, containerPort: port }];
    container.env = [
      ...(container.env ?? []),
      // A local process is given a free port when it starts.
      ...(position === serving && runsImages ? [{ name: "PORT", value: String(port) }] : []),
      { name: "K_REVISION", value: name },
      { name: "K_CONFIGURATION", value: labels[LABELS.configuration] ?? "" },
      { name: "K_SERVICE", value: labels[LABELS.service] ?? "" },
    ];
    if (runsImages) container.lifecycle = { preStop: { sleep: { seconds: PRE_STOP_SECONDS } } };
  }
  const digests = [...(revision.status?.containerStatuses ?? []), ...(revision.status?.initContainerStatuses ?? [])];
  for (const container of [...pod.containers, ...(pod.initContainers ?? [])]) {
    completeProbes(container, port);
    if (!runsImages) continue;
    container.terminationMessagePolicy ??= "FallbackToLogsOnError";
    const stored = digests.find((digest) => digest.name === container.name)?.imageDigest;
    container.image = pullableDigest(container, stored) ?? container.image;
  }
  if (!runsImages) return pod as PodSpec;
  return {
    affinity: spreadOverNodes(uid),
    ...(pod as PodSpec),
    terminationGracePeriodSeconds: Math.max(timeoutSeconds, PRE_STOP_SECONDS + 1),
  };
}

export function servingContainerName({ containers }: PodSpec): string | undefined {
  return containers.find(({ ports }) => ports?.[0]?.name === USER_PORT)?.name;
}

/** Gives each probe the port that the kubelet needs, and a readiness probe a default period of 1 s and not 10 s. */
function completeProbes(container: Container, port: number): void {
  for (const field of PROBE_FIELDS) {
    const { httpGet, tcpSocket, grpc } = container[field] ?? {};
    const action = httpGet ?? tcpSocket ?? grpc;
    if (action) action.port ??= port;
  }
  const { readinessProbe } = container;
  if (!readinessProbe) return;
  readinessProbe.periodSeconds ??= 1;
  // Knative ignores a probe's host, so manifests often say 127.0.0.1. To the kubelet that address would be the node.
  delete readinessProbe.httpGet?.host;
  delete readinessProbe.tcpSocket?.host;
}

function spreadOverNodes(revisionUid: string | undefined): object {
  const podAffinityTerm = {
    topologyKey: "kubernetes.io/hostname",
    labelSelector: { matchLabels: { [LABELS.revisionUid]: revisionUid } },
  };
  return { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm }] } };
}
