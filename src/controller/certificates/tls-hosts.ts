// Whether a client that asks for a host over TLS gets a certificate for that host.

import type { Problem } from "../../model/condition.ts";
import { keyOf, type ObjectRef } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import { hostNamesOf, type ServedCertificate } from "../../model/tls/certificate.ts";
import { certifies } from "../../model/tls/certificate-trust.ts";
import type { TlsSecret } from "./secrets.ts";

const NAMES_SHOWN = 5;

export function missingListener({ settings }: View): Problem | undefined {
  if (!settings.withoutTls) return undefined;
  return { reason: "NoTlsListener", message: "The gateway serves no TLS: it was started without --listen-tls." };
}

/** A problem that names those of `hosts` which a usable Secret's certificate is not for. */
export function mismatch({ title, names, problem }: TlsSecret, hosts: readonly string[]): Problem | undefined {
  const others = hosts.filter((host) => !certifies(names, host));
  return problem || others.length === 0 ? undefined : mismatchOf(others, title, names);
}

/** One problem for each other object whose certificate is served for some of `hosts`, in place of a usable Secret's. */
export function lostHosts(
  view: View,
  { pem, problem }: TlsSecret,
  source: ObjectRef,
  hosts: readonly string[],
): Problem[] {
  if (!pem || problem) return [];
  const lost = hosts.flatMap((host) => {
    const served = view.servedCertificate(host);
    const ours = !served || served.cert === pem.cert || (served.source && keyOf(served.source) === keyOf(source));
    return ours ? [] : { host: host || "any host", winner: ownerOf(served) };
  });
  return [...Map.groupBy(lost, ({ winner }) => winner)].map(([winner, hosts]) => ({
    reason: "CertificateConflict",
    message: `For ${listed(hosts.map(({ host }) => host))}, the certificate of ${winner} comes first and is served.`,
  }));
}

/**
 * Checks hosts with no Secret of their own, which depend on a wildcard, the default or another object's certificate.
 */
export function uncoveredHosts(view: View, hosts: readonly string[]): Problem[] {
  return [...new Set(hosts)].flatMap((host) => {
    const served = view.servedCertificate(host);
    if (!served) {
      return {
        reason: "NoCertificate",
        message: `No certificate is offered for ${host || "any host"}, and there is no default.`,
      };
    }
    const names = hostNamesOf(served.cert);
    return certifies(names, host) ? [] : mismatchOf([host], ownerOf(served), names);
  });
}

function mismatchOf(hosts: readonly string[], owner: string, names: readonly string[]): Problem {
  const message = `Clients will refuse the certificate of ${owner} for ${listed(hosts)}: it names ${listed(names) || "no host"}.`;
  return { reason: "CertificateMismatch", message };
}

function ownerOf({ source }: ServedCertificate): string {
  return source ? `${source.kind} ${source.namespace}/${source.name}` : "--tls-cert";
}

function listed(names: readonly string[]): string {
  const more = names.length - NAMES_SHOWN;
  return names.slice(0, NAMES_SHOWN).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
