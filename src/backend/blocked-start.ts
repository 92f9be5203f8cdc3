import type { Problem } from "../model/condition.ts";
import { type KnownReason, traitsOf } from "../model/status/reasons.ts";

/** Something other than a crash that has kept an instance from starting, since it was first seen. */
export interface BlockedStart {
  /** The latest reason. */
  reason: string;
  sinceMs: number;
  /** The block began with a failed pull and not in a back-off, so the kubelet's next pull is only seconds away. */
  sawFirstPull: boolean;
  /** The kubelet has pulled the image again, in vain. */
  pulledAgain: boolean;
  /** The block has lasted past `givenUpAtMs`, and has been counted as a failure. */
  counted: boolean;
}

const PULL_BACK_OFF: KnownReason = "ImagePullBackOff";
/** The kubelet tries a pod again after 10 to 15 s, and the result takes a moment to show. */
const RETRY_MS = 25_000;
/** The limit when no second pull is seen. A back-off that began before Rouse looked may have minutes left. */
const PULL_RETRY_MS = 45_000;

/** Takes the problem that the platform now reports. One of another kind starts a new wait, since the start has got further. */
export function nextBlockedStart(
  before: BlockedStart | undefined,
  problem: Problem | undefined,
  nowMs: number,
): BlockedStart | undefined {
  if (!problem || traitsOf(problem.reason).patience === "deadline") return undefined;
  const { reason } = problem;
  if (!before || traitsOf(before.reason).patience !== traitsOf(reason).patience)
    return { reason, sinceMs: nowMs, sawFirstPull: isFailedPull(reason), pulledAgain: false, counted: false };
  const pulledAgain = before.pulledAgain || (before.reason === PULL_BACK_OFF && isFailedPull(reason));
  return { ...before, reason, pulledAgain };
}

/** When the block counts as a failure: once the platform's own retry has had its chance. */
export function givenUpAtMs({ reason, sinceMs, sawFirstPull, pulledAgain }: BlockedStart): number {
  const { patience } = traitsOf(reason);
  if (patience === "none") return sinceMs;
  if (patience !== "pull" || pulledAgain) return sinceMs + RETRY_MS;
  // A pod says `ImagePullBackOff` for as long as the second pull runs, and that one may take as long as any other.
  return sawFirstPull && reason === PULL_BACK_OFF ? Number.POSITIVE_INFINITY : sinceMs + PULL_RETRY_MS;
}

function isFailedPull(reason: string): boolean {
  return traitsOf(reason).patience === "pull" && reason !== PULL_BACK_OFF;
}
