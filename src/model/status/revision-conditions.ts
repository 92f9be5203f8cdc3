import { failed, type Problem, TRUE, type Verdict, waiting, withReady } from "../condition.ts";
import type { DeploymentState, RevisionMemory, RevisionStatus } from "../workload/revision.ts";
import { traitsOf } from "./reasons.ts";

/** A revision's conditions, by type. Only a Knative Revision has the two that Knative splits Ready into. */
export type RevisionConditions = Record<"Ready" | "Active", Verdict> &
  Partial<Record<"ContainerHealthy" | "ResourcesAvailable" | "DependenciesReady", Verdict>>;

/**
 * The one place that works out a revision's conditions: the controller stores them for `kubectl`, and the admin API
 * shows them. `deployment` is present only for a Knative Revision. `observed` is absent for one that cannot run at all,
 * and `deployment.problem` then says why.
 */
export function revisionConditions(
  observed: RevisionStatus | undefined,
  deployment: DeploymentState | undefined,
): RevisionConditions {
  const { exists = true, problem } = deployment ?? {};
  const failure = observed?.probation.kind === "failed" ? observed.probation.problem : observed?.failure;
  const ofProgram = failure !== undefined && traitsOf(failure.reason).fault === "program";
  const otherwise = observed?.wasReady && exists ? TRUE : starting(observed?.waitingFor, "Deploying");
  const { Ready, ...parts } = withReady({
    ResourcesAvailable: problem ?? (failure && !ofProgram ? failed(failure) : otherwise),
    ContainerHealthy: failure && ofProgram ? failed(failure) : otherwise,
  });
  const Active = { ...activity(observed), severity: "Info" };
  // This is only a warning: a revision that serves already stays Ready, whatever becomes of its dependencies.
  const trouble = observed?.dependencyProblem;
  const warnings = trouble && { DependenciesReady: { ...failed(trouble), severity: "Warning" } };
  if (!deployment) return { Ready, Active, ...warnings };
  return { Ready, Active: { ...Active, ...knativeWording(Active, observed?.failure) }, ...parts, ...warnings };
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
function starting(cause: Problem | undefined, usualReason: "Deploying" | "Queued"): Verdict {
  return waiting(!cause || traitsOf(cause.reason).usualWhileStarting ? usualReason : cause.reason, cause?.message);
}

function activity(observed: RevisionStatus | undefined): Verdict {
  if (observed?.activity === "active") return TRUE;
  if (observed?.activity !== "activating") return { status: "False", reason: "NoTraffic" };
  // Ready stays True through a wake-up, however stuck, so only this condition can say what the wake-up waits for.
  return starting(observed.failure ? undefined : observed.waitingFor, observed.wasReady ? "Queued" : "Deploying");
}

/** The reason and message that Knative's clients expect of Active, where Rouse has nothing more exact to say. */
function knativeWording({ reason, message }: Verdict, failure: Problem | undefined): Partial<Problem> {
  if (reason === "Queued")
    return { message: message ?? "Requests to the target are being buffered as resources are provisioned." };
  if (reason !== "NoTraffic") return {};
  return failure?.reason === "ProgressDeadlineExceeded"
    ? { reason: "TimedOut", message: "The target could not be activated." }
    : { message: "The target is not receiving traffic." };
}
