import type { Observation } from "../backend/step.ts";
import type { OtherUse } from "../model/installations.ts";
import { idleLimitMs } from "../model/workload/revision.ts";
import type { StepPlan } from "../scale-loop/plan.ts";

const NOT_SCALED = "not scaled by Rouse: it has no rouse.dev/scale, or an Event on its workload says why not";
const NO_DRAINS: StepPlan["drains"] = new Map();

/** The plan for a backend that Rouse does not scale: every ready instance serves, and nothing is decided. */
export function routeOnly({ spec, summary, load, time }: Observation): StepPlan {
  return {
    scale: { desired: summary.replicas, reason: whyNotScaled(spec.otherUse), panic: false },
    memory: spec.memory,
    drains: NO_DRAINS,
    sampling: !time.reached(load.activeUntilMs + idleLimitMs(spec)),
    failed: false,
    refusing: false,
    watchResponses: false,
    share: {},
    wanted: false,
    starting: false,
  };
}

function whyNotScaled(otherUse: OtherUse | undefined): string {
  if (!otherUse) return NOT_SCALED;
  const does = otherUse.known ? "scales it" : "has yet to list its workloads";
  return `only routed here: the installation in ${otherUse.installation} ${does}`;
}
