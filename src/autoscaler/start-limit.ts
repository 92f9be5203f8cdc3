import type { ScalePolicy } from "../model/revision.ts";

/** How often to decide while starts are held back. */
export const START_STEP_MS = 100;
/** How long instances must have been ready, and load must have lasted, to show that they are too few for it. */
const EVIDENCE_MS = 500;
/** Requests that are on course to be done this soon get no more instances, which would start too late to help. */
const DRAINED_SOON_MS = 3_000;
/** How many may be starting for each one that is ready. */
const STARTS_PER_READY = 2;

export interface StartFacts {
  /** How many may be starting when none is ready. */
  startsAtOnce: number;
  replicas: number;
  ready: number;
  /** Requests waiting or running now. */
  active: number;
  /** Requests in the latest second. */
  rate: number;
}

/**
 * How many instances the load may ask for where they share one machine. Knative's algorithm answers a burst at once
 * and in full, and holds that for a window: 100 requests at a limit of 1 and a utilisation of 70% get 143 instances.
 * As processes they would only slow each other's start, while the first few serve the whole burst.
 */
export class StartLimit {
  /** The present load could use more, so it is worth asking again after a step. */
  holdingBack = false;
  /** Oldest first, back to the latest one that is at least `EVIDENCE_MS` old. */
  #looks: { atMs: number; active: number; ready: number; useful: number }[] = [];

  most({ startsAtOnce, replicas, ready, active, rate }: StartFacts, policy: ScalePolicy, nowMs: number): number {
    // An instance beyond one for each request would be idle.
    const useful = Math.ceil(policy.metric === "rps" ? rate / policy.target : active / Math.max(1, policy.target));
    const index = this.#looks.findLastIndex(({ atMs }) => atMs <= nowMs - EVIDENCE_MS);
    const before = this.#looks[index];
    this.#looks = [...this.#looks.slice(Math.max(0, index)), { atMs: nowMs, active, ready, useful }];

    let allowed = startsAtOnce;
    if (before && (before.active - active) / (nowMs - before.atMs) <= active / DRAINED_SOON_MS) {
      const proven = Math.min(ready, before.ready);
      allowed = Math.max(allowed, Math.min(before.useful, proven + Math.max(startsAtOnce, proven * STARTS_PER_READY)));
    }
    const most = Math.max(replicas, policy.activationScale, Math.min(useful, allowed));
    this.holdingBack = useful > most;
    return most;
  }
}
