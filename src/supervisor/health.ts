import { backoffMs } from "../model/clock.ts";
import type { Problem } from "../model/condition.ts";

/** One try at getting a revision to serve. Its instances are kept until it ends, even with no request waiting. */
interface Attempt {
  sinceMs: number;
  failedStarts: number;
}

/** Whether a revision works. A value: `nextHealth` makes the next one. */
export interface Health {
  wasReady: boolean;
  failure?: Problem;
  /** Starts in a row that did not end in an instance that stayed up. */
  failedStarts: number;
  /** Requests that find no instance get `revision-failed` instead of waiting. */
  refusing: boolean;
  attempt?: Attempt;
  /** Attempts since the failure began, for the backoff. */
  retries: number;
  retryAtMs?: number;
}

/** What is true of the revision's instances now, and what has happened to them since the last look. */
export interface Findings {
  /** The scale that the platform has been told. */
  replicas: number;
  ready: number;
  /** Ready instances that have stayed so for `min-ready`. */
  stable: number;
  /** New crashes, and new failures to start at all. `failedStart` is false for an instance that had been stable. */
  faults: { problem: Problem; failedStart: boolean }[];
  /** An instance has stopped passing its probes, and no crash explains it. */
  lost?: Problem;
  /** What the instances that are not ready are waiting for. */
  waitingFor?: Problem;
}

export interface HealthRules {
  initialTarget: number;
  progressDeadlineMs: number;
  routed: boolean;
}

const FAILED_STARTS_TO_REFUSE = 2;
const FIRST_RETRY_MS = 5_000;
const LONGEST_RETRY_MS = 300_000;

export function initialHealth(wasReady: boolean, failure: Problem | undefined, nowMs: number): Health {
  const attempt = wasReady || failure ? undefined : { sinceMs: nowMs, failedStarts: 0 };
  return { wasReady, failure, failedStarts: failure ? 1 : 0, refusing: false, attempt, retries: 0 };
}

export function nextHealth(before: Health, found: Findings, rules: HealthRules, nowMs: number): Health {
  const needed = before.wasReady ? 1 : rules.initialTarget;
  if (found.stable >= needed) return initialHealth(true, undefined, nowMs);

  let health = afterFaults(before, found);
  // A wake-up of a sound revision does not wait for `min-ready`.
  if (health.wasReady && !health.failure && found.ready > 0) return { ...health, refusing: false, attempt: undefined };

  health = health.attempt ? afterAttemptTime(health, health.attempt, found, rules, nowMs) : health;
  return health.attempt ? health : betweenAttempts(health, found, rules, nowMs);
}

/** When `nextHealth` will change its mind with no other news. */
export function nextHealthCheckAtMs({ attempt, retryAtMs }: Health, rules: HealthRules): number {
  return attempt ? deadlineOf(attempt, rules) : (retryAtMs ?? Number.POSITIVE_INFINITY);
}

function afterFaults(before: Health, found: Findings): Health {
  const newFailures = found.faults.filter((fault) => fault.failedStart).length;
  const failedStarts = before.failedStarts + newFailures;
  const problem = found.faults.at(-1)?.problem ?? before.failure ?? found.lost;
  return {
    ...before,
    failedStarts,
    failure: found.ready === 0 ? problem : before.failure,
    refusing: before.refusing || (newFailures > 0 && failedStarts >= FAILED_STARTS_TO_REFUSE),
    attempt: before.attempt && { ...before.attempt, failedStarts: before.attempt.failedStarts + newFailures },
  };
}

function afterAttemptTime(
  health: Health,
  attempt: Attempt,
  found: Findings,
  rules: HealthRules,
  nowMs: number,
): Health {
  if (nowMs >= deadlineOf(attempt, rules)) {
    const failure =
      found.ready === 0 && attempt.failedStarts > 0 ? health.failure : deadlineProblem(health, found, rules);
    return { ...health, failure, refusing: true, attempt: undefined };
  }
  // A new revision that is still wanted gets its whole deadline: what it depends on may be starting too.
  const patient = !health.wasReady && rules.routed;
  const givenUp = !patient && attempt.failedStarts > 0 && health.refusing;
  return givenUp ? { ...health, attempt: undefined } : health;
}

function betweenAttempts(health: Health, found: Findings, rules: HealthRules, nowMs: number): Health {
  const attempt = { sinceMs: nowMs, failedStarts: 0 };
  if (found.replicas > 0) return health.refusing ? health : { ...health, attempt, retryAtMs: undefined };

  // At zero the next request gets one fresh start, since the fault may have been mended.
  const asleep = { ...health, refusing: false };
  if (!health.failure || !rules.routed) return { ...asleep, retryAtMs: undefined };
  const retryAtMs = health.retryAtMs ?? nowMs + backoffMs(health.retries, FIRST_RETRY_MS, LONGEST_RETRY_MS);
  if (nowMs < retryAtMs) return { ...asleep, retryAtMs };
  return { ...asleep, attempt, retries: health.retries + 1, retryAtMs: undefined };
}

function deadlineOf(attempt: Attempt, rules: HealthRules): number {
  return attempt.sinceMs + (rules.progressDeadlineMs || Number.POSITIVE_INFINITY);
}

function deadlineProblem(health: Health, { ready, waitingFor }: Findings, rules: HealthRules): Problem {
  if (ready === 0 && waitingFor && waitingFor.reason !== "ProbeFailed") return waitingFor;
  const within = `within ${Math.round(rules.progressDeadlineMs / 1000)}s`;
  const summary = health.wasReady
    ? `No instance became ready and stayed up ${within}`
    : `Initial scale was never achieved: ${ready} of ${rules.initialTarget} instances were ready ${within}`;
  return { reason: "ProgressDeadlineExceeded", message: waitingFor ? `${summary}; ${waitingFor.message}` : summary };
}
