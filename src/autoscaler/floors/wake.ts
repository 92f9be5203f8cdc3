import type { FloorSource } from "../floor.ts";

/** A call of `wake` starts one instance, and its reason is recorded with that change of the scale. */
export const wake: FloorSource = ({ wakeReason, load }) =>
  wakeReason === undefined ? undefined : { replicas: 1, why: wakeReason, untilMs: load.idleAtMs };
