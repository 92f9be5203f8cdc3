import type { FloorSource } from "../floor.ts";

/**
 * A start is seen through even if its client has given up, or a slow program would never get to serve. Only a ready
 * instance is shrunk, so this floor need not end a standby, as it would in a rollout or after a restart of the gateway.
 */
export const starting: FloorSource = ({ health }) =>
  health.starting
    ? { replicas: 1, why: "an instance is starting", untilMs: Number.POSITIVE_INFINITY, standby: true }
    : undefined;
