// Tells the pods of a Deployment's or StatefulSet's current template from those of earlier ones.

import type { Condition } from "../../model/condition.ts";
import type { ApiObject } from "../../model/object.ts";
import type { LabelSelector } from "../../model/selector.ts";
import type { PodTemplate } from "../../model/workload/pod.ts";
import type { WorkloadRef } from "../../model/workload/revision.ts";
import type { ApiClient } from "../../platform/kubernetes/api/client.ts";
import { REPLICA_SETS, resourcePath } from "../../platform/kubernetes/api/paths.ts";
import type { Pod } from "../../platform/kubernetes/pods/pod.ts";
import { formatSelector, isObserved } from "../../platform/kubernetes/workload/fresh-pods.ts";
import { creationProblem } from "../../platform/kubernetes/workload/rollout.ts";
import type { Access } from "./access.ts";
import { type Progress, READY, type StartFacts, starting } from "./start-judge.ts";

const HASH = "pod-template-hash";

export type PodOwner = ApiObject<
  {
    replicas?: number;
    selector: LabelSelector;
    template: PodTemplate;
    paused?: boolean;
    podManagementPolicy?: string;
    updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
  },
  {
    observedGeneration?: number;
    updateRevision?: string;
    conditions?: Condition[];
    replicas?: number;
    updatedReplicas?: number;
    readyReplicas?: number;
  }
>;

export type SortedPods = Pick<StartFacts, "blocked" | "rolloutHint"> & { current: Pod[]; old: Pod[] };

export const UNOBSERVED = starting("Kubernetes has yet to act on its latest change");

/** Undefined while it cannot be told which pods are current. */
export async function sortPods(
  api: ApiClient,
  access: Access,
  ref: WorkloadRef,
  owner: PodOwner,
  pods: Pod[],
): Promise<SortedPods | undefined> {
  const { metadata, spec, status } = owner;
  if (!spec) return undefined;
  if (ref.kind === "StatefulSet") {
    if (!isObserved(owner)) return undefined;
    const { current, old } = byTemplate(pods, [status?.updateRevision]);
    return { current, old, rolloutHint: statefulSetHint(spec, old) };
  }

  // A Deployment can report a generation as observed before it has a ReplicaSet for it, so compare the templates, as
  // its controller does. The pods were listed first, so each one's ReplicaSet is in this list.
  const sets = await access.read("list ReplicaSets", () =>
    api.json<{ items: PodOwner[] | null }>({
      path: resourcePath(REPLICA_SETS, ref.namespace),
      query: { labelSelector: formatSelector(spec.selector) },
    }),
  );
  if (!sets && !isObserved(owner)) return undefined;
  const matching = (sets?.items ?? []).filter(
    (set) =>
      set.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid) &&
      Bun.deepEquals(withoutHash(set.spec?.template), withoutHash(spec.template)),
  );
  return {
    ...byTemplate(pods, sets ? matching.map((set) => set.metadata.labels?.[HASH]) : [likelyTemplate(owner, pods)]),
    blocked: creationProblem((sets ? matching : [owner]).flatMap((set) => set.status?.conditions ?? [])),
    rolloutHint: spec.paused ? "the rollout is paused" : undefined,
  };
}

/** Without ReplicaSets: the youngest pod's template, if the Deployment's counts say that an updated pod is among these. */
export function likelyTemplate({ status }: PodOwner, pods: Pod[]): string | undefined {
  const { replicas, updatedReplicas } = status ?? {};
  const templates = new Set(pods.toSorted((a, b) => b.createdAtMs - a.createdAtMs).map(({ facts }) => facts.template));
  return updatedReplicas && (updatedReplicas === replicas || templates.size > 1) ? [...templates][0] : undefined;
}

/** Without pods: what the workload's own status says of them. */
export function statusProgress(owner: PodOwner): Progress {
  if (!isObserved(owner)) return UNOBSERVED;
  const { replicas = 0, updatedReplicas = 0, readyReplicas = 0, conditions = [] } = owner.status ?? {};
  if (readyReplicas > 0 && updatedReplicas === replicas) return READY;
  const counts = `its status has replicas: ${replicas}, updated: ${updatedReplicas}, ready: ${readyReplicas}`;
  const troubles = conditions.filter(({ type, status }) => (type === "ReplicaFailure") === (status === "True"));
  return starting([counts, ...troubles.map(({ reason, message }) => `${reason}: ${message}`)].join("; "));
}

function byTemplate(pods: Pod[], templates: (string | undefined)[]): Pick<SortedPods, "current" | "old"> {
  return {
    current: pods.filter(({ facts }) => templates.includes(facts.template)),
    old: pods.filter(({ facts }) => !templates.includes(facts.template)),
  };
}

function withoutHash(template: PodTemplate | undefined): unknown {
  const labels = { ...template?.metadata?.labels, [HASH]: undefined };
  return { ...template, metadata: { ...template?.metadata, labels } };
}

function statefulSetHint(spec: NonNullable<PodOwner["spec"]>, old: Pod[]): string | undefined {
  const { updateStrategy, podManagementPolicy } = spec;
  if (updateStrategy?.type === "OnDelete") return "with the update strategy OnDelete, you must delete it";
  if (updateStrategy?.rollingUpdate?.partition) return "the update's partition holds pods back";
  const stuck = podManagementPolicy !== "Parallel" && old.find(({ facts }) => !facts.ownerReady);
  return stuck ? `a StatefulSet does not replace a pod that is not ready, so delete ${stuck.facts.name}` : undefined;
}
