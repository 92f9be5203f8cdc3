// Sorts what a plan reports into what is refused, what differs, and what only follows from a gap in the input.

import { type GatewayRoute, isParentKind } from "../../controller/gateway-api/objects.ts";
import { planProblems } from "../../controller/object-reports.ts";
import type { Problem } from "../../model/condition.ts";
import { KINDS, type Kind, type ObjectRef } from "../../model/object.ts";
import type { Plan } from "../../model/plan.ts";
import type { Outcome } from "./dry-run.ts";
import { type Finding, notChecked } from "./verdict.ts";

/** What to do, for the problems whose message does not say. */
const ADVICE: Record<string, string> = {
  BackendNotFound: "Those requests get 500; correct the backend, or remove its rule.",
  InvalidKind: "Those requests get 500; use a Service that has pods or EndpointSlices.",
  RouteConflict: "Remove the rule from one of the two.",
  UnsupportedValue: "Rewrite the rule without it.",
};

/** What the input can be trusted to hold. */
export interface Coverage {
  kinds: ReadonlySet<string>;
  /** Every Service of the cluster is there, so one that is missing does not exist. */
  allServices: boolean;
}

export function planFindings({ plan, missing }: Outcome, coverage: Coverage): Finding[] {
  const gaps = missing.filter(({ kind }) => !(kind === "Service" && coverage.allServices));
  const absent = new Set<string>();
  const findings: Finding[] = [];
  for (const finding of reported(plan)) {
    const causes = gaps.filter((ref) => follows(finding, ref));
    // A missing Gateway or ListenerSet has a finding of its own.
    for (const ref of causes) if (!isParentKind(ref.kind)) absent.add(titleOf(ref));
    const doubt = doubtAbout(finding, coverage);
    if (doubt) findings.push(notChecked(`${finding.message} ${doubt}`));
    else if (causes.length === 0) findings.push(withAdvice(finding));
  }
  if (absent.size === 0) return findings;
  return [...findings, notChecked(`${[...absent].join(", ")} ${absent.size > 1 ? "are" : "is"} not in the input.`)];
}

/** The plan's Warning Events, and for the Gateway API what its status would say. */
function reported(plan: Plan): Finding[] {
  const finding = ({ reason, message }: Problem, refused: boolean): Finding => ({
    effect: refused ? "will be refused" : "differs",
    reason,
    message,
  });
  const unaccepted = (plan.writes ?? [])
    .flatMap((write) => (write.op === "status" && (write.status as GatewayRoute["status"])?.parents) || [])
    .flatMap(({ conditions }) => conditions)
    .filter(({ type, status }) => type === (status === "True" ? "PartiallyInvalid" : "Accepted"));
  return [
    ...planProblems(plan).map((it) => finding(it, it.severity === "error")),
    ...unaccepted.map(({ reason = "", message = "" }) => finding({ reason, message }, true)),
  ];
}

/** Planners name an object that they cannot find as `KIND NAMESPACE/NAME`. */
function follows({ reason, message }: Problem, ref: ObjectRef): boolean {
  if (ref.kind === "Namespace") return reason.startsWith("NotAllowed");
  if (isParentKind(ref.kind) && reason === "NoMatchingParent") return true;
  if (ref.kind === "Route") return reason === "BackendNotFound" && /Knative Service|for a tag/.test(message);
  // Only the status of the route's parent would name the Secret.
  if (ref.kind === "Secret" && reason === "InvalidCertificateRef" && /status says why/.test(message)) return true;
  return new RegExp(`${RegExp.escape(titleOf(ref))}(?![\\w-]|\\.\\w)`).test(message);
}

/** Why a problem may be none on the cluster, where that cannot be traced to one missing object. */
function doubtAbout({ reason }: Problem, { kinds, allServices }: Coverage): string | undefined {
  const holds = (...wanted: Kind[]): boolean => wanted.some((kind) => kinds.has(kind));
  if (reason === "NoCertificate") return "It needs another object's Secret, or the gateway's --tls-cert.";
  if (reason === "DependencyNotFound") return "The input may not hold all of them.";
  if (reason === "RefNotPermitted" && !holds("ReferenceGrant")) return "The input holds no ReferenceGrants.";
  if (reason === "NoRoute" && !(allServices && holds("Ingress", "HTTPRoute", "GRPCRoute")))
    return "The input may not hold all routes and Services.";
  return undefined;
}

function withAdvice(finding: Finding): Finding {
  const advice = ADVICE[finding.reason];
  // A canary's problems have these reasons too, but other consequences, which their messages give.
  return advice && !/this canary/i.test(finding.message)
    ? { ...finding, message: `${finding.message} ${advice}` }
    : finding;
}

export function titleOf({ kind, namespace, name }: ObjectRef): string {
  return `${kind === "Route" ? "Knative Service" : KINDS[kind].kind} ${namespace && `${namespace}/`}${name}`;
}
