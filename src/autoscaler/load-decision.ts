import type { ScalePolicy } from "../model/workload/revision.ts";
import type { LoadAverages } from "./load-windows.ts";

/** What one judgement of the load hands to the next. */
export interface LoadMemory {
  panic?: { refreshedAtMs: number; peak: number };
  /** The results that the scale-down delay may still hold, largest and oldest first. */
  recent: { atMs: number; desired: number }[];
}

export interface LoadFacts extends LoadAverages {
  ready: number;
  routed: boolean;
}

export interface Decision {
  desired: number;
  /** For a person, with the arithmetic. */
  reason: string;
}

export const NO_MEMORY: LoadMemory = { recent: [] };

/** The scale that the measured load asks for, by Knative's algorithm, before any bound. */
export function decideOnLoad(
  seen: LoadFacts,
  memory: LoadMemory,
  policy: ScalePolicy,
  nowMs: number,
): Decision & { memory: LoadMemory } {
  const ready = Math.max(1, seen.ready);
  const stable = instancesFor(seen.stable, policy.windowMs, ready, seen.routed, policy);
  const sudden = instancesFor(seen.panic, policy.panicWindowMs, ready, seen.routed, policy);

  let panic = memory.panic;
  if (sudden.unlimited / ready >= policy.panicThreshold) panic = { refreshedAtMs: nowMs, peak: panic?.peak ?? 0 };
  else if (panic && nowMs - panic.refreshedAtMs > policy.windowMs) panic = undefined;

  let decision: Decision = stable;
  if (panic) {
    const larger = sudden.desired >= stable.desired ? sudden : stable;
    decision =
      larger.desired >= panic.peak
        ? { desired: larger.desired, reason: `panic: ${larger.reason}` }
        : { desired: panic.peak, reason: `panic: holding its peak of ${panic.peak}; ${larger.reason}` };
    panic = { ...panic, peak: decision.desired };
  }

  const delayMs = seen.routed ? policy.scaleDownDelayMs : 0;
  const { desired, reason } = decision;
  const recent = memory.recent.filter((old) => nowMs - old.atMs < delayMs && old.desired > desired);
  const held = recent[0]?.desired;
  return {
    desired: held ?? desired,
    reason: held === undefined ? reason : `${reason}; scale-down-delay of ${seconds(delayMs)} holds ${held}`,
    memory: { panic, recent: [...recent, { atMs: nowMs, desired }] },
  };
}

function instancesFor(
  load: number,
  windowMs: number,
  ready: number,
  routed: boolean,
  policy: ScalePolicy,
): Decision & { unlimited: number } {
  // Without the epsilon, 2.1 / 0.7 would round up to 4.
  const unlimited = Math.max(0, Math.ceil(load / policy.target - 1e-9));
  const fewest = routed ? Math.floor(ready / policy.maxScaleDownRate) : 0;
  const most = Math.ceil(ready * policy.maxScaleUpRate);
  let desired = Math.min(most, Math.max(fewest, unlimited));
  let reason = `${policy.metric} ${short(load)} over ${seconds(windowMs)} / target ${short(policy.target)} needs ${unlimited}`;
  if (desired !== unlimited) {
    reason += `; the scale-${desired > unlimited ? "down" : "up"} rate allows ${desired} from ${ready} ready`;
  }
  if (unlimited > 0 && desired < policy.activationScale) {
    desired = policy.activationScale;
    reason += `; activation-scale is ${desired}`;
  }
  return { desired, reason, unlimited };
}

export function seconds(durationMs: number): string {
  return `${Math.round(durationMs / 1000)}s`;
}

function short(value: number): number {
  return Number(value.toPrecision(3));
}
