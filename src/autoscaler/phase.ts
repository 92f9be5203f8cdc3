import type { RevisionStatus } from "../model/workload/revision.ts";

/** Where a scaled revision is in its life. docs/architecture.md has the diagram. */
export type Phase =
  /** The platform's scale is zero. Instances may still be terminating. */
  | "asleep"
  /** The scale is above zero, and no instance is ready. */
  | "waking"
  | "serving"
  /** The last instance is ready, has been shrunk or stopped, and has not been asked to grow. */
  | "standby"
  /** The target is zero, and the platform's scale is not yet. */
  | "draining";

/** The kinds of change of the scale, which differ in how urgent they are. */
export type ScaleChange = "wake" | "grow" | "shrink";

/** `replicas` is the platform's scale, and `target` is the latest decision. */
export function nextPhase(
  before: Phase,
  now: { replicas: number; ready: number; target: number; standby?: boolean },
): Phase {
  if (now.replicas === 0) return "asleep";
  // Something else has just woken the revision, and the target of zero was decided before that.
  if (now.target === 0 && before !== "asleep") return "draining";
  if (now.standby) return "standby";
  return now.ready > 0 ? "serving" : "waking";
}

export function changeOf(from: number, to: number): ScaleChange {
  if (to < from) return "shrink";
  return from === 0 ? "wake" : "grow";
}

/** Knative's status follows the target, so it says "activating" before the platform's scale has been written. */
export function activityOf(target: number, ready: number): RevisionStatus["activity"] {
  if (target === 0) return "inactive";
  return ready > 0 ? "active" : "activating";
}
