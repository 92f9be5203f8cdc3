import type { Outcome } from "../autoscaler/decide.ts";
import type { Snapshot } from "../autoscaler/snapshot.ts";
import type { StandbyReport } from "../model/status/report.ts";
import type { Instance } from "../model/workload/instance.ts";
import type { StepPlan } from "./plan.ts";

type StandbyPlan = Pick<StepPlan, "phase" | "standby" | "standbyReport" | "wantedOnStandby" | "growing">;

/**
 * What a step's plan says of standby. `standing` is the instance that stood by when the step began, and `growing` is
 * true if this replica has asked for its full size.
 */
export function standbyPlan(
  now: Snapshot,
  outcome: Outcome,
  standing: Instance | undefined,
  growing: boolean,
): StandbyPlan {
  const { spec, role, ready } = now;
  const phase = now.phase === "standby" && growing ? "serving" : now.phase;
  const onStandby = phase === "standby";
  const needsNoMore = outcome.floors.every(({ borrowed, standby }) => borrowed || standby);
  return {
    phase,
    growing,
    standby: onStandby || (role === "leader" && outcome.standby && ready > 0),
    standbyReport: onStandby && standing ? reportOf(standing, now, outcome) : undefined,
    // An instance that is starting needs its dependencies at their full size.
    wantedOnStandby: spec.standby !== undefined && needsNoMore && (onStandby || ready > 0),
  };
}

function reportOf({ reserved, resized }: Instance, now: Snapshot, { floors }: Outcome): StandbyReport {
  const { nowMs, wallMs, health } = now;
  // The floor for a start lasts only until this replica has probed the instance.
  const lasting = floors.filter(({ keeps, untilMs }) => !keeps && !(health.starting && untilMs === Infinity));
  const untilMs = Math.round(Math.max(...lasting.map((floor) => floor.untilMs)) - nowMs + wallMs);
  return { sinceMs: resized?.sinceMs ?? wallMs, ...(Number.isFinite(untilMs) && { untilMs }), reserved };
}
