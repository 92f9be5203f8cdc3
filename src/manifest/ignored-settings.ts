// Which settings of an existing workload have no effect. `rouse check` and the workload's planner both report this list.
import type { ApiObject, ObjectMeta } from "../model/object.ts";
import type { PodTemplate } from "../model/workload/pod.ts";
import { ANNOTATIONS, hasSettingPrefix, legacySpelling } from "./names.ts";
import { isKnownSetting, isWorkloadSetting, namesBesideGuards } from "./placement.ts";

export type WorkloadManifest = ApiObject<{ template?: Partial<PodTemplate> }>;

/** An annotation or a label that was meant as a setting. */
export interface WrittenSetting {
  under: "annotations" | "labels";
  name: string;
}

export interface IgnoredSetting extends WrittenSetting {
  why: "not-opted-in" | "initial-scale" | "on-template";
  /** `workloadSettings` warns of this one too, so a caller that shows those warnings leaves it out. */
  alsoInSettings: boolean;
}

export const WHY_NO_INITIAL_SCALE = "it is for a new Knative revision; use min-scale or activation-scale";

const INITIAL_SCALE_SPELLINGS = [ANNOTATIONS.initialScale, legacySpelling(ANNOTATIONS.initialScale)];

/** The annotations that are meant as settings, even misspelt, and the labels that have a setting's name. */
export function writtenSettings(metadata: Pick<ObjectMeta, "annotations" | "labels"> = {}): WrittenSetting[] {
  const annotations = namesBesideGuards(metadata.annotations);
  const labels = namesBesideGuards(metadata.labels);
  return [
    ...annotations
      .filter((name) => hasSettingPrefix(name) || isKnownSetting(name))
      .map((name): WrittenSetting => ({ under: "annotations", name })),
    ...labels.filter(isKnownSetting).map((name): WrittenSetting => ({ under: "labels", name })),
  ];
}

/** A mistyped `rouse.dev/scale` counts as an attempt, so that the user is told of the typo and not to add it. */
export function triesToOptIn({ metadata }: ApiObject): boolean {
  return (metadata.annotations?.[ANNOTATIONS.scale] ?? "false") !== "false";
}

export function ignoredWorkloadSettings(workload: WorkloadManifest): IgnoredSetting[] {
  const ignored: IgnoredSetting[] = [];
  for (const { under, name } of writtenSettings(workload.metadata)) {
    const wellPlaced = under === "annotations" && isWorkloadSetting(name);
    if (wellPlaced && name === ANNOTATIONS.scale) continue;
    if (!triesToOptIn(workload)) ignored.push({ under, name, why: "not-opted-in", alsoInSettings: !wellPlaced });
    else if (wellPlaced && INITIAL_SCALE_SPELLINGS.includes(name))
      ignored.push({ under, name, why: "initial-scale", alsoInSettings: false });
  }
  for (const { under, name } of writtenSettings(workload.spec?.template?.metadata)) {
    ignored.push({ under, name, why: "on-template", alsoInSettings: under === "annotations" && isKnownSetting(name) });
  }
  return ignored;
}
