import { type FloorSource, keeping } from "../floor.ts";

/** A replica of the gateway that is not heard may be sending requests, so nothing is removed or shrunk meanwhile. */
export const silentReplica: FloorSource = ({ allHeard, workload, phase }) =>
  allHeard
    ? undefined
    : { ...keeping(workload.replicas, "a replica of the gateway is silent"), standby: phase === "standby" };
