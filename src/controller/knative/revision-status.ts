import { revisionSpecWithDefaults } from "../../manifest/defaults.ts";
import type { Problem } from "../../model/condition.ts";
import type { Container } from "../../model/pod.ts";
import { holdUpReason, type RevisionStatus } from "../../model/revision.ts";
import { failed, TRUE, type Verdict, waiting, withReady } from "./conditions.ts";
import { pullableDigest } from "./image-digest.ts";
import { memoryAnnotations, memoryOf } from "./memory.ts";
import type { ContainerStatus, Revision, StoredRevisionStatus } from "./objects.ts";

/** Failures of the program itself. Any other means that it could not be given a place to run. */
const CONTAINER_REASONS = /^(ExitCode|OOMKilled|Probe|RolledBack)/;

/** A Revision's conditions. `observed` is absent when `obstacle` keeps it from being supervised at all. */
export function revisionVerdicts(
  observed: RevisionStatus | undefined,
  obstacle: Verdict | undefined,
  deployed: boolean,
): Record<string, Verdict> & { Ready: Verdict } {
  const failure = rollback(observed) ?? observed?.failure;
  const waitingFor = observed?.waitingFor;
  const otherwise =
    observed?.wasReady && deployed ? TRUE : waiting(holdUpReason(waitingFor) ?? "Deploying", waitingFor?.message);
  const ofContainer = failure !== undefined && CONTAINER_REASONS.test(failure.reason);
  return {
    ...withReady({
      ResourcesAvailable: obstacle ?? (failure && !ofContainer ? failed(failure) : otherwise),
      ContainerHealthy: failure && ofContainer ? failed(failure) : otherwise,
    }),
    Active: { ...activity(observed), severity: "Info" },
  };
}

export function revisionFields(
  revision: Revision,
  observed: RevisionStatus | undefined,
  ready: Verdict,
): StoredRevisionStatus {
  const { status } = revision;
  if (!observed) return { ...status };
  const { containers, initContainers } = revisionSpecWithDefaults(revision.spec);
  // With an initial scale of 0 the gateway calls a revision ready at once, even one whose Deployment is then refused.
  const wasReady = observed.wasReady && (ready.reason !== "WriteRefused" || memoryOf(revision).wasReady);
  return {
    annotations: memoryAnnotations({ ...observed, wasReady }),
    actualReplicas: observed.ready,
    desiredReplicas: observed.desired,
    containerStatuses: digests(containers, status?.containerStatuses, observed),
    initContainerStatuses: initContainers?.length
      ? digests(initContainers, status?.initContainerStatuses, observed)
      : undefined,
  };
}

function rollback(observed: RevisionStatus | undefined): Problem | undefined {
  return observed?.probation.kind === "failed" ? observed.probation.problem : undefined;
}

function activity(observed: RevisionStatus | undefined): Verdict {
  if (observed?.activity === "active") return TRUE;
  if (observed?.activity === "activating") {
    if (!observed.wasReady) return waiting("Deploying");
    return waiting("Queued", "Requests to the target are being buffered as resources are provisioned.");
  }
  if (observed?.failure?.reason === "ProgressDeadlineExceeded") {
    return failed({ reason: "TimedOut", message: "The target could not be activated." });
  }
  return failed({ reason: "NoTraffic", message: "The target is not receiving traffic." });
}

/** The first digest seen stays, even if the tag moves. One that an earlier release stored is checked like a new one. */
function digests(
  containers: Container[],
  stored: ContainerStatus[] | undefined,
  { imageDigests }: RevisionStatus,
): ContainerStatus[] {
  const seen = new Map(Object.entries(imageDigests));
  return containers.map((container) => {
    const { name = "" } = container;
    const reported = seen.get(name);
    // A pod that still runs by tag, on a runtime whose digests may be one architecture's, casts doubt on the stored one.
    const kept = reported === "" ? undefined : stored?.find((other) => other.name === name)?.imageDigest;
    return { name, imageDigest: pullableDigest(container, kept) ?? pullableDigest(container, reported) };
  });
}
