import type { Condition, Problem } from "../../../model/condition.ts";
import type { WorkloadState } from "../../../model/platform.ts";
import type { Instance } from "../../../model/workload/instance.ts";
import type { WorkloadRef } from "../../../model/workload/revision.ts";
import { positionOf } from "./removal-order.ts";

export interface RolloutFields {
  spec?: { replicas?: number; paused?: boolean; ordinals?: { start?: number } };
  status?: { replicas?: number; updatedReplicas?: number; updateRevision?: string };
}

type Rollout = Pick<WorkloadState, "rollingOut" | "onlyOldServe">;

/** How far a workload's rollout has come, from its pods that are not terminating. */
export function rolloutOf(kind: WorkloadRef["kind"], fields: RolloutFields, staying: readonly Instance[]): Rollout {
  return kind === "Deployment" ? deploymentRollout(fields, staying) : statefulSetRollout(fields, staying);
}

/** Why a Deployment or ReplicaSet cannot make its pods, such as a quota. */
export function creationProblem(conditions: readonly Condition[] | undefined): Problem | undefined {
  const failure = conditions?.find(({ type, status }) => type === "ReplicaFailure" && status === "True");
  return failure && { reason: failure.reason ?? "FailedCreate", message: failure.message ?? "" };
}

/**
 * A Deployment does not say which template is its newest, so the new one is known to work only if all have a ready pod.
 */
function deploymentRollout({ spec, status }: RolloutFields, staying: readonly Instance[]): Rollout {
  const templates = new Set(staying.map(({ template }) => template));
  const readyTemplates = new Set(staying.filter(({ ownerReady }) => ownerReady).map(({ template }) => template));
  const mixed = templates.size > 1;
  const updated = status?.updatedReplicas ?? 0;
  const outdated = !spec?.paused && updated < (status?.replicas ?? 0);
  // The newest template may have no pod: its creation was refused, or it was just evicted and the status lags behind.
  const newestAbsent = outdated && (updated === 0 || !mixed);
  return {
    rollingOut: mixed || outdated,
    onlyOldServe: readyTemplates.size > 0 && (newestAbsent || readyTemplates.size < templates.size),
  };
}

function statefulSetRollout({ spec, status }: RolloutFields, staying: readonly Instance[]): Rollout {
  const isNew = ({ template }: Instance): boolean => template === status?.updateRevision;
  const ready = staying.filter(({ ownerReady }) => ownerReady);
  const replacing = staying.some(isNew) || staying.length < (spec?.replicas ?? 0);
  const positions = staying
    .map((pod) => positionOf(pod, spec?.ordinals))
    .filter((at) => at >= 0 && at < (spec?.replicas ?? 0));
  // A StatefulSet removes its highest ordinals whatever their template, so it can be scaled down during a rollout.
  // The exception is while a lower ordinal is missing, when counting the pods would pick the wrong ones to drain.
  const hasGap = positions.some((at) => at >= positions.length);
  return { rollingOut: hasGap, onlyOldServe: replacing && ready.length > 0 && !ready.some(isNew) };
}
