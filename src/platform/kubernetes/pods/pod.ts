import type { Problem } from "../../../model/condition.ts";
import type { Labels, ObjectMeta } from "../../../model/object.ts";
import type { Instance } from "../../../model/workload/instance.ts";
import type { Container, PodSpec } from "../../../model/workload/pod.ts";
import { longRunning, podReadiness, servingContainer } from "../../../model/workload/pod-readiness.ts";
import type { RevisionPort, WorkloadRef } from "../../../model/workload/revision.ts";
import type { Versioned } from "../api/object-cache.ts";
import { allRunning, type ContainerStatus, containerStatuses, type RawPod } from "./raw-pod.ts";
import { isMarked } from "./resize-marker.ts";
import { observeResize, type ResizeState } from "./resize-state.ts";

export const DELETION_COST = "controller.kubernetes.io/pod-deletion-cost";

/** A ReplicaSet's name includes at most this many characters of its Deployment's name. */
const OWNER_NAME_LENGTH = 242;
/** These reasons do not mean that a container is blocked: it is starting, or its crash is reported separately. */
const ORDINARY_WAITS = ["ContainerCreating", "PodInitializing", "CrashLoopBackOff"];

/** A container's exit that nobody asked for. */
export interface Exit {
  id: string;
  container: string;
  reason: string;
  exitCode: number;
  startedAtMs: number;
  atMs: number;
  /** The container's termination message, or the runtime's. */
  output: string | undefined;
  /** The kubelet has moved on to the container's next run, so the log must be asked for with `previous`. */
  previous: boolean;
}

/** The fields of a pod that are cached. */
export interface Pod extends Versioned {
  /** The `ownerKey` of its Deployment or StatefulSet. It is "" for a pod that lost its owner while it was resized. */
  owner: string;
  labels: Labels;
  spec: PodSpec;
  phase: string;
  createdAtMs: number;
  deletionCost: number;
  exit: Exit | undefined;
  /** A container has been restarted, and the kubelet no longer knows how its last run ended. */
  exitLost: boolean;
  /** Present from before Rouse changes the pod's size until after it has changed it back. */
  resize: ResizeState | undefined;
  /** The fields of its `Instance` that follow from the pod alone. */
  facts: Omit<Instance, "ports" | "needsOwnerReady" | "readinessProbe" | "lastCrash">;
}

export function ownerKey({ kind, namespace, name }: WorkloadRef): string {
  return `${kind}/${namespace}/${name.slice(0, OWNER_NAME_LENGTH)}`;
}

/** Reduces a pod for the cache. Returns nothing if it has finished for good, or is of no concern to any workload. */
export function keepPod(raw: RawPod): Pod | undefined {
  const { metadata, spec, status = {} } = raw;
  const { name, namespace, uid = "", resourceVersion, labels = {} } = metadata;
  const owner = ownerOf(metadata) ?? (isMarked(raw) ? "" : undefined);
  if (owner === undefined || status.phase === "Succeeded" || status.phase === "Failed") return undefined;

  const statuses = containerStatuses(raw);
  const longRunningNames = new Set(longRunning(spec).map((container) => container.name));
  const longRunningStatuses = statuses.filter((container) => longRunningNames.has(container.name));
  const scheduled = status.conditions?.find(({ type }) => type === "PodScheduled");
  const unscheduled = scheduled?.status === "False" && !spec.nodeName;
  const { resize, ...resizeFacts } = observeResize(raw, statuses);
  return {
    metadata: { name, namespace, uid, resourceVersion },
    owner,
    labels,
    spec: {
      containers: spec.containers.map(keepContainer),
      initContainers: spec.initContainers?.map(keepContainer),
      readinessGates: spec.readinessGates,
    },
    phase: status.phase ?? "Pending",
    createdAtMs: Date.parse(metadata.creationTimestamp ?? ""),
    deletionCost: Number(metadata.annotations?.[DELETION_COST]) || 0,
    exit: latestExit(raw, statuses, longRunningNames),
    exitLost: longRunningStatuses.some(({ restartCount, lastState }) => restartCount > 0 && !lastState?.terminated),
    resize,
    facts: {
      ...resizeFacts,
      id: uid,
      name,
      incarnation: longRunningStatuses.map(({ containerID }) => containerID ?? "").join(),
      template: labels["pod-template-hash"] ?? labels["controller-revision-hash"] ?? "",
      host: status.podIP,
      ipv4Host: status.podIPs?.find(({ ip }) => ip !== status.podIP && !ip?.includes(":"))?.ip,
      running: allRunning(raw),
      terminating: metadata.deletionTimestamp !== undefined,
      ownerReady: status.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false,
      restarts: statuses.reduce((sum, { restartCount }) => sum + restartCount, 0),
      blocked: unscheduled ? schedulingProblem(scheduled) : waitingProblem(statuses),
      scheduledAtMs: spec.nodeName ? Date.parse(scheduled?.lastTransitionTime ?? "") || undefined : undefined,
      imageDigests: imageDigests(spec, statuses),
    },
  };
}

