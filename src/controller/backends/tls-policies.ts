// Which BackendTLSPolicy covers a port, and what it asks for.
import { isIP } from "node:net";
import type { Condition, Problem } from "../../model/condition.ts";
import { type ApiObject, createdAtMs, refOf } from "../../model/object.ts";
import type { Index, View } from "../../model/plan.ts";
import type { BackendTls } from "../../model/workload/backend-tls.ts";
import { caCertificates } from "../certificates/certificate-refs.ts";
import type { CoreService, ServicePort } from "../core/objects.ts";
import type { ParentReference, Reference } from "../routing/references.ts";
import { ignoredSettings } from "../status.ts";

export interface PolicyTarget extends Reference {
  /** The name of one of the Service's ports. */
  sectionName?: string;
}

export interface AncestorStatus {
  ancestorRef: ParentReference;
  controllerName: string;
  conditions: Condition[];
}

interface Validation {
  hostname: string;
  caCertificateRefs?: Reference[];
  wellKnownCACertificates?: string;
  subjectAltNames?: { type: string; hostname?: string; uri?: string }[];
}

export type BackendTlsPolicy = ApiObject<
  { targetRefs: PolicyTarget[]; validation?: Validation; options?: Record<string, string> },
  { ancestors?: AncestorStatus[] }
>;

interface TlsPolicyReading {
  /** What to connect with, or why the policy is not accepted. */
  tls: BackendTls | Problem;
  /** References that give no CA. The others are still trusted. */
  unresolved?: Problem;
  ignored: Problem[];
}

/** The CRD allows no more entries in `status.ancestors`. */
export const MAX_ANCESTORS = 16;

const BY_TARGET: Index<BackendTlsPolicy> = {
  kind: "BackendTLSPolicy",
  keys: (policy) =>
    serviceTargets(policy).map(({ name, sectionName = "" }) => `${policy.metadata.namespace}/${name}/${sectionName}`),
};

export function serviceTargets({ spec }: BackendTlsPolicy): PolicyTarget[] {
  return (spec?.targetRefs ?? []).filter(({ group, kind }) => group === "" && kind === "Service");
}

/** Of the policies with this very target, the oldest takes precedence, and then the first by name. */
export function winningPolicy(
  view: View,
  namespace: string,
  name: string,
  sectionName = "",
): BackendTlsPolicy | undefined {
  const rivals = view.find(BY_TARGET, `${namespace}/${name}/${sectionName}`);
  return rivals.toSorted((one, other) => createdAtMs(one) - createdAtMs(other))[0];
}

/** A policy that names the port comes before one for its whole Service. */
export function tlsPolicyFor(view: View, service: CoreService, port?: ServicePort): BackendTlsPolicy | undefined {
  const { namespace = "", name } = service.metadata;
  return (port?.name && winningPolicy(view, namespace, name, port.name)) || winningPolicy(view, namespace, name);
}

export function readTlsPolicy(policy: BackendTlsPolicy, view: View): TlsPolicyReading {
  const { validation, options = {} } = policy.spec ?? {};
  const ignored = ignoredSettings(Object.keys(options), "Rouse has no options for a BackendTLSPolicy");
  const invalid = (message: string): TlsPolicyReading => ({ tls: { reason: "Invalid", message }, ignored });
  if (!validation?.hostname || isIP(validation.hostname)) return invalid("validation.hostname must be a DNS name.");
  const { hostname, caCertificateRefs = [], wellKnownCACertificates, subjectAltNames = [] } = validation;
  if (wellKnownCACertificates && wellKnownCACertificates !== "System")
    return invalid(`Rouse does not know the wellKnownCACertificates ${wellKnownCACertificates}; write System.`);

  const { ca, problem, refusal } =
    wellKnownCACertificates && caCertificateRefs.length === 0
      ? {}
      : caCertificates(view, refOf("BackendTLSPolicy", policy), caCertificateRefs);
  // With subjectAltNames, the hostname only chooses the certificate and does not authenticate it.
  const names = subjectAltNames.length > 0 ? subjectAltNames.flatMap((it) => it.hostname || []) : [hostname];
  const uris = subjectAltNames.flatMap((it) => it.uri || []);
  const verify = { ca, names, uris, altNamesOnly: true, partialChain: true };
  return { tls: refusal ?? { serverName: hostname, verify }, unresolved: problem, ignored };
}
