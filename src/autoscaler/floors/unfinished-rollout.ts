import { type FloorSource, keeping } from "../floor.ts";

const WHY = "a rollout has no ready instance yet, and the old ones could not be started again";

/**
 * While only old instances serve, one that is removed would be replaced from a template that may never work. An instance
 * on standby is not removed, so that is enough.
 */
export const unfinishedRollout: FloorSource = ({ spec, workload }) =>
  workload.onlyOldServe && spec.routed ? { ...keeping(workload.replicas, WHY), standby: true } : undefined;
