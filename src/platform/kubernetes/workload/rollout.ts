import type { Instance } from "../../../model/instance.ts";
import type { WorkloadState } from "../../../model/platform.ts";
import type { WorkloadRef } from "../../../model/revision.ts";

export interface RolloutFields {
  spec?: { replicas?: number; paused?: boolean };
  status?: { replicas?: number; updatedReplicas?: number; updateRevision?: string };
}

/**
 * How far a workload's rollout has come, from its pods that are not terminating. A Deployment does not say which
 * template is its newest, so each template must have a ready pod before the old ones may all go.
 */
export function rolloutOf(
  kind: WorkloadRef["kind"],
  { spec, status }: RolloutFields,
  staying: readonly Instance[],
): Pick<WorkloadState, "rollingOut" | "onlyOldServe"> {
  const templates = new Set(staying.map(({ template }) => template));
  const proven = new Set(staying.filter(({ ownerReady }) => ownerReady).map(({ template }) => template));
  const mixed = templates.size > 1;
  const updated = status?.updatedReplicas ?? 0;
  const outdated = !spec?.paused && updated < (status?.replicas ?? 0);
  // The new pod may be refused, or just evicted, which the status learns later than we do.
  const newestAbsent =
    kind === "Deployment"
      ? outdated && (updated === 0 || !mixed)
      : staying.length < (spec?.replicas ?? 0) && !templates.has(status?.updateRevision ?? "");
  return {
    // A StatefulSet loses its highest ordinals whatever their template.
    rollingOut: kind === "Deployment" && (mixed || outdated),
    onlyOldServe: proven.size > 0 && (newestAbsent || proven.size < templates.size),
  };
}
