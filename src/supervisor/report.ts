import type { Condition } from "../model/condition.ts";
import type { RevisionReport } from "../model/report.ts";
import { holdUpReason, type RevisionSpec, type RevisionStatus } from "../model/revision.ts";

type Figures = Pick<RevisionReport, "inFlight" | "queued" | "scale" | "instances">;

/** A revision as the admin API shows it. */
export function buildReport(spec: RevisionSpec, seen: RevisionStatus, figures: Figures): RevisionReport {
  const { ref, workload, superseded = false } = spec;
  // Nobody will wake a backend that we only route to.
  const status = workload.kind === "Service" && seen.ready === 0 ? { ...seen, failure: NO_ENDPOINTS } : seen;
  const ready = readyCondition(status);
  return {
    ...ref,
    ready: ready.status,
    reason: ready.reason ?? "",
    message: ready.message ?? "",
    conditions: [ready, activeCondition(status)],
    state: status.failure && !superseded ? "failing" : STATE_OF[status.activity],
    superseded,
    ...figures,
  };
}

const NO_ENDPOINTS = {
  reason: "NoEndpoints",
  message: "The Service has no ready endpoint, and Rouse does not scale it",
};
const STATE_OF = { active: "serving", activating: "waking", inactive: "asleep" } as const;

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
