// What a pod's marker and status say about its size. The cache keeps only this, and not the resources of every pod.
import { isRouseManager } from "../../../manifest/own-class.ts";
import type { Instance } from "../../../model/workload/instance.ts";
import { reservationOf } from "../../../model/workload/resources.ts";
import type { ContainerStatus, RawPod } from "./raw-pod.ts";
import { isMarked, readMarker } from "./resize-marker.ts";
import { changesTo, exceeding, raisesLimit, type Sizes, sizesOf, withSizes } from "./sizes.ts";

/** The state of a marked pod. */
export interface ResizeState {
  /** Absent if the marker cannot be read. */
  full: Sizes | undefined;
  /** The spec has another size than the full one. */
  changed: boolean;
  /** A container runs under a lower CPU limit than its full one, or will once the kubelet has followed the spec. */
  throttled: boolean;
  /** Why the kubelet has not given the pod the size that it is marked for. */
  pending: string | undefined;
}

type Observed = Pick<Instance, "resized" | "reserved" | "cannotGrow"> & { resize?: ResizeState };

export function observeResize(raw: RawPod, statuses: readonly ContainerStatus[]): Observed {
  const condition = raw.status?.conditions?.find(
    ({ type, status }) => type === "PodResizePending" && status === "True",
  );
  if (!condition && !isMarked(raw)) return {};
  const why = condition && (condition.message || condition.reason || "the kubelet has not accepted the resize");
  const marker = readMarker(raw);
  const desired = sizesOf(raw.spec);
  const actual = reportedSizes(raw, statuses, ({ resources }) => resources);
  const allocated = reportedSizes(raw, statuses, (status) => ({
    requests: status.allocatedResources ?? status.resources?.requests,
  }));

  // The condition stays for a moment after the resize that it was about has been replaced, so the amounts are compared.
  const ours = raw.metadata.managedFields?.some((by) => isRouseManager(by.manager) && by.subresource === "resize");
  const waitsToGrow = why && ours && marker?.kind !== "boost" && exceeding(desired, allocated).size > 0;
  const message = `The node cannot give pod ${raw.metadata.name} its full size back: ${why}`;
  const observed: Observed = waitsToGrow ? { cannotGrow: { reason: "CannotGrow", message } } : {};
  if (!isMarked(raw)) return observed;
  if (!marker)
    return { ...observed, resize: { full: undefined, changed: false, throttled: false, pending: undefined } };

  const { kind, sinceMs, full } = marker;
  return {
    ...observed,
    resized: { kind, sinceMs },
    // As for the scheduler, a shrink counts only once the kubelet has accepted it.
    reserved: reservationOf(withSizes(raw.spec, exceeding(allocated, desired))),
    resize: {
      full,
      changed: changesTo(desired, full).size > 0,
      throttled: raisesLimit(actual, full) || raisesLimit(desired, full),
      pending: waitsToGrow ? undefined : why,
    },
  };
}

function reportedSizes(
  { spec }: RawPod,
  statuses: readonly ContainerStatus[],
  resourcesOf: (status: ContainerStatus) => ContainerStatus["resources"],
): Sizes {
  const reported = ({ name }: { name?: string }) => {
    const status = statuses.find((each) => each.name === name);
    return { name, resources: status && resourcesOf(status) };
  };
  return sizesOf({ containers: spec.containers.map(reported), initContainers: spec.initContainers?.map(reported) });
}
