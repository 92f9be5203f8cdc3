import { revisionSpecWithDefaults } from "../../manifest/defaults.ts";
import type { Verdict } from "../../model/condition.ts";
import type { Container } from "../../model/workload/pod.ts";
import type { RevisionStatus } from "../../model/workload/revision.ts";
import { memoryAnnotations, memoryOf } from "../knative-objects/memory.ts";
import type { ContainerStatus, Revision, StoredRevisionStatus } from "../knative-objects/objects.ts";
import { pullableDigest } from "./image-digest.ts";

export function revisionFields(
  revision: Revision,
  observed: RevisionStatus | undefined,
  ready: Verdict,
): StoredRevisionStatus {
  const { status } = revision;
  if (!observed) return { ...status };
  const { spec } = revision;
  const allNamed = [...spec.containers, ...(spec.initContainers ?? [])].every(({ name }) => name);
  const { containers, initContainers } = allNamed ? spec : revisionSpecWithDefaults(spec);
  // A revision with an initial scale of 0 counts as ready at once. Do not store that if its Deployment is refused.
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
    // "" means that the pod runs by tag on a runtime whose digests may be for one architecture only. The stored digest
    // may be such a one, so drop it.
    const kept = reported === "" ? undefined : stored?.find((other) => other.name === name)?.imageDigest;
    return { name, imageDigest: pullableDigest(container, kept) ?? pullableDigest(container, reported) };
  });
}
