// Whether clients will accept a certificate that the gateway can serve. Only they know whether they trust its root.
import type { X509Certificate } from "node:crypto";
import { timestamp } from "../clock.ts";
import { ANY_HOST, covers } from "../routing/hostname.ts";
import { parseChain, publicKeyOf } from "./certificate.ts";

const TRUSTED_RSA_BITS = 2_048;
/** `serverAuth` and `anyExtendedKeyUsage`. */
const SERVER_USAGES = ["1.3.6.1.5.5.7.3.1", "2.5.29.37.0"];
const RSA_PSS = "1.2.840.113549.1.1.10";
/** Bounds the work, since each certificate is compared with every other. Real chains are far shorter. */
const LONGEST_CHAIN = 10;
/** The issuer's clock may be ahead of ours. */
const CLOCK_SKEW_MS = 60_000;

/** What clients check in a chain, apart from its host names. Reading it is slow, so callers keep it. */
export interface ChainTrust {
  /** A reason for refusal that time does not change. */
  flaw?: string;
  validFromMs: number;
  validToMs: number;
}

/** For a chain that `keyPairFault` has passed. */
export function chainTrust(pem: string): ChainTrust | undefined {
  const chain = parseChain(pem).filter((certificate) => certificate !== undefined);
  const [leaf] = chain;
  return (
    leaf && {
      flaw: chainFlaw(pem, leaf, chain),
      validFromMs: Date.parse(leaf.validFrom),
      validToMs: expiryMs(leaf, chain),
    }
  );
}

/** Why clients refuse the chain at this time, if they do, and when that answer next changes. */
export function refusalAt(
  { flaw, validFromMs, validToMs }: ChainTrust,
  nowMs: number,
): { why?: string; changesAtMs?: number } {
  const startMs = validFromMs - CLOCK_SKEW_MS;
  const changesAtMs = [startMs, validToMs].find((atMs) => atMs > nowMs);
  if (nowMs >= validToMs) return { why: `it or its issuer expired at ${timestamp(validToMs)}`, changesAtMs };
  if (nowMs < startMs) return { why: `it is not valid until ${timestamp(validFromMs)}`, changesAtMs };
  return { why: flaw, changesAtMs };
}

/** To a client, the `*` in a certificate's name stands for exactly one label. */
export function namesHost(names: readonly string[], host: string): boolean {
  return names.includes(host) || names.includes(host.replace(/^[^.]+/, "*"));
}

/** For a host such as `*.suffix`, it is enough that the certificate is for some name under it. */
export function certifies(names: readonly string[], host: string): boolean {
  return host === ANY_HOST || namesHost(names, host) || names.some((name) => covers(host, name));
}

function chainFlaw(pem: string, leaf: X509Certificate, chain: readonly X509Certificate[]): string | undefined {
  const bits = publicKeyOf(leaf)?.asymmetricKeyDetails?.modulusLength ?? TRUSTED_RSA_BITS;
  if (bits < TRUSTED_RSA_BITS) return `its RSA key of ${bits} bits is weak; use ${TRUSTED_RSA_BITS} or more`;
  if (leaf.keyUsage?.every((usage) => !SERVER_USAGES.includes(usage))) return "its key usage is not a server's";
  // Nobody checks the signature of a self-signed certificate.
  if (leaf.issuer !== leaf.subject && /sha1|md5/i.test(leaf.signatureAlgorithm ?? ""))
    return "it is signed with SHA-1 or MD5";
  if (pem.split("-----END ").length > pem.split("-----BEGIN ").length) return "a certificate has lost its BEGIN line";

  // A chain of one certificate is not incomplete, because a root may have signed it directly.
  const alone = chain.every(({ raw }) => raw.equals(leaf.raw));
  const checked = chain.slice(0, LONGEST_CHAIN);
  for (const [position, certificate] of checked.entries()) {
    // Nobody checks a root's signature, and a leaf may have the name of its authority, as in many Helm charts.
    if (certificate.issuer === certificate.subject) continue;
    const issuers = checked.filter(({ subject }) => subject === certificate.issuer);
    if (issuers.length > 0 && !issuers.some((issuer) => mayHaveSigned(issuer, certificate))) {
      return `the signature of certificate ${position + 1} in the chain does not match its issuer`;
    }
    if (position === 0 && issuers.length === 0 && !alone) return "the chain lacks the certificate's issuer";
  }
  return undefined;
}

/** When the leaf or its issuer expires. A chain may hold several certificates of that issuer, and the latest counts. */
function expiryMs(leaf: X509Certificate, chain: readonly X509Certificate[]): number {
  const issuers = chain.filter(({ subject }) => subject === leaf.issuer).map(({ validTo }) => Date.parse(validTo));
  return Math.min(Date.parse(leaf.validTo), issuers.length > 0 ? Math.max(...issuers) : Number.POSITIVE_INFINITY);
}

function mayHaveSigned(issuer: X509Certificate, certificate: X509Certificate): boolean {
  const key = publicKeyOf(issuer);
  // Our library verifies fewer forms of RSA-PSS than clients do.
  return key === undefined || certificate.signatureAlgorithmOid === RSA_PSS || certificate.verify(key);
}
