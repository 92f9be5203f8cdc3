import { FAILED_STARTS_TO_REFUSE, type InstanceSummary } from "../backend/step.ts";
import { backoffMs } from "../model/clock.ts";
import type { Problem } from "../model/condition.ts";
import { traitsOf } from "../model/status/reasons.ts";

/** One try at getting a revision to serve. Its instances are kept until it ends, even with no request waiting. */
interface Attempt {
  sinceMs: number;
  failedStarts: number;
}

/** Whether a revision works. It is never changed: `nextHealth` makes the next one. */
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

export interface HealthRules {
  initialTarget: number;
  progressDeadlineMs: number;
  minReadyMs: number;
  routed: boolean;
  /** This replica sets the scale, so it is the one that retries a failed revision. */
  leading: boolean;
  /** The scale is zero, or this replica's write of zero may have happened, so no instance is expected. */
  asleep: boolean;
}

const FIRST_RETRY_MS = 5_000;
const LONGEST_RETRY_MS = 300_000;
/** The time allowed for an answer to the probe that ends `min-ready`. */
const LAST_PROBE_MS = 10_000;

export function initialHealth(wasReady: boolean, failure: Problem | undefined, nowMs: number): Health {
  const attempt = wasReady || failure ? undefined : { sinceMs: nowMs, failedStarts: 0 };
  return { wasReady, failure, failedStarts: failure ? 1 : 0, refusing: false, attempt, retries: 0 };
}

export function nextHealth(before: Health, found: InstanceSummary, rules: HealthRules, nowMs: number): Health {
  if (found.stable >= needed(before, rules)) return initialHealth(true, undefined, nowMs);
  // A follower drops its attempt while the revision sleeps. Nothing is starting, so the attempt would only time out,
  // and the timeout would replace the true reason for the failure.
  if (!rules.leading && rules.asleep) return initialHealth(before.wasReady, before.failure, nowMs);

  // The failure was a dependency's and ends with it, however long this revision's own start still takes.
  const blameless = before.failure?.reason === "DependencyFailed" && !found.dependencyFailing;
  let health = afterFaults(blameless ? initialHealth(before.wasReady, undefined, nowMs) : before, found);
  // A wake-up of a sound revision does not wait for `min-ready`.
  if (health.wasReady && !health.failure && found.ready > 0) return { ...health, refusing: false, attempt: undefined };

  health = health.attempt ? afterAttemptTime(health, health.attempt, found, rules, nowMs) : health;
  return health.attempt ? health : betweenAttempts(health, found, rules, nowMs);
}

/** When `nextHealth` will give another answer although nothing else has changed. */
export function nextHealthCheckAtMs(health: Health, found: InstanceSummary, rules: HealthRules): number {
  const { attempt, retryAtMs = Number.POSITIVE_INFINITY } = health;
  return attempt ? deadlineOf(health, attempt, found, rules) : retryAtMs;
}

function needed({ wasReady }: Health, rules: HealthRules): number {
  return wasReady ? 1 : rules.initialTarget;
}

function afterFaults(before: Health, found: InstanceSummary): Health {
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
  found: InstanceSummary,
  rules: HealthRules,
  nowMs: number,
): Health {
  if (nowMs >= deadlineOf(health, attempt, found, rules)) {
    if (found.unprobed) return { ...health, attempt: { ...attempt, sinceMs: nowMs } };
    const explained = found.ready === 0 && attempt.failedStarts > 0;
    const failure = (explained && health.failure) || deadlineProblem(health, found, rules);
    return { ...health, failure, refusing: true, attempt: undefined };
  }
  // A new revision that is still routed to gets its whole deadline, since what it depends on may be starting too.
  const patient = !health.wasReady && rules.routed;
  if (patient || attempt.failedStarts === 0 || !health.refusing) return health;
  // An attempt is given up only with a failure to record, because only a recorded failure is retried later.
  const failure = health.failure ?? found.faults.at(-1)?.problem ?? found.waitingFor;
  return failure ? { ...health, failure, attempt: undefined } : health;
}

function betweenAttempts(health: Health, found: InstanceSummary, rules: HealthRules, nowMs: number): Health {
  const attempt = { sinceMs: nowMs, failedStarts: 0 };
  if (!rules.asleep && !health.refusing) return { ...health, attempt, retryAtMs: undefined };

  // At zero the next request gets one fresh start, since the fault may have been fixed.
  const resting = { ...health, refusing: !rules.asleep };
  // While enough instances exist, the platform restarts them by itself, so Rouse has nothing to retry.
  const ours = rules.leading && rules.routed && (rules.asleep || found.replicas < needed(health, rules));
  if (!health.failure || !ours) return { ...resting, retryAtMs: undefined };
  const retryAtMs = health.retryAtMs ?? nowMs + backoffMs(health.retries, FIRST_RETRY_MS, LONGEST_RETRY_MS);
  if (nowMs < retryAtMs) return { ...resting, retryAtMs };
  return { ...resting, attempt, retries: health.retries + 1, retryAtMs: undefined };
}

/** Instances that answered in time get to finish `min-ready`. */
function deadlineOf(health: Health, attempt: Attempt, found: InstanceSummary, rules: HealthRules): number {
  const graceMs = found.ready >= needed(health, rules) ? rules.minReadyMs + LAST_PROBE_MS : 0;
  return (
    Math.max(attempt.sinceMs, found.deadlineFromMs ?? -Infinity) +
    (rules.progressDeadlineMs || Number.POSITIVE_INFINITY) +
    graceMs
  );
}

function deadlineProblem(health: Health, { ready, waitingFor }: InstanceSummary, rules: HealthRules): Problem {
  if (ready === 0 && waitingFor && !traitsOf(waitingFor.reason).usualWhileStarting) return waitingFor;
  const within = `within ${Math.round(rules.progressDeadlineMs / 1000)}s`;
  let summary = `Initial scale was never achieved: ${ready} of ${rules.initialTarget} instances were ready ${within}`;
  if (ready >= needed(health, rules)) summary = `Its instances answered ${within}, but not throughout min-ready`;
  else if (health.wasReady) summary = `No instance became ready ${within}`;
  return { reason: "ProgressDeadlineExceeded", message: waitingFor ? `${summary}; ${waitingFor.message}` : summary };
}
