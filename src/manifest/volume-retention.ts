import type { ApiObject } from "../model/object.ts";

export const WHEN_SCALED = "persistentVolumeClaimRetentionPolicy.whenScaled";

/** Whether Kubernetes deletes the volume claims of each pod that a scale-down removes from this workload. */
export function deletesVolumesWhenScaled({ spec }: ApiObject): boolean {
  const fields = spec as { persistentVolumeClaimRetentionPolicy?: { whenScaled?: string } } | undefined;
  return fields?.persistentVolumeClaimRetentionPolicy?.whenScaled === "Delete";
}
