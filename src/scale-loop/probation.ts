import type { Problem } from "../model/condition.ts";
import type { Probation } from "../model/workload/revision.ts";

/** What real requests have done to a new revision, on all replicas. */
export interface Trial {
  total: number;
  failed: number;
  /** Crashes that came during or just after a request. */
  crashes: number;
  /** The time from the first of those crashes to the last. */
  crashSpanMs: number;
  lastCrash?: Problem;
  /** What is wrong with the revision now, if anything. */
  failure?: Problem;
  /** The time since the revision's first response. */
  elapsedMs: number;
}

/** Probation is counted from the first response, so that a revision cannot pass it by sleeping. */
export const PROBATION_MS = 300_000;
const FEWEST_FAILURES = 5;
/** One bad request can crash several runs in a row, because the proxy sends it again when its connection is lost. */
const ONE_INCIDENT_MS = 30_000;

export function judgeProbation(trial: Trial): Probation {
  const { total, failed, crashes, crashSpanMs, lastCrash, failure, elapsedMs } = trial;
  const fail = (message: string): Probation => ({ kind: "failed", problem: { reason: "RolledBack", message } });
  const times = crashes === 1 ? "once" : `${crashes} times`;
  const crashed = `crashed ${times} under requests, last with ${lastCrash?.reason}: ${lastCrash?.message}`;
  if (crashSpanMs >= ONE_INCIDENT_MS) return fail(`It ${crashed}`);
  if (failed >= FEWEST_FAILURES && failed * 2 > total) {
    const cause = crashes > 0 ? crashed : failure && `failed with ${failure.reason}: ${failure.message}`;
    return fail(`${failed} of its first ${total} responses were 5xx${cause ? `, and it ${cause}` : ""}`);
  }
  return { kind: elapsedMs >= PROBATION_MS ? "passed" : "open" };
}

/** Gathers this replica's part of a `Trial`. */
export class TrialRecord {
  readonly outcomes = { total: 0, failed: 0 };
  #crashes = 0;
  #firstCrashAtMs: number | undefined;
  #crashSpanMs = 0;
  #lastCrash: Problem | undefined;
  #startedAtMs: number | undefined;

  /** When the revision passes its probation, unless it has failed by then. */
  get endsAtMs(): number {
    return (this.#startedAtMs ?? Number.POSITIVE_INFINITY) + PROBATION_MS;
  }

  responded(status: number): void {
    this.outcomes.total++;
    if (status >= 500) this.outcomes.failed++;
  }

  crashedUnderRequests(crash: Problem, nowMs: number): void {
    this.#firstCrashAtMs ??= nowMs;
    this.#crashSpanMs = nowMs - this.#firstCrashAtMs;
    this.#crashes++;
    this.#lastCrash = crash;
  }

  judge(
    elsewhere: readonly { total: number; failed: number }[],
    failure: Problem | undefined,
    nowMs: number,
  ): Probation {
    const all = [this.outcomes, ...elsewhere];
    const total = all.reduce((sum, part) => sum + part.total, 0);
    if (total > 0) this.#startedAtMs ??= nowMs;
    return judgeProbation({
      total,
      failed: all.reduce((sum, part) => sum + part.failed, 0),
      crashes: this.#crashes,
      crashSpanMs: this.#crashSpanMs,
      lastCrash: this.#lastCrash,
      failure,
      elapsedMs: nowMs - (this.#startedAtMs ?? nowMs),
    });
  }
}
