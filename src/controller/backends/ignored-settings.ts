// The warnings about settings that are written where nothing reads them.

import {
  type IgnoredSetting,
  ignoredWorkloadSettings,
  triesToOptIn,
  WHY_NO_INITIAL_SCALE,
  type WrittenSetting,
  writtenSettings,
} from "../../manifest/ignored-settings.ts";
import { ANNOTATIONS, hasSettingPrefix, LABELS } from "../../manifest/names.ts";
import { isRouseManager } from "../../manifest/own-class.ts";
import { isOptedIn } from "../../manifest/settings.ts";
import type { Problem } from "../../model/condition.ts";
import type { ObjectMeta } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { CoreService, WorkloadObject } from "../core/objects.ts";
import { selectedWorkloads } from "../core/selected-workloads.ts";
import { ownerName } from "../knative-objects/objects.ts";
import { ignoredGuards } from "../policy/ignored-guards.ts";
import { ignoredSettings } from "../status.ts";

export const SET_ON_WORKLOAD = "settings go in the annotations of the Deployment or StatefulSet itself";

const EXPLANATIONS: Record<IgnoredSetting["why"], string> = {
  "not-opted-in": `without the annotation ${ANNOTATIONS.scale}: "true", Rouse only routes to it, with the default settings`,
  "initial-scale": WHY_NO_INITIAL_SCALE,
  "on-template": `it is on the pod template, and ${SET_ON_WORKLOAD}`,
};

/** The settings in this metadata, as a message names them. */
export function settingNames(metadata?: Pick<ObjectMeta, "annotations" | "labels">): string[] {
  return writtenSettings(metadata).map(nameInMessage);
}

/** For a workload that opts in, this leaves out what the planner reports from `workloadSettings`. */
export function ignoredOnWorkload(workload: WorkloadObject): Problem[] {
  const ignored = ignoredWorkloadSettings(workload).filter(
    ({ alsoInSettings }) => !(alsoInSettings && triesToOptIn(workload)),
  );
  return [...Map.groupBy(ignored, ({ why }) => why)].flatMap(([why, alike]) =>
    ignoredSettings(alike.map(nameInMessage), EXPLANATIONS[why]),
  );
}

/**
 * Rouse puts no setting on the Deployments that it makes, so any setting there is a user's. The Deployments that
 * Knative made are skipped, because Knative copies a Revision's annotations to them.
 */
export function ignoredOnRevisionDeployment({ metadata, spec }: WorkloadObject): Problem[] {
  const ours = metadata.fieldOwners?.some(({ manager, subresource }) => isRouseManager(manager) && !subresource);
  const names = ours ? [...settingNames(metadata), ...settingNames(spec?.template?.metadata)] : [];
  return ignoredSettings([...new Set(names.filter(hasSettingPrefix))], "set it in the Knative Service's template");
}

export function ignoredOnService(service: CoreService, view: View): Problem[] {
  const names = settingNames(service.metadata).filter((name) => name !== ANNOTATIONS.frontFor);
  if (names.length === 0 || holdsCopies(service)) return [];
  // Charts often put one set of annotations on all their objects. If the workload opts in too, this copy does no harm.
  const repeated = isOptedIn(service) && selectedWorkloads(view, service).some(({ object }) => isOptedIn(object));
  return ignoredSettings(
    names.filter((name) => !(repeated && name === ANNOTATIONS.scale)),
    `it is on Service ${service.metadata.name}, and ${SET_ON_WORKLOAD}`,
  );
}

export function ignoredGuardsOnService(service: CoreService): Problem[] {
  return holdsCopies(service) ? [] : ignoredGuards("Service", service);
}

/** A Service that was made for a Route, or by Knative for a Revision, only holds copies of annotations. */
function holdsCopies(service: CoreService): boolean {
  return ownerName(service, "Route") !== undefined || service.metadata.labels?.[LABELS.revision] !== undefined;
}

function nameInMessage({ under, name }: WrittenSetting): string {
  return under === "labels" ? `the label ${name}` : name;
}
