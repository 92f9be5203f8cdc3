import type { Pod } from "../pods/pod.ts";

/** The lowest possible deletion cost. It is set on the pods that we have drained, so that they are removed first. */
export const LEAVING_COST = -(2 ** 31);

const PHASES = ["Pending", "Unknown", "Running"];

/**
 * The order in which a ReplicaSet loses its pods. Its controller goes by node, phase and readiness before it
 * looks at the deletion cost, so we can only choose among pods that are equal in those three.
 */
export function replicaSetOrder(pods: readonly Pod[], preferred: readonly string[]): Pod[] {
  const preference = new Map(preferred.map((id, index) => [id, index]));
  const rank = ({ facts }: Pod): number => preference.get(facts.id) ?? preferred.length;
  const scheduled = ({ facts }: Pod): number => Number(facts.scheduledAtMs !== undefined);
  return pods.toSorted(
    (a, b) =>
      scheduled(a) - scheduled(b) ||
      PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase) ||
      Number(a.facts.ownerReady) - Number(b.facts.ownerReady) ||
      rank(a) - rank(b) ||
      a.deletionCost - b.deletionCost ||
      b.createdAtMs - a.createdAtMs,
  );
}

export function statefulSetOrder(pods: readonly Pod[]): Pod[] {
  return pods.toSorted((a, b) => ordinalOf(b.facts) - ordinalOf(a.facts));
}

/** A pod's place in its StatefulSet, from 0. The pod is kept while that is below the scale. */
export function positionOf(pod: { name: string }, ordinals: { start?: number } | undefined): number {
  return ordinalOf(pod) - (ordinals?.start ?? 0);
}

function ordinalOf({ name }: { name: string }): number {
  return Number(name.slice(name.lastIndexOf("-") + 1));
}
