import type { Floor } from "./floor.ts";
import { seconds } from "./load-decision.ts";
import type { Snapshot } from "./snapshot.ts";

/** When the revision last ceased to need a full-sized instance. -Infinity once it has gone to zero. */
export type StandbyPeriod = "in-use" | { sinceMs: number };

export interface StandbyOutcome {
  /** Absent while it is unknown, as in a gateway that has just started. */
  period?: StandbyPeriod;
  floor?: Floor;
  /** Nothing needs more than an instance on standby. */
  enough: boolean;
}

/** Follows the time on standby, which begins when the revision would have gone to zero. `floors` are in effect. */
export function decideStandby(
  now: Snapshot,
  before: StandbyPeriod | undefined,
  floors: readonly Floor[],
): StandbyOutcome {
  const { nowMs, spec, load, health } = now;
  if (!spec.standby || !spec.routed) return { enough: false };
  if (nowMs < load.idleAtMs || floors.some(({ standby }) => !standby)) return { period: "in-use", enough: false };
  const sinceMs = periodStartMs(now, before);
  const period = sinceMs === undefined ? undefined : { sinceMs };
  // A revision that has failed needs all its resources to recover, and is retried as any other is.
  if (!health.wasReady || health.failure) return { period, enough: false };

  const { durationMs } = spec.standby;
  const always = durationMs === Number.POSITIVE_INFINITY;
  const untilMs = always ? durationMs : (sinceMs ?? Number.NEGATIVE_INFINITY) + durationMs;
  const why = always ? "one instance always stands by" : `the last instance stands by for ${seconds(durationMs)}`;
  const floor = nowMs < untilMs ? { replicas: 1, why, untilMs, standby: true, showsAlternative: true } : undefined;
  return { period, floor, enough: true };
}

function periodStartMs(
  { nowMs, role, workload, standbySinceMs }: Snapshot,
  before: StandbyPeriod | undefined,
): number | undefined {
  const ownMs = before === "in-use" ? nowMs : before?.sinceMs;
  // The instance records the leader's decision, which a follower must go on from if it comes to lead. An instance that
  // could not grow still has the record from before its latest request.
  if (role !== "leader" && standbySinceMs !== undefined) return Math.max(standbySinceMs, ownMs ?? standbySinceMs);
  if (workload.replicas === 0) return role === "observer" ? undefined : Number.NEGATIVE_INFINITY;
  return ownMs ?? standbySinceMs;
}
