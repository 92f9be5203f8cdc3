import { isOptedIn, workloadSettings } from "../../manifest/settings.ts";
import { deletesVolumesWhenScaled } from "../../manifest/volume-retention.ts";
import type { ApiObject } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { RevisionPort, RevisionSettings, RevisionSpec, WorkloadRef } from "../../model/workload/revision.ts";
import type { SelectedWorkload } from "./selected-workloads.ts";

/** The revision for something that exists apart from Rouse, and therefore counts as having been Ready. */
export function existingRevision(
  ref: WorkloadRef,
  object: ApiObject,
  settings: RevisionSettings,
  ports: RevisionPort[],
): RevisionSpec {
  const memory = { wasReady: true, probation: { kind: "off" } } as const;
  return { ...settings, ref, uid: object.metadata.uid ?? "", workload: ref, ports, routed: true, memory };
}

/** The revision for a workload that is woken by something other than a route. Absent if Rouse may not scale it. */
export function portlessRevision({ ref, object }: SelectedWorkload, view: View): RevisionSpec | undefined {
  if (!isOptedIn(object) || deletesVolumesWhenScaled(object)) return undefined;
  const { settings, errors } = workloadSettings(object, view.settings);
  return errors.length > 0 ? undefined : existingRevision(ref, object, settings, []);
}
