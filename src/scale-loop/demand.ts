import { type Floor, keeping } from "../autoscaler/floor.ts";
import { LoadWindows, NO_AVERAGES } from "../autoscaler/load-windows.ts";
import type { LoadSnapshot } from "../autoscaler/snapshot.ts";
import type { Observation } from "../backend/step.ts";
import { idleLimitMs } from "../model/workload/revision.ts";

/** The longest between seeing a follower's wake-up and hearing of the request that it was for. */
const PEER_LAG_MS = 3_000;

/** How much a revision is wanted: its load over the windows, and whatever else counts as activity. */
export class Demand {
  #unmeasured: Floor | undefined;
  #windows: LoadWindows | undefined;
  /** When something other than a request last counted as activity, on this replica alone. */
  #activeAtMs = Number.NEGATIVE_INFINITY;
  /** When someone else last wrote a wake-up. */
  #wokenAtMs = Number.NEGATIVE_INFINITY;
  /** The latest call of `wake`, until the revision has woken or has been idle since. */
  #wake: { reason: string; atMs: number } | undefined;

  /** Keeps the instances of a new revision, or of a new leader, until the windows have filled. */
  get unmeasured(): Floor | undefined {
    return this.#unmeasured;
  }

  get wakeReason(): string | undefined {
    return this.#wake?.reason;
  }

  /** The call is remembered even if the revision seems awake, since this replica may have yet to see a scale-down. */
  wake(reason: string, atMs: number): void {
    this.#wake = { reason, atMs };
  }

  /** Call at each step. `woke` is true if the revision has just left its sleep. */
  expireWake({ spec, time }: Observation, woke: boolean): void {
    if (this.#wake && (woke || time.nowMs >= this.#wake.atMs + idleLimitMs(spec))) this.#wake = undefined;
  }

  /** Keeps an instance for as long as a request that ended now would. */
  markActive({ time }: Observation): void {
    this.#activeAtMs = time.nowMs;
  }

  /** For times when the windows do not show the load that is to come. */
  keepForAWindow(instances: number, why: string, seen: Observation): void {
    this.#unmeasured =
      instances > 0 ? keeping(instances, why, seen.time.nowMs + seen.spec.scaling.windowMs) : undefined;
    if (instances > 0) this.markActive(seen);
  }

  /** A wake-up counts as activity whoever wrote it, or this replica would put the revision straight back to sleep. */
  wokenElsewhere({ time }: Observation): void {
    this.#wokenAtMs = time.nowMs;
  }

  /** Whether someone else's wake-up is so recent that news of its cause may still be on its way. */
  justWokenElsewhere({ time }: Observation): boolean {
    return time.nowMs < this.#wokenAtMs + PEER_LAG_MS;
  }

  /** Someone else's wake-up has turned out to be for no request. */
  forgetWokenElsewhere(): void {
    this.#wokenAtMs = Number.NEGATIVE_INFINITY;
  }

  measure({ time, spec, load }: Observation, decideNow: boolean): LoadSnapshot {
    const { scaling } = spec;
    const { sample, early, active, rate } = load;
    const idleAtMs = Math.max(load.activeUntilMs, this.#activeAtMs, this.#wokenAtMs) + idleLimitMs(spec);
    // An idle revision forgets its load, so that the next request starts fresh windows and a sleeper holds none.
    this.#windows = time.nowMs < idleAtMs ? (this.#windows ?? new LoadWindows()) : undefined;
    const byRate = scaling.metric === "rps";
    if (sample) this.#windows?.sample(byRate ? sample.requests : sample.concurrency, scaling);
    if (early) this.#windows?.estimate(byRate ? rate : active, scaling);
    return { ...(this.#windows?.averages ?? NO_AVERAGES), active, rate, idleAtMs, decideNow: early || decideNow };
  }
}
