// Settings that stand where nothing reads them. A workload that opted in is checked by `workloadSettings` as well.
import { ANNOTATIONS, hasSettingPrefix, LABELS, legacySpelling } from "../../manifest/names.ts";
import { isOptedIn } from "../../manifest/settings.ts";
import { INITIAL_SCALE } from "../../manifest/workload-rules.ts";
import type { Problem } from "../../model/condition.ts";
import { FIELD_MANAGER, type ObjectMeta } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import { ownerName } from "../knative/objects.ts";
import { ignoredSettings } from "../status.ts";
import type { CoreService, WorkloadObject } from "./objects.ts";
import { selectedWorkloads } from "./selected-workloads.ts";

const KNOWN_SETTINGS = new Set(
  [
    ...Object.values(ANNOTATIONS).filter(hasSettingPrefix),
    ANNOTATIONS.progressDeadline,
    ANNOTATIONS.rolloutDuration,
  ].flatMap((name) => [name, legacySpelling(name)]),
);

export const SET_ON_WORKLOAD = "settings go in the annotations of the Deployment or StatefulSet itself";

/** The annotations that are meant as settings, even misspelt, and the labels that have a setting's name. */
export function settingNames({ annotations, labels }: Pick<ObjectMeta, "annotations" | "labels"> = {}): string[] {
  return [
    ...Object.keys(annotations ?? {}).filter((name) => hasSettingPrefix(name) || KNOWN_SETTINGS.has(name)),
    ...Object.keys(labels ?? {}).flatMap((name) => (KNOWN_SETTINGS.has(name) ? `the label ${name}` : [])),
  ];
}

export function ignoredWithoutOptIn({ metadata, spec }: WorkloadObject): Problem[] {
  const why = `without the annotation ${ANNOTATIONS.scale}: "true", Rouse only routes to it, with the default settings`;
  const own = settingNames(metadata).filter((name) => name !== ANNOTATIONS.scale);
  return [...ignoredSettings(own, why), ...ignoredOnTemplate(settingNames(spec?.template?.metadata))];
}

/** What `workloadSettings` does not report. */
export function ignoredDespiteOptIn({ metadata, spec }: WorkloadObject): Problem[] {
  const initial = settingNames(metadata).filter((name) => INITIAL_SCALE.spellings.includes(name));
  return [
    ...ignoredSettings(initial, INITIAL_SCALE.whyIgnored),
    ...ignoredOnTemplate(settingNames(spec?.template?.metadata).filter((name) => !KNOWN_SETTINGS.has(name))),
  ];
}

/** Rouse puts no setting on the Deployments that it makes. Knative does, so its own are passed over. */
export function ignoredOnRevisionDeployment({ metadata, spec }: WorkloadObject): Problem[] {
  const ours = metadata.fieldOwners?.some(({ manager, subresource }) => manager === FIELD_MANAGER && !subresource);
  const names = ours ? [...settingNames(metadata), ...settingNames(spec?.template?.metadata)] : [];
  return ignoredSettings([...new Set(names.filter(hasSettingPrefix))], "set it in the Knative Service's template");
}

export function ignoredOnService(service: CoreService, view: View): Problem[] {
  const names = settingNames(service.metadata);
  // A Route's Service only has copies of annotations, and so have the Services that Knative itself makes for a Revision.
  const copies = ownerName(service, "Route") !== undefined || service.metadata.labels?.[LABELS.revision] !== undefined;
  if (names.length === 0 || copies) return [];
  // Charts often put one set of annotations on all their objects, and a repeated opt-in has got what it asks for.
  const repeated = isOptedIn(service) && selectedWorkloads(view, service).some(({ object }) => isOptedIn(object));
  return ignoredSettings(
    names.filter((name) => !(repeated && name === ANNOTATIONS.scale)),
    `it is on Service ${service.metadata.name}, and ${SET_ON_WORKLOAD}`,
  );
}

function ignoredOnTemplate(names: string[]): Problem[] {
  return ignoredSettings(names, `it is on the pod template, and ${SET_ON_WORKLOAD}`);
}
