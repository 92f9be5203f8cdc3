import { type Workload, WriteError } from "../../../model/platform.ts";
import type { RevisionPort, WorkloadRef } from "../../../model/workload/revision.ts";
import { instancesOf } from "../pods/endpoint-slice.ts";
import { ownerKey } from "../pods/pod.ts";
import type { ClusterState } from "../state/cluster-state.ts";
import { CachedState, type SeenState } from "./cached-state.ts";

/**
 * A Service whose workload did not opt in to scaling. Its instances come from EndpointSlices, and nothing is written.
 */
export function serviceWorkload(
  cluster: ClusterState,
  ref: WorkloadRef,
  ports: readonly RevisionPort[],
  onChange: () => void,
): Workload {
  const compute = (): SeenState | undefined => {
    if (!cluster.get(ref)) return undefined;
    const instances = instancesOf(cluster.slices.get(ownerKey(ref)), ports);
    const replicas = instances.filter(({ terminating }) => !terminating).length;
    return { replicas, instances, rollingOut: false };
  };
  const cached = new CachedState(cluster, ref, compute, onChange);
  return {
    state: () => cached.get(),
    wouldRemove: () => [],
    scale: () => Promise.reject(new WriteError("refused", `the Service ${ref.name} cannot be scaled`)),
    close: () => cached.close(),
  };
}
