import type { Condition, Problem } from "../model/condition.ts";
import { parseKey } from "../model/object.ts";
import { traitsOf } from "../model/status/reasons.ts";
import type { RevisionReport, TlsReport } from "../model/status/report.ts";
import { revisionConditions, withMemory } from "../model/status/revision-conditions.ts";
import { acceptedNames } from "../model/workload/backend-tls.ts";
import { BOOST_NOT_NEEDED } from "../model/workload/resize.ts";
import type { RevisionSpec, RevisionStatus } from "../model/workload/revision.ts";

type Figures = Pick<RevisionReport, "inFlight" | "queued" | "scale" | "instances" | "standby">;

/** A revision as the admin API shows it. */
export function buildReport(spec: RevisionSpec, seen: RevisionStatus, figures: Figures): RevisionReport {
  const { ref, standby, superseded = false } = spec;
  // Nothing wakes a plain Service, so having no ready instance is a failure. A workload that another installation
  // scales may only be starting, and that installation judges it.
  const down = spec.workload.kind === "Service" && seen.ready === 0;
  const status = withMemory(down ? { ...seen, failure: backendFailure(seen, figures) } : seen, spec.memory);
  const verdicts = revisionConditions(status, spec.deployment);
  const ready = verdicts.Ready;
  const conditions = Object.entries(verdicts).map(([type, verdict]) => ({ type, ...verdict }));
  return {
    ...ref,
    ready: ready.status,
    reason: ready.reason ?? "",
    message: ready.message ?? "",
    conditions: [...conditions, ...reachableCondition(status)],
    state: status.failure && !superseded ? "failing" : status.standby ? "standby" : STATE_OF[status.activity],
    superseded,
    ...figures,
    tls: tlsReports(spec),
    standbyForMs: standby?.durationMs === Number.POSITIVE_INFINITY ? "always" : standby?.durationMs,
    schedule: spec.schedule?.map(({ text }) => text),
    awakeUntilMs: spec.awakeUntilMs,
    dependencies: spec.dependencies?.map(parseKey),
    configuration: spec.configuration,
  };
}

function tlsReports({ ports }: RevisionSpec): TlsReport[] | undefined {
  const reports = ports.flatMap(({ target: port, tls }) =>
    tls
      ? {
          port,
          verifiedNames: tls.verify && acceptedNames(tls.verify),
          serverName: tls.serverName,
          clientCertificate: !!tls.client,
        }
      : [],
  );
  // Ports that differ only in what is not shown, such as their protocol, are listed once.
  const distinct = new Map(reports.map((report) => [JSON.stringify(report), report]));
  return distinct.size > 0 ? [...distinct.values()] : undefined;
}

const STATE_OF = { active: "serving", activating: "waking", inactive: "asleep" } as const;

function connectionProblem({ waitingFor }: RevisionStatus): Problem | undefined {
  return waitingFor && traitsOf(waitingFor.reason).fault === "connection" ? waitingFor : undefined;
}

function backendFailure(status: RevisionStatus, { instances }: Figures): Problem {
  const unready = instances.find(({ state }) => state !== "terminating");
  const message = unready
    ? `The Service has no ready endpoint: Kubernetes says that its pods, such as ${unready.name}, are not ready`
    : "The Service has no ready endpoint, and Rouse does not scale it";
  return connectionProblem(status) ?? { reason: "NoEndpoints", message };
}

/** Present only while there is something to say of a standby or a boost. */
export function resizedCondition([problem]: readonly Problem[]): Condition[] {
  const severity = problem?.reason === BOOST_NOT_NEEDED ? "Info" : "Warning";
  return problem ? [{ type: "Resized", severity, status: "False", ...problem }] : [];
}

/** Present only while some port or instance cannot be reached, and others serve. */
function reachableCondition(status: RevisionStatus): Condition[] {
  const problem = status.ready > 0 && connectionProblem(status);
  return problem ? [{ type: "Reachable", severity: "Warning", status: "False", ...problem }] : [];
}
