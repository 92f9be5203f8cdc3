import { type FloorSource, keeping } from "../floor.ts";

/** A replica of the gateway that is not heard may be sending requests, so nothing is removed meanwhile. */
export const silentReplica: FloorSource = ({ allHeard, workload }) =>
  allHeard ? undefined : keeping(workload.replicas, "a replica of the gateway is silent");
