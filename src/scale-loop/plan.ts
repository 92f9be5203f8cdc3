import type { ScaleWrite } from "../autoscaler/next-move.ts";
import type { BackendPlan } from "../backend/step.ts";
import type { RevisionMemory, ScaleDecision } from "../model/revision.ts";

/** Everything that one step of a revision has decided. */
export interface StepPlan extends BackendPlan {
  /** The scale to show. On a follower it is the leader's decision. */
  scale: ScaleDecision;
  memory: RevisionMemory;
  write?: ScaleWrite;
}
