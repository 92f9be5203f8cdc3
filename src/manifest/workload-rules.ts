// What `rouse check` says of an existing workload, beyond its values. On a cluster, the workload's planner says it.
import type { ApiObject } from "../model/object.ts";
import type { PodTemplate } from "../model/pod.ts";
import type { Field } from "./findings.ts";
import { ANNOTATIONS, legacySpelling } from "./names.ts";
import { checkUnknownSettings, workloadSettingNames } from "./placement.ts";
import { isOptedIn } from "./settings.ts";
import { deletesVolumesWhenScaled, WHEN_SCALED } from "./volume-retention.ts";

export type WorkloadManifest = ApiObject<{ template?: PodTemplate }>;

/** The one setting that an existing workload accepts and that does nothing there. */
export const INITIAL_SCALE = {
  spellings: [ANNOTATIONS.initialScale, legacySpelling(ANNOTATIONS.initialScale)],
  whyIgnored: "it is for a new Knative revision; use min-scale or activation-scale",
};

/** Warns of settings that will not be carried out. The workload must be valid. */
export function checkWorkload(workload: WorkloadManifest, field: Field): void {
  const optedIn = isOptedIn(workload);
  for (const name of workloadSettingNames(workload.metadata.annotations)) {
    const at = field.at("metadata", "annotations", name);
    if (!optedIn) at.warn(`has no effect without the annotation ${ANNOTATIONS.scale}: "true"`);
    else if (INITIAL_SCALE.spellings.includes(name)) at.warn(`has no effect: ${INITIAL_SCALE.whyIgnored}`);
  }
  const onTemplate = field.at("spec", "template", "metadata", "annotations");
  checkUnknownSettings(workload.spec?.template?.metadata?.annotations, onTemplate);
  if (optedIn && deletesVolumesWhenScaled(workload)) {
    const at = field.at("spec", ...WHEN_SCALED.split("."));
    at.warn("keeps it from being scaled, because scaling down would delete its volumes; write Retain");
  }
}
