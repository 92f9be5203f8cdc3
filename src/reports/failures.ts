import type { RevisionInspector } from "../model/inspector.ts";
import { CAUSES } from "../model/status/failure.ts";
import { type FailureReport, RECENT_FAILURE_MINUTES, type RevisionReport } from "../model/status/report.ts";

/** A revision's report, with the failures of requests that this replica has seen. */
export function reportWithFailures(revision: RevisionInspector, nowMs: number): RevisionReport {
  const failures = Array.from(revision.stats.failures.values(), (failure): FailureReport => {
    const { kind, ...about } = CAUSES[failure.cause];
    return { ...failure, error: kind, ...about, recent: nowMs - failure.lastAtMs < RECENT_FAILURE_MINUTES * 60_000 };
  });
  return failures.length === 0 ? revision.report() : { ...revision.report(), failures: failures.sort(latestFirst) };
}

/** The latest recent failure that reached a client and was not the client's own fault. */
export function latestFailure(...revisions: RevisionReport[]): FailureReport | undefined {
  const failures = revisions.flatMap(({ failures = [] }) => failures).sort(latestFirst);
  return failures.find(({ recent, retried, blame }) => recent && !retried && blame !== "client");
}

function latestFirst(one: FailureReport, other: FailureReport): number {
  return other.lastAtMs - one.lastAtMs;
}
