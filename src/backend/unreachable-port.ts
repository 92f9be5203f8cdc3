import type { Problem } from "../model/condition.ts";
import type { RevisionPort } from "../model/workload/revision.ts";
import { closedThoughReady, portProblem, refusesHandshake } from "./port-problem.ts";
import type { StepClock } from "./step-clock.ts";
import type { TrackedInstance } from "./tracked-instance.ts";

/** A start that takes longer than this is explained in status. Explaining a quicker one would only add status writes. */
export const SLOW_START_MS = 10_000;

/** The cause, if some port is ready on no instance and that is more than a start that has yet to finish. */
export function unreachablePort(
  live: readonly TrackedInstance[],
  ports: readonly RevisionPort[],
  unmanaged: boolean,
  time: StepClock,
): Problem | undefined {
  for (const port of ports) {
    if (live.some((tracked) => tracked.readinessOf(port.name)?.state.kind === "ready")) continue;
    for (const tracked of live) {
      const { failure, lostAtMs } = tracked.readinessOf(port.name) ?? {};
      const problem = portProblem(tracked.instance, port, failure, unmanaged);
      if (problem?.reason === "Unreachable" || problem?.reason === "InvalidEndpoint") return problem;
      if (problem?.reason !== "ProbeFailed") continue;
      if (refusesHandshake(port, failure)) return { ...problem, reason: "Unreachable" };
      // The program has started if another of its ports is ready, or if it has passed the kubelet's probe.
      const other = tracked.readiness?.state;
      const closed = lostAtMs === undefined && closedThoughReady(tracked.instance, failure);
      const upSinceMs = other?.kind === "ready" ? other.sinceMs : closed ? tracked.firstSeenAtMs : undefined;
      if (upSinceMs !== undefined && time.reached(upSinceMs + SLOW_START_MS))
        return { ...problem, reason: "Unreachable" };
    }
  }
  return undefined;
}
