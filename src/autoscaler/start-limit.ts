import type { ScalePolicy } from "../model/workload/revision.ts";

/** How long instances must have been ready, and load must have lasted, to show that they are too few for it. */
const EVIDENCE_MS = 500;
/** Requests that are on course to be done this soon get no more instances, which would start too late to help. */
const DRAINED_SOON_MS = 3_000;
/** How many instances may be starting for each one that is ready. */
const STARTS_PER_READY = 2;

export interface StartFacts {
  /** How many instances may be starting when none is ready. */
  startsAtOnce: number;
  replicas: number;
  ready: number;
  /** Requests waiting or running now. */
  active: number;
  /** Requests in the latest second. */
  rate: number;
}

export interface StartLimit {
  /** The most instances that the load may ask for now. */
  most: number;
  /** The present load could use more instances, so it is worth asking again soon. */
  holdingBack: boolean;
  /** Oldest first, back to the latest sample that is at least `EVIDENCE_MS` old. */
  samples: readonly { atMs: number; active: number; ready: number; useful: number }[];
}

/**
 * How many instances the load may ask for where they share one machine. Knative's algorithm answers a burst at once
 * and in full, and holds that for a window: 100 requests at a limit of 1 and a utilisation of 70% get 143 instances.
 * As processes they would only slow each other's start, while the first few serve the whole burst.
 */
export function nextStartLimit(
  { startsAtOnce, replicas, ready, active, rate }: StartFacts,
  previous: StartLimit | undefined,
  policy: ScalePolicy,
  nowMs: number,
): StartLimit {
  // An instance beyond one for each request would be idle.
  const useful = Math.ceil(policy.metric === "rps" ? rate / policy.target : active / Math.max(1, policy.target));
  const earlier = previous?.samples ?? [];
  const index = earlier.findLastIndex(({ atMs }) => atMs <= nowMs - EVIDENCE_MS);
  const before = earlier[index];

  let allowed = startsAtOnce;
  if (before && (before.active - active) / (nowMs - before.atMs) <= active / DRAINED_SOON_MS) {
    const proven = Math.min(ready, before.ready);
    allowed = Math.max(allowed, Math.min(before.useful, proven + Math.max(startsAtOnce, proven * STARTS_PER_READY)));
  }
  const most = Math.max(replicas, policy.activationScale, Math.min(useful, allowed));
  const samples = [...earlier.slice(Math.max(0, index)), { atMs: nowMs, active, ready, useful }];
  return { most, holdingBack: useful > most, samples };
}
