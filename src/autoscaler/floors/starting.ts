import type { FloorSource } from "../floor.ts";

/** A start is seen through even if its client has given up, or a slow program would never get to serve. */
export const starting: FloorSource = ({ health }) =>
  health.starting ? { replicas: 1, why: "an instance is starting", untilMs: Number.POSITIVE_INFINITY } : undefined;
