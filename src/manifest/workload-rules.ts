// What `rouse check` says of an existing workload, beyond its values. On a cluster, the workload's planner says it.
import type { Field } from "./findings.ts";
import { ignoredWorkloadSettings, WHY_NO_INITIAL_SCALE, type WorkloadManifest } from "./ignored-settings.ts";
import { ANNOTATIONS } from "./names.ts";
import { checkUnknown, NOT_ON_TEMPLATE } from "./placement.ts";
import { isOptedIn } from "./settings.ts";
import { deletesVolumesWhenScaled, WHEN_SCALED } from "./volume-retention.ts";

/** Warns of settings that will not be carried out. The workload must have passed `workloadSettings` with no error. */
export function checkWorkload(workload: WorkloadManifest, field: Field): void {
  for (const { under, name, why, alsoInSettings } of ignoredWorkloadSettings(workload)) {
    if (alsoInSettings) continue;
    const at = (why === "on-template" ? field.at("spec", "template") : field).at("metadata", under, name);
    if (why === "not-opted-in") at.warn(`has no effect without the annotation ${ANNOTATIONS.scale}: "true"`);
    else if (why === "initial-scale") at.warn(`has no effect: ${WHY_NO_INITIAL_SCALE}`);
    else if (under === "labels") at.warn(NOT_ON_TEMPLATE);
    else checkUnknown(name, at);
  }
  if (isOptedIn(workload) && deletesVolumesWhenScaled(workload)) {
    const at = field.at("spec", ...WHEN_SCALED.split("."));
    at.warn("keeps it from being scaled, because scaling down would delete its volumes; write Retain");
  }
}
