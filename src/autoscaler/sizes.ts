import type { Instance } from "../model/workload/instance.ts";
import type { InstanceSize } from "../model/workload/resize.ts";
import type { RevisionSpec } from "../model/workload/revision.ts";

export const FULL: InstanceSize = { kind: "full" };

/** A boost ends at the progress deadline, and lasts no longer than this even if the deadline is later or off. */
const LONGEST_BOOST_MS = 600_000;

export interface SizeFacts {
  instance: Instance;
  /** By this replica's own probes. */
  ready: boolean;
  wasReady: boolean;
  /** This replica has followed the instance since before the platform called it ready, and has not seen it boosted. */
  isNew: boolean;
  /** This replica's latest request for a size was for a boost. */
  boostedHere: boolean;
  /** Nothing is being asked of the instance, and it is the one that stays. */
  mayShrink: boolean;
}

export interface SizeSituation {
  wallMs: number;
  spec: Pick<RevisionSpec, "startupCpuCores" | "progressDeadlineMs">;
  leading: boolean;
  /** This replica has a request for the revision or for one of its dependents. */
  requested: boolean;
  /** The target is zero. */
  ending: boolean;
  /** Present while an instance on standby is all that the revision needs. */
  standby?: InstanceSize;
}

/** Whether the instance is on standby and well. A gateway that has just started takes the platform's word for that. */
export function standsBy({ instance, ready, wasReady }: Pick<SizeFacts, "instance" | "ready" | "wasReady">): boolean {
  const { resized, running, ownerReady, terminating } = instance;
  return resized?.kind === "standby" && running && ownerReady && !terminating && (ready || !wasReady);
}

/**
 * The size that an instance should have now, or nothing if this replica should leave it as it is. The leader sets every
 * size. A follower acts only for its own requests, which must not depend on the leader being reachable.
 */
export function sizeFor(facts: SizeFacts, now: SizeSituation): InstanceSize | undefined {
  const { instance, ready, mayShrink, boostedHere } = facts;
  const { leading, requested, standby } = now;
  if (instance.terminating) return undefined;
  if (instance.resized?.kind === "standby") {
    if (requested) return FULL;
    if (!leading || now.ending) return undefined;
    return standby && standsBy(facts) ? standby : FULL;
  }
  const boost = boostFor(facts, now);
  if (boost) return leading || requested ? boost : undefined;
  if (!leading) return boostedHere ? FULL : undefined;
  // With little CPU, an instance might never pass the platform's own probe, so that comes first.
  return standby && mayShrink && ready && instance.ownerReady && !instance.resized ? standby : FULL;
}

/** When the instance's boost ends if it has not become ready, by the wall clock. */
export function boostEndMs({ resized, scheduledAtMs }: Instance, { wallMs, spec }: SizeSituation): number {
  const limitMs = Math.min(spec.progressDeadlineMs || LONGEST_BOOST_MS, LONGEST_BOOST_MS);
  return (resized?.sinceMs ?? scheduledAtMs ?? wallMs) + limitMs;
}

function boostFor({ instance, wasReady, isNew }: SizeFacts, now: SizeSituation): InstanceSize | undefined {
  const cpuCores = now.spec.startupCpuCores;
  if (cpuCores === undefined || wasReady || now.wallMs >= boostEndMs(instance, now)) return undefined;
  // A pod whose CPU limit is raised just before its container is made may never start.
  return instance.resized || (instance.running && isNew) ? { kind: "boost", cpuCores } : undefined;
}
