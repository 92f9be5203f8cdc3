import { formatWorkloadName } from "../../manifest/depends-on.ts";
import { ANNOTATIONS } from "../../manifest/names.ts";
import { isOptedIn, workloadSettings } from "../../manifest/settings.ts";
import type { Problem } from "../../model/condition.ts";
import { keyOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import { reachableFrom } from "../../model/util/reachable.ts";
import type { RevisionKey, RevisionSpec } from "../../model/workload/revision.ts";
import type { SelectedWorkload } from "../core/selected-workloads.ts";
import { existingRevision, portlessRevision } from "../core/workload-revision.ts";
import { withDependencies } from "./with-dependencies.ts";

interface Unrouted {
  revisions: RevisionSpec[];
  /** What is wrong with the `depends-on` of a workload that is not scaled, and so has no revision to report it. */
  problem?: Problem;
}

/** What a workload's own plan hands to the gateway, with no route. */
export function planUnrouted(workload: SelectedWorkload, scaledByUs: boolean, view: View): Unrouted {
  const { ref, object } = workload;
  const annotations = object.metadata.annotations ?? {};
  if (!isOptedIn(object)) return { revisions: [] };
  // A schedule wakes it, as a route would. If no entry is valid, nothing could wake it, so it is left running.
  const scheduled = ANNOTATIONS.schedule in annotations ? portlessRevision(workload, view) : undefined;
  if (scheduled?.schedule) return { revisions: withDependencies([scheduled], view) };
  if (scaledByUs || !(ANNOTATIONS.dependsOn in annotations) || object.spec?.replicas === 0) return { revisions: [] };

  // Nothing puts this workload to sleep, so its dependencies must not sleep for the sake of another dependent.
  const { settings } = workloadSettings(object, view.settings);
  const [self, ...below] = withDependencies([existingRevision(ref, object, settings, [])], view);
  const dependentsOf = (key: RevisionKey): RevisionKey[] =>
    below.filter((spec) => spec.dependencies?.includes(key)).map((spec) => keyOf(spec.ref));
  const cycle = reachableFrom(keyOf(ref), dependentsOf).add(keyOf(ref));
  const keptAwakeBy = formatWorkloadName(ref);
  const revisions = below.filter((spec) => !cycle.has(keyOf(spec.ref))).map((spec) => ({ ...spec, keptAwakeBy }));
  return { revisions, problem: self?.dependencyProblem };
}
