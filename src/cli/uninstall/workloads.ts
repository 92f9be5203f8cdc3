import { WORKLOAD_KINDS, type WorkloadObject } from "../../controller/core/objects.ts";
import { isKnativeDeployment } from "../../controller/core/selected-workloads.ts";
import { ANNOTATIONS, legacySpelling } from "../../manifest/names.ts";
import { isOptedIn } from "../../manifest/settings.ts";
import { Faults } from "../../model/faults.ts";
import { KINDS, keyOf, type ObjectKey, refOf } from "../../model/object.ts";
import { messageOf, UserError } from "../../model/util/errors.ts";
import { PODS } from "../../platform/kubernetes/api/paths.ts";
import { RECORD_CONFIG_MAPS } from "../../platform/kubernetes/names.ts";
import { keepPod } from "../../platform/kubernetes/pods/pod.ts";
import type { RawPod } from "../../platform/kubernetes/pods/raw-pod.ts";
import { isMarked } from "../../platform/kubernetes/pods/resize-marker.ts";
import { DATA_KEY } from "../../platform/kubernetes/record-config-maps.ts";
import { ClusterState } from "../../platform/kubernetes/state/cluster-state.ts";
import { type RawObject, slim } from "../../platform/kubernetes/state/slim.ts";
import { Writer } from "../../platform/kubernetes/state/writer.ts";
import { Resizer } from "../../platform/kubernetes/workload/resize/resizer.ts";
import { parseRecords } from "../../records/format.ts";
import { readFormerReplicas } from "../../serve/former-replicas.ts";
import { type Cluster, nameOf, type Step } from "./cluster.ts";
import type { Target } from "./installation.ts";

type Workload = RawObject & WorkloadObject;

/** Gives each workload that the installation has scaled below its former size that size back. None is made smaller. */
export async function scaleSteps(cluster: Cluster, target: Target, notes: string[]): Promise<Step[]> {
  const records = await readRecords(cluster, target.own.namespace, notes);
  const steps: Step[] = [];
  for (const kind of WORKLOAD_KINDS) {
    const ours = (workload: Workload): boolean => isScaledBy(target, workload);
    for (const workload of await cluster.list(KINDS[kind], target.own.namespaces, {}, ours)) {
      const { replicas, why } = formerSize(workload, readFormerReplicas(records.get(keyOf(refOf(kind, workload)))));
      const now = workload.spec?.replicas ?? 0;
      if (now >= replicas) continue;
      steps.push({
        text: `scale ${nameOf(kind, workload)} from ${now} to ${replicas} (${why})`,
        run: () => cluster.patch(KINDS[kind], workload, { spec: { replicas } }, "scale"),
      });
    }
  }
  return steps;
}

export function isScaledBy(target: Target, workload: Workload): boolean {
  const { metadata, spec } = workload;
  if (metadata.deletionTimestamp || isKnativeDeployment(workload)) return false;
  // `slim` would delete the last-applied annotation, which `formerSize` needs, so it is given a copy with no annotations.
  const owners = slim("Deployment", { ...workload, metadata: { ...metadata, annotations: {} } }).metadata.fieldOwners;
  const setByUs = target.wrote(metadata, owners?.filter(({ ownsReplicas }) => ownsReplicas) ?? []);
  if (spec?.replicas) return setByUs && isOptedIn(workload);
  // A workload that opts in at zero counts as asleep, even if the gateway was down and has not written to it since.
  // Once the gateway has been removed, the annotation means nothing, and a zero is the owner's wish.
  return setByUs || (isOptedIn(workload) && target.isAloneIn(metadata) && target.own.deployment !== undefined);
}

export function formerSize({ metadata }: WorkloadObject, recorded?: number): { replicas: number; why: string } {
  const { annotations = {} } = metadata;
  const applied = appliedReplicas(annotations[ANNOTATIONS.lastApplied]);
  const former = recorded
    ? { replicas: recorded, why: "its former size" }
    : { replicas: applied ?? 1, why: applied ? "as last applied" : "no larger size is on record" };
  const minScale = count(
    Number(annotations[ANNOTATIONS.minScale] ?? annotations[legacySpelling(ANNOTATIONS.minScale)]),
  );
  return minScale && minScale > former.replicas ? { replicas: minScale, why: "its min-scale" } : former;
}

/** An earlier release recorded no sizes, but `kubectl apply` keeps a copy of the manifest. */
function appliedReplicas(lastApplied = ""): number | undefined {
  try {
    return count(JSON.parse(lastApplied).spec.replicas);
  } catch {
    return undefined;
  }
}

function count(value: number): number | undefined {
  return Number.isInteger(value) && value > 0 && value < 2 ** 31 ? value : undefined;
}

async function readRecords(cluster: Cluster, namespace: string, notes: string[]): Promise<Map<ObjectKey, unknown>> {
  const records = new Map<ObjectKey, unknown>();
  for (const configMap of await cluster.list<RawObject & { data?: Record<string, string> }>(KINDS.ConfigMap, [
    namespace,
  ])) {
    if (!RECORD_CONFIG_MAPS.includes(configMap.metadata.name)) continue;
    try {
      for (const entry of parseRecords(configMap.data?.[DATA_KEY] ?? "").get("replicas") ?? []) records.set(...entry);
    } catch (error) {
      notes.push(`The former sizes in ${nameOf("ConfigMap", configMap)} cannot be read: ${messageOf(error)}.`);
    }
  }
  return records;
}

/** Restores the pods that are on standby or boosted, as the gateway would: to their template's size at most. */
export async function resizeSteps(cluster: Cluster, target: Target): Promise<Step[]> {
  const { api } = cluster;
  // It is never started, so the resizer finds nothing in it and reads each pod's template.
  const cache = new ClusterState(api, { knative: false, ownNamespace: "", faults: new Faults(api.clock, api.logger) });
  const resizer = new Resizer(api, cache, new Writer(api, cache));
  const ours = (raw: RawPod): boolean =>
    isMarked(raw) && !raw.metadata.deletionTimestamp && (target.isAloneIn(raw.metadata) || target.wrote(raw.metadata));
  const pods = await cluster.list(PODS, target.own.namespaces, {}, ours);
  return pods
    .flatMap((raw) => keepPod(raw) ?? [])
    .map((pod) => ({
      text: `give ${nameOf("Pod", pod)} its full size back`,
      async run() {
        const refusal = await resizer.restore(pod);
        if (refusal) throw new UserError(`${refusal.message}. Delete the pod, and its replacement has the full size`);
      },
    }));
}
