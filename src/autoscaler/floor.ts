import type { WakeCause } from "../model/workload/wake-up.ts";
import type { Snapshot } from "./snapshot.ts";

/** One reason to keep instances running. The target is the highest floor, or what the load asks for if that is more. */
export interface Floor {
  replicas: number;
  /** Shown as the reason for the scale while this floor sets it. */
  why: string;
  /** The floor ends then, and the scale is decided again. Infinity for a floor that ends on an event. */
  untilMs: number;
  /** `why` is followed by the reason that would apply without this floor. */
  showsAlternative?: boolean;
  /** What is recorded if this floor wakes the revision. Without it, `why` is. */
  cause?: WakeCause;
  /** The floor is a dependent's. It does not keep the revision's own dependencies awake, or no cycle would ever sleep. */
  borrowed?: boolean;
  /** An instance on standby is enough, if the revision has standby. */
  standby?: boolean;
  /** The floor follows the present scale, whatever that is. */
  keeps?: boolean;
}

/** A pure function that is asked at each step of a revision. */
export type FloorSource = (now: Snapshot) => Floor | undefined;

/** A floor that keeps the instances that run, for times when the measured load cannot be trusted to remove any. */
export function keeping(replicas: number, why: string, untilMs = Number.POSITIVE_INFINITY): Floor {
  return { replicas, why: `keeping ${replicas}: ${why}`, untilMs, keeps: true };
}

export function inEffect(floors: readonly Floor[], nowMs: number): Floor[] {
  return floors.filter(({ replicas, untilMs }) => replicas > 0 && nowMs < untilMs);
}
