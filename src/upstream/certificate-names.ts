import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { namesHost } from "../model/tls/certificate-trust.ts";
import type { Verification } from "../model/workload/backend-tls.ts";

/** Whether the certificate is for one of the names or URIs. */
export function isCertificateFor(
  certificate: PeerCertificate,
  { names, uris = [], altNamesOnly }: Verification,
): boolean {
  if (!altNamesOnly) return names.some((name) => checkServerIdentity(name, certificate) === undefined);
  const hosts = altNames(certificate, "DNS:").map((host) => host.toLowerCase());
  return (
    // A wildcard stands for one label, whichever side has it.
    names.some((name) => namesHost(hosts, name) || hosts.some((host) => namesHost([name], host))) ||
    altNames(certificate, "URI:").some((uri) => uris.includes(uri))
  );
}

/** The library writes a name that holds a comma or a quote as a JSON string, with the comma escaped. */
function altNames({ subjectaltname = "" }: PeerCertificate, prefix: string): string[] {
  return subjectaltname
    .split(", ")
    .filter((entry) => entry.startsWith(prefix))
    .map((entry) => entry.slice(prefix.length))
    .map((name) => (name.startsWith('"') ? JSON.parse(name) : name));
}
