import { type Workload, type WorkloadState, WriteError } from "../../../model/platform.ts";
import type { RevisionPort, WorkloadRef } from "../../../model/revision.ts";
import type { ClusterState } from "../cluster-state.ts";
import { instancesOf } from "./endpoint-slice.ts";
import { FollowedState } from "./followed-state.ts";
import { ownerKey } from "./pod.ts";

/** A backend that did not opt in: followed through its EndpointSlices, and never touched. */
export function serviceWorkload(
  cluster: ClusterState,
  ref: WorkloadRef,
  ports: readonly RevisionPort[],
  onChange: () => void,
): Workload {
  const compute = (): WorkloadState | undefined => {
    if (!cluster.get(ref)) return undefined;
    const instances = instancesOf(cluster.slices.get(ownerKey(ref)), ports);
    const replicas = instances.filter(({ terminating }) => !terminating).length;
    return { replicas, instances, rollingOut: false, stale: !cluster.live(ref) };
  };
  const followed = new FollowedState(compute, (changed) => cluster.subscribe(ref, changed), onChange);
  return {
    state: () => followed.get(),
    wouldRemove: () => [],
    scale: () => Promise.reject(new WriteError("refused", `the Service ${ref.name} cannot be scaled`)),
    close: () => followed.close(),
  };
}
