import type { Condition, Problem } from "../model/condition.ts";
import type { RevisionReport } from "../model/report.ts";
import { holdUpReason, type RevisionSpec, type RevisionStatus } from "../model/revision.ts";

type Figures = Pick<RevisionReport, "inFlight" | "queued" | "scale" | "instances">;

/** A revision as the admin API shows it. */
export function buildReport(spec: RevisionSpec, seen: RevisionStatus, figures: Figures): RevisionReport {
  const { ref, workload, superseded = false } = spec;
  // Nobody will wake a backend that we only route to.
  const down = workload.kind === "Service" && seen.ready === 0;
  const status = down ? { ...seen, failure: backendFailure(seen, figures) } : seen;
  const ready = readyCondition(status);
  return {
    ...ref,
    ready: ready.status,
    reason: ready.reason ?? "",
    message: ready.message ?? "",
    conditions: [ready, activeCondition(status), ...reachableCondition(status)],
    state: status.failure && !superseded ? "failing" : STATE_OF[status.activity],
    superseded,
    ...figures,
  };
}

const CONNECTION_REASONS = ["Unreachable", "InvalidEndpoint", "GatewayOverloaded"];
const STATE_OF = { active: "serving", activating: "waking", inactive: "asleep" } as const;

function connectionProblem({ waitingFor }: RevisionStatus): Problem | undefined {
  return CONNECTION_REASONS.includes(waitingFor?.reason ?? "") ? waitingFor : undefined;
}

function backendFailure(status: RevisionStatus, { instances }: Figures): Problem {
  const unready = instances.find(({ state }) => state !== "terminating");
  const message = unready
    ? `The Service has no ready endpoint: Kubernetes says that its pods, such as ${unready.name}, are not ready`
    : "The Service has no ready endpoint, and Rouse does not scale it";
  return connectionProblem(status) ?? { reason: "NoEndpoints", message };
}

/** Present only while some port or instance cannot be reached, and others serve. */
function reachableCondition(status: RevisionStatus): Condition[] {
  const problem = status.ready > 0 && connectionProblem(status);
  return problem ? [{ type: "Reachable", severity: "Warning", status: "False", ...problem }] : [];
}

function readyCondition({ failure, probation, wasReady, waitingFor }: RevisionStatus): Condition {
  if (probation.kind === "failed") return { type: "Ready", status: "False", ...probation.problem };
  if (failure) return { type: "Ready", status: "False", ...failure };
  if (wasReady) return { type: "Ready", status: "True" };
  return {
    type: "Ready",
    status: "Unknown",
    reason: holdUpReason(waitingFor) ?? "Deploying",
    message: waitingFor?.message,
  };
}

function activeCondition({ activity, failure, waitingFor }: RevisionStatus): Condition {
  const base = { type: "Active", severity: "Info" };
  if (activity === "active") return { ...base, status: "True" };
  if (activity === "inactive") return { ...base, status: "False", reason: "NoTraffic" };
  const awaited = failure ? undefined : waitingFor;
  return { ...base, status: "Unknown", reason: holdUpReason(awaited) ?? "Queued", message: awaited?.message };
}
