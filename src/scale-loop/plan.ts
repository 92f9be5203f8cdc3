import type { ScaleWrite } from "../autoscaler/next-move.ts";
import type { Phase } from "../autoscaler/phase.ts";
import type { BackendPlan } from "../backend/step.ts";
import type { StandbyReport } from "../model/status/report.ts";
import type { RevisionMemory, ScaleDecision } from "../model/workload/revision.ts";

/** Everything that one step of a revision has decided. */
export interface StepPlan extends BackendPlan {
  /** The scale to show. On a follower it is the leader's decision. */
  scale: ScaleDecision;
  /** Absent for a backend that Rouse only routes to. */
  phase?: Phase;
  /** Present while the phase is `standby`. */
  standbyReport?: StandbyReport;
  memory: RevisionMemory;
  write?: ScaleWrite;
  /** The revision has a reason of its own to be awake, and is not merely kept for a dependent. */
  wanted: boolean;
  /** Its own reasons ask for no more than an instance on standby. */
  wantedOnStandby?: boolean;
  /** This replica is taking an instance off standby. */
  growing?: boolean;
  /** A start is under way, and has neither succeeded nor been given up. */
  starting: boolean;
}
