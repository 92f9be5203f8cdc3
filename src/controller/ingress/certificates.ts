import type { Problem } from "../../model/condition.ts";
import { refOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import { hostAndWildcards } from "../../model/routing/hostname.ts";
import type { Certificate } from "../../model/routing/route.ts";
import { namesHost } from "../../model/tls/certificate-trust.ts";
import { certificatesFrom, firstAgainAtMs, type TlsSecret, tlsSecret } from "../certificates/secrets.ts";
import { lostHosts, mismatch, missingListener, uncoveredHosts } from "../certificates/tls-hosts.ts";
import { allowedHosts } from "../routing/hosts.ts";
import type { Ingress } from "./objects.ts";

/** `otherNames` are served besides the hosts of the rules. Each gets a certificate of the Ingress that names it. */
export function ingressCertificates(
  ingress: Ingress,
  view: View,
  otherNames: readonly string[] = [],
): { certificates: Certificate[]; problems: Problem[]; againAtMs?: number } {
  const source = refOf("Ingress", ingress);
  const { rules, tls = [] } = ingress.spec ?? {};
  if (tls.length === 0) return { certificates: [], problems: [] };
  const ruleHosts = rules?.map(({ host = "" }) => host) ?? [""];
  const routed = allowedHosts(view, source.namespace, ruleHosts).hosts;
  const certificates: Certificate[] = [];
  const secrets: TlsSecret[] = [];
  const problems = [missingListener(view)];
  /** `wanted` holds the hosts that are meant to have TLS, and `claimed` those of them that name a Secret. */
  const wanted = new Set<string>();
  const claimed = new Set<string>();
  for (const { secretName, hosts: named } of tls) {
    const { hosts, reserved } = allowedHosts(view, source.namespace, named?.length ? named : ruleHosts);
    problems.push(...reserved);
    // With no Secret named, the gateway's default certificate serves.
    const secret = secretName && hosts.length > 0 ? tlsSecret(view, source.namespace, secretName) : undefined;
    if (!secret?.problem) {
      const implied = (host: string): boolean =>
        hostAndWildcards(host).some((name) => hosts.includes(name)) || namesHost(secret?.names ?? [], host);
      for (const host of [...hosts, ...routed.filter(implied)]) wanted.add(host);
    }
    if (!secret) continue;
    for (const host of hosts) claimed.add(host);
    secrets.push(secret);
    problems.push(secret.problem, secret.flaw, mismatch(secret, hosts), ...lostHosts(view, secret, source, hosts));
    const others = otherNames.filter((name) => !hosts.includes(name) && namesHost(secret.names, name));
    certificates.push(...certificatesFrom(secret, "Ingress", ingress, [...hosts, ...others]));
  }
  problems.push(...uncoveredHosts(view, [...wanted.difference(claimed)]));
  return { certificates, problems: problems.filter((it) => it !== undefined), againAtMs: firstAgainAtMs(secrets) };
}
