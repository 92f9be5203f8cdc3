import type { Cause } from "./failure.ts";

/** Upper bounds of the duration histograms' buckets. */
export const BUCKET_BOUNDS_MS = [1, 5, 25, 100, 250, 1_000, 2_500, 10_000, 60_000] as const;

/** A histogram kept as plain numbers, because a metrics library costs more than the rest of a request's bookkeeping. */
export class Durations {
  /** The count in each bucket, not cumulative. The last bucket has no upper bound. */
  readonly buckets: number[] = new Array<number>(BUCKET_BOUNDS_MS.length + 1).fill(0);
  sumMs = 0;

  observe(durationMs: number): void {
    let index = 0;
    while (durationMs > (BUCKET_BOUNDS_MS[index] ?? Number.POSITIVE_INFINITY)) index++;
    this.buckets[index] = (this.buckets[index] ?? 0) + 1;
    this.sumMs += durationMs;
  }
}

/** How often a revision has had one cause of failure, and the latest time. */
export interface FailureCount {
  cause: Cause;
  count: number;
  lastAtMs: number;
  instance?: string;
  address?: string;
  detail?: string;
  /** The request went back to the queue, so its client did not see the failure. */
  retried: boolean;
}

/** What became of a mirror's copy. It counts as sent once an instance has begun to answer it, with any status. */
export type CopyOutcome = "sent" | "asleep" | "busy" | "not-leader" | "skipped" | "over-limit" | "failed";

/** One revision's counters on this replica. */
export class RevisionStats {
  /** Finished requests by their status's first digit. Index 0 counts clients that left before any response. */
  readonly responses: number[] = [0, 0, 0, 0, 0, 0];
  /** From arrival until the response started. */
  readonly latency = new Durations();
  /** Time in the queue, counting only the requests that had to wait. */
  readonly queueWait = new Durations();
  readonly coldStart = new Durations();
  probeFailures = 0;
  crashes = 0;
  readonly failures = new Map<Cause, FailureCount>();
  /** The copies that mirrors have made for the revision. They are in none of the other counters. */
  readonly copies = new Map<CopyOutcome, number>();

  /** Returns how many failures the revision has now had with this cause. */
  countFailure(latest: Omit<FailureCount, "count">): number {
    const count = (this.failures.get(latest.cause)?.count ?? 0) + 1;
    this.failures.set(latest.cause, { ...latest, count });
    return count;
  }

  countResponse(status: number): void {
    const index = Math.min(5, (status / 100) | 0);
    this.responses[index] = (this.responses[index] ?? 0) + 1;
  }
}