export function instanceOf({ facts, spec }: Pod, revisionPorts: readonly RevisionPort[]): Instance {
  const ports: Record<string, number> = {};
  for (const { name, target } of revisionPorts) {
    const number = portNumber(longRunning(spec), target);
    if (number !== undefined) ports[name] = number;
  }
  const serving = servingContainer(spec, revisionPorts[0]?.target);
  return { ...facts, ports, ...podReadiness(spec, serving, (port) => portNumber(serving ? [serving] : [], port)) };
}

function portNumber(containers: Container[], port: number | string | undefined): number | undefined {
  if (typeof port !== "string") return port;
  return containers.flatMap(({ ports }) => ports ?? []).find(({ name }) => name === port)?.containerPort;
}

/** A Deployment names its ReplicaSets after itself and the template's hash, so ReplicaSets need not be watched. */
function ownerOf({ namespace = "", labels, ownerReferences }: ObjectMeta): string | undefined {
  const owner = ownerReferences?.find(({ controller, apiVersion }) => controller && apiVersion === "apps/v1");
  if (owner?.kind === "StatefulSet") return ownerKey({ kind: "StatefulSet", namespace, name: owner.name });
  const suffix = `-${labels?.["pod-template-hash"]}`;
  if (owner?.kind !== "ReplicaSet" || !owner.name.endsWith(suffix)) return undefined;
  return ownerKey({ kind: "Deployment", namespace, name: owner.name.slice(0, -suffix.length) });
}

function keepContainer({ name, ports, restartPolicy, readinessProbe, startupProbe }: Container): Container {
  return { name, ports, restartPolicy, readinessProbe, startupProbe: startupProbe && {} };
}

function latestExit(
  { metadata }: RawPod,
  statuses: ContainerStatus[],
  longRunningNames: Set<string | undefined>,
): Exit | undefined {
  let latest: Exit | undefined;
  for (const { name, state, lastState } of statuses) {
    const end = state?.terminated ?? lastState?.terminated;
    if (!end || (end.exitCode === 0 && !longRunningNames.has(name))) continue;
    const atMs = Date.parse(end.finishedAt ?? "") || 0;
    if (latest && latest.atMs >= atMs) continue;
    latest = {
      id: end.containerID ?? `${name}@${atMs}`,
      container: name,
      reason: end.reason === "OOMKilled" ? end.reason : `ExitCode${end.exitCode}`,
      exitCode: end.exitCode,
      startedAtMs: Date.parse(end.startedAt ?? "") || atMs,
      atMs,
      output: end.message,
      previous: !state?.terminated,
    };
  }
  // An exit that came after the pod was deleted is not a crash.
  return metadata.deletionTimestamp && !(latest && latest.atMs < deletedAtMs(metadata)) ? undefined : latest;
}

function deletedAtMs({ deletionTimestamp = "", deletionGracePeriodSeconds = 0 }: RawPod["metadata"]): number {
  // `deletionTimestamp` is the end of the grace period. Once the kubelet has stopped the pod it sets that period to 0,
  // and the time of the deletion can no longer be worked out.
  return deletionGracePeriodSeconds > 0 ? Date.parse(deletionTimestamp) - deletionGracePeriodSeconds * 1_000 : 0;
}

function schedulingProblem({ reason, message = "" }: Partial<Problem>): Problem {
  return { reason: reason === "SchedulingGated" ? reason : "Unschedulable", message };
}

function waitingProblem(statuses: ContainerStatus[]): Problem | undefined {
  for (const { name, state } of statuses) {
    const { reason, message = `container ${name} cannot start` } = state?.waiting ?? {};
    if (reason && !ORDINARY_WAITS.includes(reason)) return { reason, message };
  }
  return undefined;
}

/**
 * For an image that was pulled by tag, CRI-O reports any one of its digests, which may be that of this node's
 * architecture alone. Such a container gets "".
 */
function imageDigests(spec: PodSpec, statuses: ContainerStatus[]): Record<string, string> | undefined {
  const containers = [...spec.containers, ...(spec.initContainers ?? [])];
  const known = statuses.flatMap(({ name, imageID, containerID }) => {
    if (!imageID || !containerID) return [];
    const image = containers.find((container) => container.name === name)?.image;
    if (image?.includes("@")) return [[name, image]];
    return [[name, containerID?.startsWith("cri-o://") ? "" : imageID.replace(/^[a-z-]+:\/\//, "")]];
  });
  return known.length > 0 ? Object.fromEntries(known) : undefined;
}
