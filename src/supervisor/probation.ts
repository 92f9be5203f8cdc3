import type { Problem } from "../model/condition.ts";
import type { Probation } from "../model/revision.ts";

/** What real requests have done to a new revision, on all replicas. */
export interface Trial {
  total: number;
  failed: number;
  /** Crashes that came during or just after a request. */
  crashes: number;
  lastCrash?: Problem;
  /** Since its first response. */
  elapsedMs: number;
}

/** Counted from the first response, so that a revision which sleeps through it is not passed untried. */
export const PROBATION_MS = 300_000;
const FEWEST_FAILURES = 5;
const FEWEST_CRASHES = 2;

export function judgeProbation({ total, failed, crashes, lastCrash, elapsedMs }: Trial): Probation {
  const fail = (message: string): Probation => ({ kind: "failed", problem: { reason: "RolledBack", message } });
  if (crashes >= FEWEST_CRASHES) {
    return fail(`It crashed ${crashes} times under requests, last with ${lastCrash?.reason}: ${lastCrash?.message}`);
  }
  if (failed >= FEWEST_FAILURES && failed * 2 > total)
    return fail(`${failed} of its first ${total} responses were 5xx`);
  return { kind: elapsedMs >= PROBATION_MS ? "passed" : "open" };
}

/** Gathers this replica's part of a `Trial`. */
export class TrialRecord {
  readonly outcomes = { total: 0, failed: 0 };
  #crashes = 0;
  #lastCrash: Problem | undefined;
  #startedAtMs: number | undefined;

  /** When it passes, unless it has failed by then. */
  get endsAtMs(): number {
    return (this.#startedAtMs ?? Number.POSITIVE_INFINITY) + PROBATION_MS;
  }

  responded(status: number): void {
    this.outcomes.total++;
    if (status >= 500) this.outcomes.failed++;
  }

  crashedUnderRequests(crash: Problem): void {
    this.#crashes++;
    this.#lastCrash = crash;
  }

  judge(elsewhere: readonly { total: number; failed: number }[], nowMs: number): Probation {
    const all = [this.outcomes, ...elsewhere];
    const total = all.reduce((sum, part) => sum + part.total, 0);
    if (total > 0) this.#startedAtMs ??= nowMs;
    return judgeProbation({
      total,
      failed: all.reduce((sum, part) => sum + part.failed, 0),
      crashes: this.#crashes,
      lastCrash: this.#lastCrash,
      elapsedMs: nowMs - (this.#startedAtMs ?? nowMs),
    });
  }
}
