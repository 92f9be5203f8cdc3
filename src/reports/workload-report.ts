// A workload is what a user deploys: a Knative Service with all its revisions, or a Deployment, StatefulSet or Service.
import type { Condition } from "../model/condition.ts";
import { nextStep, stepForProblem } from "../model/status/next-step.ts";
import type {
  ObjectName,
  ObjectProblem,
  ObjectReport,
  RevisionHistory,
  RevisionReport,
  ServiceReport,
} from "../model/status/report.ts";
import type { SavingsReport, SavingsTotal } from "../model/workload/savings.ts";
import { latestFailure } from "./failures.ts";

export type State = RevisionReport["state"];
export type StateCounts = Record<State, number>;

/** A workload takes the first of these that any of its revisions is in. */
export const STATES = ["failing", "serving", "waking", "standby", "asleep"] as const satisfies State[];

export interface Diagnosis extends ObjectProblem {
  nextStep?: string;
}

/** For a mistake in a manifest, the kind is `File` and the name is its path. */
export interface ProblemReport extends ObjectName, Diagnosis {}

export interface WorkloadReport extends ObjectName {
  state: State;
  /** The reason of its first problem, or "". */
  reason: string;
  /** Why it has the scale that it has. */
  scaleReason: string;
  url?: string;
  inFlight: number;
  queued: number;
  ready: number;
  desired: number;
}

export interface ListedWorkload extends WorkloadReport {
  /** Some of the hosts that lead to it. Absent where it has a `url`. */
  hosts?: string[];
}

export interface WorkloadDetail extends WorkloadReport {
  service?: ServiceReport;
  /** The newest first. */
  revisions: (RevisionReport & { history?: RevisionHistory })[];
  /** When this replica started. It has no history from before. */
  historySinceMs: number;
  savings?: SavingsReport;
}

/** The first few of each list, and the length of the whole. */
export interface Overview {
  ready: boolean;
  leader: boolean;
  states: StateCounts;
  errors: { count: number; items: ProblemReport[] };
  warnings: { count: number; items: ProblemReport[] };
  awake: { count: number; items: WorkloadReport[] };
  savings: { total: SavingsTotal; items: SavingsReport[] };
}

export function noStates(): StateCounts {
  return { failing: 0, serving: 0, waking: 0, standby: 0, asleep: 0 };
}

export function isAwake({ state }: { state: State }): boolean {
  return state !== "asleep" && state !== "failing";
}

export function problemsOf({ kind, namespace, name, problems }: ObjectReport): ProblemReport[] {
  return problems.map((problem) => ({ ...problem, nextStep: stepForProblem(kind, problem), kind, namespace, name }));
}

export function diagnoseFailure(report: ServiceReport | RevisionReport): Diagnosis {
  return { severity: "error", reason: report.reason, message: report.message, nextStep: nextStep(report) };
}

export function diagnoseRevision(report: RevisionReport): Diagnosis[] {
  if (report.superseded) return [];
  if (report.state === "failing") return [diagnoseFailure(report)];
  const found = report.conditions.filter(isWarning).map(({ reason = "", message = "" }): Diagnosis => {
    return { severity: "warning", reason, message, nextStep: stepForProblem(report.kind, { reason, message }) };
  });
  const failure = latestFailure(report);
  if (!failure) return found;
  return [...found, { severity: "warning", reason: failure.cause, message: failure.message, nextStep: failure.advice }];
}

function isWarning({ type, status, reason, severity }: Condition): boolean {
  // Ready stays True through a wake-up, however stuck, so only Active names what holds it up.
  if (type === "Active") return status === "Unknown" && reason !== "Queued" && reason !== "Deploying";
  return status === "False" && (severity === "Warning" || type === "Supervised");
}
