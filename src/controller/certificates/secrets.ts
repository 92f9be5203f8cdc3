import type { Problem } from "../../model/condition.ts";
import { type ApiObject, createdAtMs, type Kind, refOf, type Secret } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { Certificate } from "../../model/routing/route.ts";
import { hostNamesOf, type KeyPair, type KeyPairFault, keyPairFault } from "../../model/tls/certificate.ts";
import { type ChainTrust, chainTrust, refusalAt } from "../../model/tls/certificate-trust.ts";
import { memoized } from "../../model/util/memoized.ts";

export interface TlsSecret {
  /** `Secret NAMESPACE/NAME`, for messages. */
  title: string;
  /** Present whenever the Secret exists, even if the pair is unusable. */
  pem?: KeyPair;
  /** The DNS names in the certificate, if the certificate can be read. */
  names: string[];
  /** Why the certificate cannot be served. */
  problem?: Problem;
  /** Why clients will refuse the certificate, though it is served. */
  flaw?: Problem;
  /** When to plan again: the time at which the certificate becomes valid, or else expires. */
  againAtMs?: number;
}

interface Parsed {
  pem: KeyPair;
  names: string[];
  fault?: KeyPairFault;
  trust?: ChainTrust;
}

const FAULTS: Record<KeyPairFault["part"], (text: string) => string> = {
  cert: (text) => `tls.crt is not a chain that can be served, as ${text}`,
  key: (text) => `tls.key is not an acceptable key, as ${text}`,
  pair: () => "tls.key is not the certificate's key",
};

/** A cache, because parsing a key takes far longer than the rest of a plan. */
const parsed = memoized(parse);

export function tlsSecret(view: View, namespace: string, name: string): TlsSecret {
  const title = `Secret ${namespace}/${name}`;
  const secret = view.get<Secret>("Secret", namespace, name);
  if (secret === undefined) {
    const message = `${title} does not exist, or Rouse may not read it.`;
    return { title, names: [], problem: { reason: "SecretNotFound", message } };
  }
  const { pem, names, fault, trust } = parsed(secret);
  if (fault) {
    const message = `${title} is unusable: ${FAULTS[fault.part](fault.text)}.`;
    return { title, pem, names, problem: { reason: "InvalidCertificate", message } };
  }

  const { why, changesAtMs } = trust ? refusalAt(trust, view.nowMs) : {};
  const message = `${title} is served, but clients will refuse it: ${why}.`;
  return {
    title,
    pem,
    names,
    againAtMs: changesAtMs,
    flaw: why ? { reason: "UntrustedCertificate", message } : undefined,
  };
}

/**
 * What an object offers the certificate store for these hosts. An unusable pair is offered too, so that the store keeps
 * serving the last good one. Nothing is offered for no hosts, because the store would make that the default.
 */
export function certificatesFrom({ pem }: TlsSecret, kind: Kind, object: ApiObject, hosts: string[]): Certificate[] {
  return pem && hosts.length > 0
    ? [{ source: refOf(kind, object), createdAtMs: createdAtMs(object), hosts, ...pem }]
    : [];
}

/** The earliest time at which one of these certificates becomes valid or expires. */
export function firstAgainAtMs(secrets: readonly TlsSecret[]): number | undefined {
  const times = secrets.flatMap(({ againAtMs }) => againAtMs ?? []);
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** Empty if the Secret has no such field. */
export function fieldOf({ data }: Secret, field: string): string {
  return Buffer.from(data?.[field] ?? "", "base64").toString();
}

function parse(secret: Secret): Parsed {
  const pem = { cert: fieldOf(secret, "tls.crt"), key: fieldOf(secret, "tls.key") };
  const fault = keyPairFault(pem);
  return { pem, names: hostNamesOf(pem.cert), fault, trust: fault ? undefined : chainTrust(pem.cert) };
}
