import type { Problem } from "../model/condition.ts";
import { idleLimitMs, type ScaleDecision } from "../model/workload/revision.ts";
import { type Ceiling, ceilingOf } from "./ceiling.ts";
import { type Floor, inEffect } from "./floor.ts";
import { type Decision, decideOnLoad, type LoadMemory, NO_MEMORY, seconds } from "./load-decision.ts";
import { type Move, nextMove } from "./next-move.ts";
import { replacementFloor } from "./replacement.ts";
import type { Snapshot } from "./snapshot.ts";
import { decideStandby, type StandbyPeriod } from "./standby.ts";
import { nextStartLimit, type StartLimit } from "./start-limit.ts";

/** How often the load is judged, as in Knative. Floors and drains are applied at every step. */
const LOAD_INTERVAL_MS = 2_000;
/** The same, while the start limit is all that holds the scale back. */
const HELD_BACK_INTERVAL_MS = 100;

const KEPT_FOR_ROLLOUT: ScaleNotice = {
  summary: "kept awake by an unfinished rollout",
  reason: "RolloutUnfinished",
  message:
    "Kept awake: its rollout has no ready pod, and a wake-up would start only the new template. Fix the rollout or undo it",
};

/** What one call of `decide` hands to the next. */
export interface Memory {
  /** The latest judgement of the load. Absent while the revision is idle. */
  load?: LoadJudgement & { dueAtMs: number };
  /** The revision would be asleep but for an unfinished rollout, and its owner has been told. */
  keptForRollout?: boolean;
  standby?: StandbyPeriod;
}

interface LoadJudgement {
  atMs: number;
  decision: Decision;
  memory: LoadMemory;
  startLimit?: StartLimit;
}

/** A warning for the revision's owner. `summary` is the text of its log line. */
export interface ScaleNotice extends Problem {
  summary: string;
}

export interface Outcome extends Move {
  memory: Memory;
  target: ScaleDecision;
  /** The target is one instance, and it may be on standby. */
  standby: boolean;
  /** The floors that are in effect, with the one for the time on standby. */
  floors: readonly Floor[];
  notices: ScaleNotice[];
  /** When time alone may next change the outcome. Infinity for a sleeping revision, which therefore has no timer. */
  nextAtMs: number;
}

/** The scale decision: how many instances a revision should have, which ones to drain, and what to write now. */
export function decide(now: Snapshot, before: Memory, allFloors: readonly Floor[]): Outcome {
  const { nowMs, spec, workload } = now;
  const idle = nowMs >= now.load.idleAtMs;
  const given = inEffect(allFloors, nowMs);
  const { period, floor, enough } = decideStandby(now, before.standby, given);
  const floors = floor ? [floor, ...given] : given;

  const judgement = idle ? undefined : judgeLoad(now, before.load);
  const byLoad = judgement?.decision ?? whenIdle(now);
  const replacement = enough ? undefined : replacementFloor(now, byLoad.desired, floors);
  const bounded = applyBounds(byLoad, replacement ? [...floors, replacement] : floors, ceilingOf(now));
  const panic = judgement?.memory.panic !== undefined;
  const target = { desired: bounded.desired, reason: (idle ? failurePrefix(now) : "") + bounded.reason, panic };
  const load = judgement && { ...judgement, dueAtMs: judgement.atMs + intervalMs(judgement, target) };

  // A floor with a cause, such as a schedule, would keep the revision awake without the rollout too.
  const maySleep = spec.scaling.minScale === 0 && !floor && !floors.some(({ cause }) => cause);
  const keptForRollout = idle && workload.onlyOldServe === true && spec.routed && maySleep;
  const notices = now.role === "leader" && keptForRollout && !before.keptForRollout ? [KEPT_FOR_ROLLOUT] : [];

  const move = moveFor(now, target);
  const times = [load?.dueAtMs, move.nextAtMs, ...floors.map(({ untilMs }) => untilMs)];
  const nextAtMs = Math.min(...times.map((atMs) => atMs ?? Number.POSITIVE_INFINITY));
  const standby = enough && target.desired === 1;
  return { ...move, memory: { load, keptForRollout, standby: period }, target, standby, floors, notices, nextAtMs };
}

function judgeLoad({ nowMs, spec, workload, ready, load }: Snapshot, before: Memory["load"]): LoadJudgement {
  if (before && nowMs < before.dueAtMs && !load.decideNow) return before;
  const { scaling, routed } = spec;
  const seen = { stable: load.stable, panic: load.panic, ready, routed };
  const { memory, ...wanted } = decideOnLoad(seen, before?.memory ?? NO_MEMORY, scaling, nowMs);
  const { startsAtOnce, replicas } = workload;
  if (!startsAtOnce) return { atMs: nowMs, decision: wanted, memory };

  const facts = { startsAtOnce, replicas, ready, active: load.active, rate: load.rate };
  const startLimit = nextStartLimit(facts, before?.startLimit, scaling, nowMs);
  const { most } = startLimit;
  const why = `${most} for now, since processes start a few at a time and only while requests need them`;
  const decision = wanted.desired > most ? { desired: most, reason: `${wanted.reason}; ${why}` } : wanted;
  return { atMs: nowMs, decision, memory, startLimit };
}

function whenIdle({ spec, load }: Snapshot): Decision {
  const reason = Number.isFinite(load.idleAtMs) ? `no request for ${seconds(idleLimitMs(spec))}` : "no request yet";
  return { desired: 0, reason: spec.routed ? reason : `no route names it; ${reason}` };
}

function applyBounds(byLoad: Decision, floors: readonly Floor[], ceiling: Ceiling | undefined): Decision {
  let { desired, reason } = byLoad;
  for (const { replicas, why, showsAlternative } of floors) {
    if (replicas <= desired) continue;
    desired = replicas;
    reason = showsAlternative ? `${why}; ${reason}` : why;
  }
  if (ceiling && desired > ceiling.replicas) return { desired: ceiling.replicas, reason: `${reason}; ${ceiling.why}` };
  return { desired, reason };
}

/** Without this, the retries of a failed revision would look like wake-ups and sleeps for no reason. */
function failurePrefix({ health: { failure, starting } }: Snapshot): string {
  return failure ? `${starting ? "trying again after" : "it failed with"} ${failure.reason}; ` : "";
}

function intervalMs({ startLimit }: LoadJudgement, target: Decision): number {
  return startLimit?.holdingBack && target.desired === startLimit.most ? HELD_BACK_INTERVAL_MS : LOAD_INTERVAL_MS;
}

/** A follower writes a wake-up itself, so that a cold start does not depend on the leader being reachable. */
function moveFor(now: Snapshot, target: Decision): Move {
  const { role, wakeReason, spec, load } = now;
  if (role === "leader") return nextMove(now, target);
  if (role === "observer" || wakeReason === undefined) return { drains: now.writes.leaving };
  const desired = load.active > 0 ? Math.max(1, spec.scaling.activationScale) : 1;
  return nextMove(now, { desired, reason: wakeReason });
}
