import type { Problem } from "../model/condition.ts";

/** Something other than a crash that has kept an instance from starting, since it was first seen. */
export interface BlockedStart {
  /** The latest reason. */
  reason: string;
  sinceMs: number;
  /** It began with a failed pull and not in a back-off, so the kubelet's next pull is only seconds away. */
  sawFirstPull: boolean;
  /** The kubelet has pulled the image again, in vain. */
  pulledAgain: boolean;
  /** It has outlasted our patience, and has been counted as a failure. */
  counted: boolean;
}

/** These can take any time to clear, so they are waited out until the progress deadline. */
const OPEN_ENDED = new Set(["Unschedulable", "SchedulingGated", "ProbeFailed"]);
/** No retry can mend these. */
const PERMANENT = new Set(["InvalidImageName", "ErrImageNeverPull"]);
const PULL_FAILURES = new Set(["ErrImagePull", "RegistryUnavailable", "SignatureValidationFailed"]);
const PULL_BACK_OFF = "ImagePullBackOff";
/** The kubelet tries a pod again after 10 to 15 s, and the result takes a moment to show. */
const RETRY_MS = 25_000;
/** For when no second pull is in sight: a back-off that we did not see begin may have minutes left. */
const PULL_RETRY_MS = 45_000;

/** Takes the platform's latest word. A block of another kind is a new one: the start has got further. */
export function nextBlockedStart(
  before: BlockedStart | undefined,
  problem: Problem | undefined,
  nowMs: number,
): BlockedStart | undefined {
  if (!problem || OPEN_ENDED.has(problem.reason)) return undefined;
  const { reason } = problem;
  if (!before || kindOf(before.reason) !== kindOf(reason))
    return { reason, sinceMs: nowMs, sawFirstPull: PULL_FAILURES.has(reason), pulledAgain: false, counted: false };
  const pulledAgain = before.pulledAgain || (before.reason === PULL_BACK_OFF && PULL_FAILURES.has(reason));
  return { ...before, reason, pulledAgain };
}

/** When the platform's own retry has had its chance. */
export function givenUpAtMs({ reason, sinceMs, sawFirstPull, pulledAgain }: BlockedStart): number {
  if (PERMANENT.has(reason)) return sinceMs;
  if (kindOf(reason) !== "pull" || pulledAgain) return sinceMs + RETRY_MS;
  // A pod says `ImagePullBackOff` for as long as the second pull runs, and that one may take as long as any other.
  return sawFirstPull && reason === PULL_BACK_OFF ? Number.POSITIVE_INFINITY : sinceMs + PULL_RETRY_MS;
}

function kindOf(reason: string): "pull" | "mount" | "permanent" | "other" {
  if (PULL_FAILURES.has(reason) || reason === PULL_BACK_OFF) return "pull";
  if (PERMANENT.has(reason)) return "permanent";
  return reason === "FailedMount" ? "mount" : "other";
}
