import { type FloorSource, keeping } from "../floor.ts";

const WHY = "a rollout has no ready instance yet, and the old ones could not be started again";

/** While only old instances serve, one that is removed would be replaced from a template that may never work. */
export const unfinishedRollout: FloorSource = ({ spec, workload, phase }) =>
  workload.onlyOldServe && spec.routed
    ? { ...keeping(workload.replicas, WHY), standby: phase === "standby" }
    : undefined;
