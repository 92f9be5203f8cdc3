import type { Problem } from "../../model/condition.ts";
import { refOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { Certificate } from "../../model/route.ts";
import { allowedHosts } from "../backends/hosts.ts";
import { createdAtMs } from "../backends/objects.ts";
import { tlsSecret } from "../backends/secrets.ts";
import type { Ingress } from "./objects.ts";

export function ingressCertificates(
  ingress: Ingress,
  view: View,
): { certificates: Certificate[]; problems: Problem[] } {
  const source = refOf("Ingress", ingress);
  const ruleHosts = ingress.spec?.rules?.map(({ host = "" }) => host) ?? [""];
  const certificates: Certificate[] = [];
  const problems: Problem[] = [];
  for (const { secretName, hosts: named } of ingress.spec?.tls ?? []) {
    const { hosts, reserved } = allowedHosts(view, source.namespace, named?.length ? named : ruleHosts);
    problems.push(...reserved);
    // With no Secret named, the gateway's default certificate serves. One with no hosts would become that default.
    if (!secretName || hosts.length === 0) continue;
    const { pem, problem } = tlsSecret(view, source.namespace, secretName);
    if (problem) problems.push(problem);
    if (pem) certificates.push({ source, createdAtMs: createdAtMs(ingress), hosts, ...pem });
  }
  return { certificates, problems };
}
