import { formatWorkloadName } from "../../manifest/depends-on.ts";
import { ANNOTATIONS } from "../../manifest/names.ts";
import { isOptedIn } from "../../manifest/settings.ts";
import type { Problem } from "../../model/condition.ts";
import { keyOf, type ObjectRef, refOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { DependencyName } from "../../model/workload/dependency.ts";
import type { RevisionKey, RevisionSpec } from "../../model/workload/revision.ts";
import { WORKLOAD_KINDS, type WorkloadObject } from "../core/objects.ts";
import { isKnativeDeployment, type SelectedWorkload } from "../core/selected-workloads.ts";
import { portlessRevision } from "../core/workload-revision.ts";
import type { Configuration, KnativeRoute } from "../knative-objects/objects.ts";
import { servedElsewhere, splitOf } from "../knative-objects/targets.ts";
import { serviceAddressOf } from "./service-address.ts";

/** What one entry of `depends-on` stands for. */
export interface Found {
  /** The one with the largest share of the traffic comes first. */
  revisions: RevisionKey[];
  /** For a Deployment or StatefulSet, which may have no plan that hands it to the gateway. */
  spec?: RevisionSpec;
  problem?: Problem;
}

/** Looks in the dependent's own namespace. */
export function lookUp(entry: DependencyName, dependent: ObjectRef, view: View): Found {
  const { namespace } = dependent;
  const { kind, name } = entry;
  const unusable = (reason: string, fault: string): Found => ({
    revisions: [],
    problem: { reason, message: `${ANNOTATIONS.dependsOn} names ${formatWorkloadName(entry)}, ${fault}.` },
  });
  const isKnative =
    (kind ?? "KnativeService") === "KnativeService" && view.getSpec("KnativeService", namespace, name) !== undefined;
  const existing = workloadsNamed(entry, namespace, view);
  const others = existing.filter(({ ref }) => keyOf(ref) !== keyOf(dependent));
  const optedIn = others.filter(({ object }) => isOptedIn(object));
  if (optedIn.length + Number(isKnative) > 1) {
    const kinds = [...optedIn.map(({ ref }) => ref.kind), ...(isKnative ? (["KnativeService"] as const) : [])];
    const choices = kinds.map((each) => formatWorkloadName({ kind: each, name })).join(" or ");
    return unusable("DependencyUnusable", `which is ambiguous: write ${choices}`);
  }
  if (isKnative && servedElsewhere(view, namespace, name))
    return unusable("DependencyUnusable", "a Knative Service that another installation serves");
  if (isKnative) return { revisions: knativeRevisions(namespace, name, view) };

  const [workload] = optedIn;
  const spec = workload && portlessRevision(workload, view);
  if (spec)
    return { revisions: [keyOf(spec.ref)], spec: { ...spec, serviceAddress: serviceAddressOf(workload, view) } };
  if (workload) return unusable("DependencyUnusable", "which Rouse does not scale: an Event on it says why");
  if (others.length > 0)
    return unusable("DependencyUnusable", `which has not opted in: give it ${ANNOTATIONS.scale}: "true"`);
  // A workload that names itself is a cycle of one.
  if (existing.length > 0) return { revisions: [] };
  const kinds = kind === undefined ? "Deployment, StatefulSet or Knative Service" : kind.replace("Knative", "Knative ");
  return unusable("DependencyNotFound", `but namespace ${namespace} has no ${kinds} of that name`);
}

function workloadsNamed({ kind, name }: DependencyName, namespace: string, view: View): SelectedWorkload[] {
  return WORKLOAD_KINDS.filter((each) => each === (kind ?? each)).flatMap((each) => {
    const object = view.get<WorkloadObject>(each, namespace, name);
    const counts = object && !isKnativeDeployment(object) && object.metadata.deletionTimestamp === undefined;
    return counts ? [{ ref: refOf(each, object), object }] : [];
  });
}

/** Those that have its traffic. Before any has, the Service is being created, and its first revision is waited for. */
function knativeRevisions(namespace: string, name: string, view: View): RevisionKey[] {
  const targets = splitOf(view.get<KnativeRoute>("Route", namespace, name), view);
  if (targets.length > 0)
    return targets.toSorted((a, b) => b.weight - a.weight).flatMap(({ backend }) => backend?.revision ?? []);
  const latest = view.get<Configuration>("Configuration", namespace, name)?.status?.latestCreatedRevisionName;
  return latest ? [keyOf({ kind: "Revision", namespace, name: latest })] : [];
}
