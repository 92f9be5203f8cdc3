import { hostNamesOf, type KeyPair, type KeyPairFault, keyPairFault, parseChain } from "../../model/certificate.ts";
import type { Problem } from "../../model/condition.ts";
import type { ApiObject } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import { timestamp } from "../status.ts";
import { chainFlaw, expiryMs } from "./chain-flaws.ts";

type Secret = ApiObject & { data?: Record<string, string> };

export interface TlsSecret {
  /** `Secret NAMESPACE/NAME`, for messages. */
  title: string;
  /** Present even with a problem, so that the certificate store keeps the last good one instead of dropping it. */
  pem?: KeyPair;
  /** The DNS names in the certificate, if it can be read. */
  names: string[];
  /** Why it cannot be served. */
  problem?: Problem;
  /** Why clients will refuse it, though it is served. */
  flaw?: Problem;
  /** When it becomes valid, or else expires. */
  againAtMs?: number;
}

interface Parsed {
  pem: KeyPair;
  names: string[];
  fault?: KeyPairFault;
  flaw?: string;
  validFromMs: number;
  validToMs: number;
}

/** The issuer's clock may be ahead of ours. */
const CLOCK_SKEW_MS = 60_000;

const FAULTS: Record<KeyPairFault["part"], (text: string) => string> = {
  cert: (text) => `tls.crt is not a chain that can be served, as ${text}`,
  key: (text) => `tls.key is not an acceptable key, as ${text}`,
  pair: () => "tls.key is not the certificate's key",
};

/** Parsing a key takes far longer than the rest of a plan. */
const parsed = new WeakMap<Secret, Parsed>();

export function tlsSecret(view: View, namespace: string, name: string): TlsSecret {
  const title = `Secret ${namespace}/${name}`;
  const secret = view.get<Secret>("Secret", namespace, name);
  if (secret === undefined) {
    const message = `${title} does not exist, or Rouse may not read it.`;
    return { title, names: [], problem: { reason: "SecretNotFound", message } };
  }
  const result = parsed.get(secret) ?? parse(secret);
  parsed.set(secret, result);
  const { pem, names, fault, validFromMs, validToMs } = result;
  if (fault) {
    const message = `${title} is unusable: ${FAULTS[fault.part](fault.text)}.`;
    return { title, pem, names, problem: { reason: "InvalidCertificate", message } };
  }

  let { flaw } = result;
  const startMs = validFromMs - CLOCK_SKEW_MS;
  if (view.nowMs < startMs) flaw = `it is not valid until ${timestamp(validFromMs)}`;
  if (view.nowMs >= validToMs) flaw = `it or its issuer expired at ${timestamp(validToMs)}`;
  const message = `${title} is served, but clients will refuse it: ${flaw}.`;
  const againAtMs = [startMs, validToMs].find((atMs) => atMs > view.nowMs);
  return { title, pem, names, againAtMs, flaw: flaw ? { reason: "UntrustedCertificate", message } : undefined };
}

/** When the first of these next needs a look. */
export function firstAgainAtMs(secrets: readonly TlsSecret[]): number | undefined {
  const times = secrets.flatMap(({ againAtMs }) => againAtMs ?? []);
  return times.length > 0 ? Math.min(...times) : undefined;
}

function parse({ data }: Secret): Parsed {
  const decode = (field: string): string => Buffer.from(data?.[field] ?? "", "base64").toString();
  const pem = { cert: decode("tls.crt"), key: decode("tls.key") };
  const fault = keyPairFault(pem);
  const chain = parseChain(pem.cert);
  const [leaf] = chain;
  const names = hostNamesOf(leaf);
  if (fault || !leaf) return { pem, names, fault, validFromMs: 0, validToMs: 0 };
  const whole = chain.filter((certificate) => certificate !== undefined);
  const flaw = chainFlaw(pem.cert, leaf, whole);
  return { pem, names, flaw, validFromMs: Date.parse(leaf.validFrom), validToMs: expiryMs(leaf, whole) };
}
