import type { ScalePolicy } from "../model/revision.ts";

/** How often more instances may be allowed. */
export const START_STEP_MS = 100;
/** Requests that are on course to be done this soon get no more instances, which would start too late to help. */
const DRAINED_SOON_MS = 2_000;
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
  #step = { atMs: Number.NEGATIVE_INFINITY, active: 0, ready: 0 };

  most({ startsAtOnce, replicas, ready, active, rate }: StartFacts, policy: ScalePolicy, nowMs: number): number {
    // An instance beyond one for each request would be idle.
    const useful = Math.ceil(policy.metric === "rps" ? rate / policy.target : active / Math.max(1, policy.target));
    const last = this.#step;
    let allowed = startsAtOnce;
    if (nowMs >= last.atMs + START_STEP_MS) {
      const draining = (last.active - active) / (nowMs - last.atMs) > active / DRAINED_SOON_MS;
      // An instance counts once it has had a step in which to show how fast it serves.
      const proven = Math.min(ready, last.ready);
      if (!draining) allowed = proven + Math.max(startsAtOnce, proven * STARTS_PER_READY);
      this.#step = { atMs: nowMs, active, ready };
    }
    const most = Math.max(replicas, policy.activationScale, Math.min(useful, allowed));
    this.holdingBack = useful > most;
    return most;
  }
}
