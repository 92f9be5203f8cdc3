import { failed, TRUE, type Verdict, waiting, withReady } from "./condition.ts";
import { traitsOf } from "./reasons.ts";
import type { DeploymentState, RevisionMemory, RevisionStatus } from "./revision.ts";

/** The conditions that Knative defines for a Revision, by type. */
export type RevisionConditions = Record<"Ready" | "Active" | "ContainerHealthy" | "ResourcesAvailable", Verdict>;

/**
 * The one place that works out a revision's conditions: the controller stores them for `kubectl`, and the admin API
 * shows them. `observed` is absent for a revision that cannot run at all, and `deployment.problem` then says why.
 */
export function revisionConditions(
  observed: RevisionStatus | undefined,
  deployment: DeploymentState = { exists: true },
): RevisionConditions {
  const failure = observed?.probation.kind === "failed" ? observed.probation.problem : observed?.failure;
  const ofProgram = failure !== undefined && traitsOf(failure.reason).fault === "program";
  const otherwise = observed?.wasReady && deployment.exists ? TRUE : starting(observed, "Deploying");
  return {
    ...withReady({
      ResourcesAvailable: deployment.problem ?? (failure && !ofProgram ? failed(failure) : otherwise),
      ContainerHealthy: failure && ofProgram ? failed(failure) : otherwise,
    }),
    Active: { ...activity(observed), severity: "Info" },
  };
}

/**
 * Combines what the gateway has seen with what the controller remembers, since either may be ahead of the other.
 * The controller opens a probation and calls it off. The gateway only decides how an open one ends.
 */
export function withMemory(seen: RevisionStatus, { wasReady, probation }: RevisionMemory): RevisionStatus {
  return {
    ...seen,
    wasReady: seen.wasReady || wasReady,
    probation: probation.kind === "open" && seen.probation.kind !== "off" ? seen.probation : probation,
  };
}

/** Names what holds up the start, or gives `usualReason` if it only waits for what every start waits for. */
function starting(observed: RevisionStatus | undefined, usualReason: "Deploying" | "Queued"): Verdict {
  const cause = observed?.waitingFor;
  return waiting(!cause || traitsOf(cause.reason).usualWhileStarting ? usualReason : cause.reason, cause?.message);
}

/** The reasons and messages are Knative's own, which its clients expect, unless more is known of a start. */
function activity(observed: RevisionStatus | undefined): Verdict {
  if (observed?.activity === "active") return TRUE;
  if (observed?.activity === "activating") {
    const usualReason = observed.wasReady ? "Queued" : "Deploying";
    // Ready stays True through a wake-up, however stuck, so only this condition can say what the wake-up waits for.
    if (observed.waitingFor && !observed.failure) return starting(observed, usualReason);
    if (!observed.wasReady) return waiting(usualReason);
    return waiting(usualReason, "Requests to the target are being buffered as resources are provisioned.");
  }
  if (observed?.failure?.reason === "ProgressDeadlineExceeded") {
    return failed({ reason: "TimedOut", message: "The target could not be activated." });
  }
  return failed({ reason: "NoTraffic", message: "The target is not receiving traffic." });
}
