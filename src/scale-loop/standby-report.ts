import type { Outcome } from "../autoscaler/decide.ts";
import type { Snapshot } from "../autoscaler/snapshot.ts";
import type { Instance } from "../model/instance.ts";
import type { StandbyReport } from "../model/report.ts";

/** What the admin API says of the instance that stands by. */
export function standbyReport(
  { reserved, resized }: Instance,
  { nowMs, wallMs, health }: Snapshot,
  { floors }: Outcome,
): StandbyReport {
  // The floor for a start lasts only until this replica has probed the instance.
  const ends = floors.filter(({ keeps, untilMs }) => !keeps && !(health.starting && untilMs === Infinity));
  const untilMs = Math.round(Math.max(...ends.map((floor) => floor.untilMs)) - nowMs + wallMs);
  return { sinceMs: resized?.sinceMs ?? wallMs, ...(Number.isFinite(untilMs) && { untilMs }), reserved };
}
