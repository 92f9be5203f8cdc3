// Whether a client that asks for a host over TLS gets a certificate for that host.
import { ANY_HOST, hostNamesOf, parseChain, type ServedCertificate } from "../../model/certificate.ts";
import type { Problem } from "../../model/condition.ts";
import { keyOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { Certificate } from "../../model/route.ts";
import type { TlsSecret } from "./secrets.ts";

const NAMES_SHOWN = 5;

export function missingListener({ settings }: View): Problem | undefined {
  if (!settings.cluster?.withoutTls) return undefined;
  return { reason: "NoTlsListener", message: "The gateway serves no TLS: it was started without --listen-tls." };
}

/** To a client, the `*` in a certificate's name stands for exactly one label. */
export function namesHost(names: readonly string[], host: string): boolean {
  return names.includes(host) || names.includes(host.replace(/^[^.]+/, "*"));
}

/** For a host such as `*.suffix`, it is enough that the certificate is for some name under it. */
export function certifies(names: readonly string[], host: string): boolean {
  if (host === ANY_HOST || namesHost(names, host)) return true;
  return host.startsWith("*.") && names.some((name) => name.endsWith(host.slice(1)));
}

/** For those of `hosts` that a usable Secret is not for. */
export function mismatch({ title, names, problem }: TlsSecret, hosts: readonly string[]): Problem | undefined {
  const others = hosts.filter((host) => !certifies(names, host));
  return problem || others.length === 0 ? undefined : mismatchOf(others, title, names);
}

/** One for each object whose certificate is served in place of one of these. */
export function lostHosts(view: View, certificates: readonly Certificate[]): Problem[] {
  const lost = certificates.flatMap(({ hosts, cert, source }) =>
    hosts.flatMap((host) => {
      const served = view.servedCertificate(host);
      const ours = !served || served.cert === cert || (served.source && keyOf(served.source) === keyOf(source));
      return ours ? [] : { host: host || "any host", winner: ownerOf(served) };
    }),
  );
  return [...Map.groupBy(lost, ({ winner }) => winner)].map(([winner, hosts]) => ({
    reason: "CertificateConflict",
    message: `For ${listed(hosts.map(({ host }) => host))}, the certificate of ${winner} comes first and is served.`,
  }));
}

/** For hosts that depend on a wildcard, a default or another object's certificate. */
export function uncoveredHosts(view: View, hosts: readonly string[]): Problem[] {
  return [...new Set(hosts)].flatMap((host) => {
    const served = view.servedCertificate(host);
    if (!served) {
      return {
        reason: "NoCertificate",
        message: `No certificate is offered for ${host || "any host"}, and there is no default.`,
      };
    }
    const names = hostNamesOf(parseChain(served.cert)[0]);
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
