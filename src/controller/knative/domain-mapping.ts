import { failed, failuresOf, type Problem, TRUE, type Verdict, waiting, withReady } from "../../model/condition.ts";
import { KINDS, refOf } from "../../model/object.ts";
import type { Plan, View } from "../../model/plan.ts";
import type { Target } from "../../model/routing/route.ts";
import { Backends } from "../backends/backends.ts";
import { certificatesFrom, tlsSecret } from "../certificates/secrets.ts";
import { lostHosts, mismatch, missingListener } from "../certificates/tls-hosts.ts";
import { invalid, NO_TLS, NOT_CONFIGURED, notGuarded, saysReady } from "../knative-objects/conditions.ts";
import { findingsOf } from "../knative-objects/findings.ts";
import { publicUrl } from "../knative-objects/hosts.ts";
import { stampAuthors } from "../knative-objects/metadata.ts";
import { type DomainMapping, namespaceOf } from "../knative-objects/objects.ts";
import { unenforcedGuards } from "../policy/enforcement.ts";
import { ownPolicy } from "../policy/own-policy.ts";
import { withPolicy } from "../policy/reading.ts";
import { conflictProblems } from "../routing/conflicts.ts";
import { hostProblem, placeHost } from "../routing/hosts.ts";
import { warnings } from "../status.ts";
import { originOf, PUBLIC_ENTRANCES, wholeHost } from "./route-table.ts";
import { ownWrites, readinessNotices, statusOf, warningNotices } from "./status.ts";

const OWN_CERTIFICATE: Verdict = { status: "True", reason: "CertificateExternallyProvided" };

/** A DomainMapping serves the host that is its name from a Service in its namespace. */
export function planDomainMapping(mapping: DomainMapping, view: View): Plan {
  const ref = refOf("DomainMapping", mapping);
  const host = ref.name.toLowerCase();
  const backends = new Backends(view);
  const findings = findingsOf("DomainMapping", mapping, view);
  const malformed = invalid(findings);
  const reserved = hostProblem(view, ref.namespace, host);
  const allowed = !malformed && !reserved;

  // The mapping keeps its host even with no backend, so that nobody else gets that traffic meanwhile.
  const place = placeHost(view, ref.namespace, host, PUBLIC_ENTRANCES);
  const own = ownPolicy("DomainMapping", mapping, view);
  const routes = allowed
    ? withPolicy([wholeHost(originOf("DomainMapping", mapping), place, resolve(mapping, backends))], own)
    : [];
  const secretName = mapping.spec.tls?.secretName;
  const secret = allowed && secretName ? tlsSecret(view, ref.namespace, secretName) : undefined;

  const [conflict] = conflictProblems(view, ref);
  const [unresolved] = backends.unresolved;
  const lost = reserved ?? conflict;
  const tlsProblem = secret && (missingListener(view) ?? secret.problem);
  // A flaw in a served certificate leaves the mapping Ready, because its client may be a CDN that does not check it.
  const flaw = tlsProblem ? undefined : secret && (secret.flaw ?? mismatch(secret, [host]));
  const provisioned = secretName ? { ...OWN_CERTIFICATE, ...(flaw && { message: flaw.message }) } : NO_TLS;
  const certificates = secret && !lost ? certificatesFrom(secret, "DomainMapping", mapping, [host]) : [];
  const displaced = secret && !lost && !tlsProblem ? lostHosts(view, secret, ref, [host]) : [];
  const problems = [...backends.warnings, ...own.problems, ...(flaw ? [flaw] : []), ...displaced];
  let ingress = waiting(NOT_CONFIGURED.reason, "The host is not served.");
  if (allowed && !lost) ingress = saysReady(mapping) || view.servedByPeers(ref, routes) ? TRUE : NOT_CONFIGURED;
  const unenforced = lost ? undefined : unenforcedGuards(ref, routes, view);
  if (unenforced) ingress = notGuarded(unenforced);
  if (own.refusal) ingress = failed(own.refusal);
  const verdicts = withReady({
    DomainClaimed: malformed ?? verdictOf(lost, "DomainAlreadyClaimed"),
    ReferenceResolved: allowed ? verdictOf(unresolved, "ResolveFailed") : waiting(),
    CertificateProvisioned: tlsProblem ? failed(tlsProblem) : provisioned,
    IngressReady: ingress,
  });
  const url = secretName ? `https://${host}` : publicUrl(host, view.settings);
  const status = statusOf(mapping, verdicts, { url, address: { url } }, view);
  return {
    routes,
    revisions: backends.revisionsOf(routes),
    certificates,
    againAtMs: secret?.againAtMs,
    writes: ownWrites("DomainMapping", mapping, status, stampAuthors("DomainMapping", mapping)),
    unserved: failuresOf([verdicts.Ready]),
    notices: [
      ...warningNotices("DomainMapping", mapping, findings, view),
      ...warnings("DomainMapping", mapping, problems),
      ...readinessNotices("DomainMapping", mapping, verdicts.Ready),
    ],
  };
}

function resolve(mapping: DomainMapping, backends: Backends): Target[] {
  const { apiVersion = KINDS.KnativeService.apiVersion, kind, name } = mapping.spec.ref;
  const group = apiVersion === "v1" ? "" : (apiVersion.split("/")[0] ?? "");
  // A Knative Service is resolved through the Route of its name, so a Route resolves the same way.
  const isRoute = apiVersion === KINDS.Route.apiVersion && kind === KINDS.Route.kind;
  return backends.resolve(
    { group, kind: isRoute ? "Service" : kind, namespace: namespaceOf(mapping), name, port: 80 },
    100,
  );
}

function verdictOf(problem: Problem | undefined, reason: string): Verdict {
  return problem ? failed({ reason, message: problem.message }) : TRUE;
}
