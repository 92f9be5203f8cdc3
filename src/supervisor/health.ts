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
  /** Includes those that are only too busy to answer their probe. */
  ready: number;
  /** Ready instances that have stayed so for `min-ready`. */
  stable: number;
  /** New crashes, and new failures to start at all. `failedStart` is false for an instance that had been stable. */
  faults: { problem: Problem; failedStart: boolean }[];
  /** An instance has stopped passing its probes, and no crash explains it. */
  lost?: Problem;
  /** What the instances that are not ready are waiting for. */
  waitingFor?: Problem;
  /** The gateway lacks the descriptors or ports to probe an instance, so nobody knows how that one is doing. */
  unprobed?: boolean;
}

export interface HealthRules {
  initialTarget: number;
  progressDeadlineMs: number;
  minReadyMs: number;
  routed: boolean;
  /** This replica sets the scale, so retries are its to make. */
  leading: boolean;
}

export const FAILED_STARTS_TO_REFUSE = 2;
const FIRST_RETRY_MS = 5_000;
const LONGEST_RETRY_MS = 300_000;
/** Time for the probe that ends `min-ready` to be answered. */
const LAST_PROBE_MS = 10_000;

export function initialHealth(wasReady: boolean, failure: Problem | undefined, nowMs: number): Health {
  const attempt = wasReady || failure ? undefined : { sinceMs: nowMs, failedStarts: 0 };
  return { wasReady, failure, failedStarts: failure ? 1 : 0, refusing: false, attempt, retries: 0 };
}

export function nextHealth(before: Health, found: Findings, rules: HealthRules, nowMs: number): Health {
  if (found.stable >= needed(before, rules)) return initialHealth(true, undefined, nowMs);
  // An attempt that the leader is not making would only time out, and hide the true reason.
  if (!rules.leading && found.replicas === 0) return initialHealth(before.wasReady, before.failure, nowMs);

  let health = afterFaults(before, found);
  // A wake-up of a sound revision does not wait for `min-ready`.
  if (health.wasReady && !health.failure && found.ready > 0) return { ...health, refusing: false, attempt: undefined };

  health = health.attempt ? afterAttemptTime(health, health.attempt, found, rules, nowMs) : health;
  return health.attempt ? health : betweenAttempts(health, found, rules, nowMs);
}

/** When `nextHealth` will change its mind with no other news. */
export function nextHealthCheckAtMs(health: Health, found: Findings, rules: HealthRules): number {
  const { attempt, retryAtMs = Number.POSITIVE_INFINITY } = health;
  return attempt ? deadlineOf(health, attempt, found, rules) : retryAtMs;
}

function needed({ wasReady }: Health, rules: HealthRules): number {
  return wasReady ? 1 : rules.initialTarget;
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
  if (nowMs >= deadlineOf(health, attempt, found, rules)) {
    if (found.unprobed) return { ...health, attempt: { ...attempt, sinceMs: nowMs } };
    const explained = found.ready === 0 && attempt.failedStarts > 0;
    const failure = (explained && health.failure) || deadlineProblem(health, found, rules);
    return { ...health, failure, refusing: true, attempt: undefined };
  }
  // A new revision that is still wanted gets its whole deadline: what it depends on may be starting too.
  const patient = !health.wasReady && rules.routed;
  if (patient || attempt.failedStarts === 0 || !health.refusing) return health;
  // Giving up always leaves a failure, since that is what brings a retry.
  const failure = health.failure ?? found.faults.at(-1)?.problem ?? found.waitingFor;
  return failure ? { ...health, failure, attempt: undefined } : health;
}

function betweenAttempts(health: Health, found: Findings, rules: HealthRules, nowMs: number): Health {
  const attempt = { sinceMs: nowMs, failedStarts: 0 };
  if (found.replicas > 0 && !health.refusing) return { ...health, attempt, retryAtMs: undefined };

  // At zero the next request gets one fresh start, since the fault may have been mended.
  const resting = { ...health, refusing: found.replicas > 0 };
  // While enough instances exist, it is the platform that tries them again.
  const ours = rules.leading && rules.routed && found.replicas < needed(health, rules);
  if (!health.failure || !ours) return { ...resting, retryAtMs: undefined };
  const retryAtMs = health.retryAtMs ?? nowMs + backoffMs(health.retries, FIRST_RETRY_MS, LONGEST_RETRY_MS);
  if (nowMs < retryAtMs) return { ...resting, retryAtMs };
  return { ...resting, attempt, retries: health.retries + 1, retryAtMs: undefined };
}

/** Instances that answered in time get to finish `min-ready`. */
function deadlineOf(health: Health, attempt: Attempt, found: Findings, rules: HealthRules): number {
  const graceMs = found.ready >= needed(health, rules) ? rules.minReadyMs + LAST_PROBE_MS : 0;
  return attempt.sinceMs + (rules.progressDeadlineMs || Number.POSITIVE_INFINITY) + graceMs;
}

function deadlineProblem(health: Health, { ready, waitingFor }: Findings, rules: HealthRules): Problem {
  if (ready === 0 && waitingFor && waitingFor.reason !== "ProbeFailed") return waitingFor;
  const within = `within ${Math.round(rules.progressDeadlineMs / 1000)}s`;
  let summary = `Initial scale was never achieved: ${ready} of ${rules.initialTarget} instances were ready ${within}`;
  if (ready >= needed(health, rules)) summary = `Its instances answered ${within}, but not throughout min-ready`;
  else if (health.wasReady) summary = `No instance became ready ${within}`;
  return { reason: "ProgressDeadlineExceeded", message: waitingFor ? `${summary}; ${waitingFor.message}` : summary };
}
