import type { Problem } from "../../model/condition.ts";
import { refOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { Certificate } from "../../model/route.ts";
import { allowedHosts } from "../backends/hosts.ts";
import { createdAtMs } from "../backends/objects.ts";
import { tlsSecret } from "../backends/secrets.ts";
import { covers } from "./attachment.ts";
import { grantProblem } from "./grants.ts";
import type { Gateway, Listener } from "./objects.ts";
import { joined } from "./status.ts";

/** The certificates of an HTTPS listener, and what is wrong with its references. */
export function listenerTls(
  { tls, hostname = "" }: Listener,
  gateway: Gateway,
  view: View,
): { certificates: Certificate[]; problem?: Problem; reserved: Problem[] } {
  const source = refOf("Gateway", gateway);
  const references = tls?.certificateRefs ?? [];
  const certificates: Certificate[] = [];
  const problems: Problem[] = [];
  const reserved: Problem[] = [];
  const invalid = (message: string): number => problems.push({ reason: "InvalidCertificateRef", message });
  if (references.length === 0) invalid("An HTTPS listener needs tls.certificateRefs.");

  for (const reference of references) {
    const denied = grantProblem(view, source, reference);
    if (denied) problems.push(denied);
    else if (reference.group !== "" || reference.kind !== "Secret") invalid(`${reference.name} is not a Secret.`);
    else {
      const { pem, names = [], problem } = tlsSecret(view, reference.namespace ?? source.namespace, reference.name);
      if (problem) invalid(problem.message);
      // Certificates that share a listener are told apart by their own names, and the first serves the rest.
      const rest = reference === references[0] ? [hostname] : [];
      const allowed = allowedHosts(view, source.namespace, [
        ...names.filter((name) => covers(hostname, name)),
        ...rest,
      ]);
      const { hosts } = allowed;
      reserved.push(...allowed.reserved);
      // A certificate with no hosts would become the default for every host.
      if (pem && hosts.length > 0) certificates.push({ source, createdAtMs: createdAtMs(gateway), hosts, ...pem });
    }
  }
  return { certificates, problem: joined(problems), reserved };
}
