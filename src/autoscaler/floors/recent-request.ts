import { idleLimitMs } from "../../model/workload/revision.ts";
import type { FloorSource } from "../floor.ts";
import { seconds } from "../load-decision.ts";

/** The last instance stays until the revision is idle, however little load the windows show. */
export const recentRequest: FloorSource = ({ spec, load: { idleAtMs } }) => {
  const why =
    idleAtMs === Number.POSITIVE_INFINITY
      ? "a request is open"
      : `one instance stays until there has been no request for ${seconds(idleLimitMs(spec))}`;
  return { replicas: 1, why, untilMs: idleAtMs };
};
