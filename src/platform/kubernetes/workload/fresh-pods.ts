// Reads a workload's pods straight from the API server, for the decisions that a lagging watch would get wrong.
import { sleep } from "../../../model/clock.ts";
import { type ApiObject, KINDS, parseKey } from "../../../model/object.ts";
import type { LabelSelector } from "../../../model/selector.ts";
import { messageOf } from "../../../model/util/errors.ts";
import type { WorkloadRef } from "../../../model/workload/revision.ts";
import { type ApiClient, hasStatus } from "../api/client.ts";
import { PODS, REPLICA_SETS, resourcePath } from "../api/paths.ts";
import { readFresh } from "../api/read-fresh.ts";
import { keepPod, ownerKey, type Pod } from "../pods/pod.ts";
import type { RawPod } from "../pods/raw-pod.ts";
import { positionOf } from "./removal-order.ts";

/** How long an admission webhook may hold up a deletion, unless it asks for longer. */
const WEBHOOK_TIMEOUT_MS = 10_000;

type PodOwner = ApiObject<
  { replicas?: number; selector: LabelSelector; ordinals?: { start?: number } },
  { observedGeneration?: number }
>;

/** The workload's pods that are not terminating, as the API server has them now. */
export async function listStaying(
  api: ApiClient,
  ref: WorkloadRef,
  selector: LabelSelector,
  signal?: AbortSignal,
): Promise<Pod[]> {
  const path = resourcePath(PODS, ref.namespace);
  const query = { labelSelector: formatSelector(selector) };
  const { items } = await api.json<{ items: RawPod[] | null }>({ path, query, signal });
  return (items ?? [])
    .flatMap((raw) => keepPod(raw) ?? [])
    .filter(({ owner, facts }) => owner === ownerKey(ref) && !facts.terminating);
}

/**
 * Returns those of `pods` that their controller is certainly not about to delete. A controller reports a generation as
 * observed only after the deletions of all its earlier passes have returned. So the workload is read first, then its
 * ReplicaSets, and the pods last.
 */
export async function keptByOwners(api: ApiClient, ref: WorkloadRef, pods: readonly Pod[]): Promise<Pod[]> {
  const workload = await readFresh<PodOwner>(api, KINDS[ref.kind], ref);
  if (!workload?.spec || !isObserved(workload)) return [];
  const { replicas = 0, selector, ordinals } = workload.spec;

  const replicaSetScales = new Map<string, number>();
  const names = new Set(ref.kind === "Deployment" ? pods.map(replicaSetOf) : []);
  try {
    for (const name of names) {
      const replicaSet = await api.json<PodOwner>({ path: resourcePath(REPLICA_SETS, ref.namespace, name) });
      if (!isObserved(replicaSet)) return [];
      replicaSetScales.set(name, replicaSet.spec?.replicas ?? 0);
    }
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    // The gateway's image may have been upgraded before its role, and requests must not wait for that to be fixed.
    // Instead, give any deletion time to pass its webhooks, and go by the Deployment's own scale.
    api.logger.warn("cannot read a ReplicaSet; apply this release's RBAC", { error: messageOf(error) });
    await sleep(api.clock, WEBHOOK_TIMEOUT_MS);
    const later = await readFresh<PodOwner>(api, KINDS[ref.kind], ref);
    for (const name of names) replicaSetScales.set(name, later?.spec?.replicas ?? 0);
  }

  const staying = await listStaying(api, ref, selector);
  const fits = (pod: Pod): boolean =>
    ref.kind === "Deployment"
      ? staying.filter(({ facts }) => facts.template === pod.facts.template).length <=
        (replicaSetScales.get(replicaSetOf(pod)) ?? 0)
      : positionOf(pod.facts, ordinals) < replicas;
  return pods.filter((pod) => staying.some(({ facts }) => facts.id === pod.facts.id) && fits(pod));
}

function replicaSetOf({ owner, labels }: Pod): string {
  return `${parseKey(owner).name}-${labels["pod-template-hash"]}`;
}

export function isObserved({ metadata, status }: ApiObject<unknown, PodOwner["status"]>): boolean {
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

export function formatSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  const terms = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator === "Exists") return key;
    return operator === "DoesNotExist" ? `!${key}` : `${key} ${operator.toLowerCase()} (${values.join()})`;
  });
  return [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...terms].join();
}
