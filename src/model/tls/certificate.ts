// Whether a certificate can serve TLS. Planners and the certificate store both ask here, so status tells what is served.
import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import { createSecureContext, type SecureContext } from "node:tls";
import type { ObjectRef } from "../object.ts";
import type { Certificate } from "../routing/route.ts";
import { messageOf } from "../util/errors.ts";

export type KeyPair = Pick<Certificate, "cert" | "key">;

/** The chain that a handshake gets. `source` is absent for the default certificate, from `--tls-cert`. */
export interface ServedCertificate {
  cert: string;
  source?: ObjectRef;
}

/** Why a key pair cannot serve a handshake. The text never holds the key. */
export interface KeyPairFault {
  part: "cert" | "key" | "pair";
  text: string;
}

const PEM_START = /(?=-----BEGIN [A-Z0-9 ]+-----)/;
const CERTIFICATE_START = /^-----BEGIN (X509 |TRUSTED )?CERTIFICATE-----/;
const CURVES = ["prime256v1", "secp384r1", "secp521r1"];
const SUPPORTED_KEYS = "use RSA, ECDSA on P-256, P-384 or P-521, or Ed25519";
/** A shorter key has no room for the signatures of TLS 1.3. */
const FEWEST_RSA_BITS = 1_024;

/** Each certificate in the text, the server's own first. One that cannot be parsed is undefined. */
export function parseChain(pem: string): (X509Certificate | undefined)[] {
  return pem
    .split(PEM_START)
    .filter((block) => CERTIFICATE_START.test(block))
    .map((block) => attempt(() => new X509Certificate(block)));
}

/** The DNS names that a chain is for, in lower case. Clients no longer look at the common name. */
export function hostNamesOf(pem: string): string[] {
  const [leaf] = parseChain(pem);
  const entries = attempt(() => leaf?.subjectAltName)?.split(", ") ?? [];
  return entries.flatMap((entry) => (entry.startsWith("DNS:") ? entry.slice(4).toLowerCase() : []));
}

/** Absent for a kind of key that the TLS library does not know. */
export function publicKeyOf(certificate: X509Certificate): KeyObject | undefined {
  return attempt(() => certificate.publicKey);
}

/** Handshakes and `keyPairFault` both use this, so a pair that passes the check cannot fail when it is served. */
export function secureContextOf({ cert, key }: KeyPair, clientCa?: string): SecureContext {
  // With a partial chain allowed, an intermediate CA can be trusted without the root above it.
  return createSecureContext({ cert, key, ...(clientCa && { ca: clientCa, allowPartialTrustChain: true }) });
}

/** Why the pair cannot serve a handshake, or undefined if it can. Never throws. */
export function keyPairFault({ cert, key }: KeyPair): KeyPairFault | undefined {
  const ofCert = (text: string): KeyPairFault => ({ part: "cert", text });
  const ofKey = (text: string): KeyPairFault => ({ part: "key", text });
  const chain = parseChain(cert);
  const [leaf] = chain;
  if (chain.length === 0) return ofCert("the certificate is not in PEM form");
  if (!leaf) return ofCert("the first certificate is damaged");
  if (chain.includes(undefined)) return ofCert(`intermediate certificate ${chain.indexOf(undefined)} is damaged`);
  const unsupported = unsupportedKey(publicKeyOf(leaf));
  if (unsupported) return ofCert(unsupported);

  if (!key.includes("PRIVATE KEY-----")) return ofKey("the key is not in PEM form");
  if (/BEGIN ENCRYPTED|Proc-Type: 4,ENCRYPTED/.test(key)) return ofKey("the key is encrypted; remove its passphrase");
  const privateKey = attempt(() => createPrivateKey(key));
  if (!privateKey) return ofKey("the key is damaged, or of a kind that is not supported");
  const belongsTo = (certificate: X509Certificate | undefined): boolean =>
    attempt(() => certificate?.checkPrivateKey(privateKey)) === true;
  if (!belongsTo(leaf)) {
    if (chain.some(belongsTo)) return ofCert("the chain is in the wrong order; put the key's own certificate first");
    return { part: "pair", text: "the key does not belong to the certificate" };
  }
  // The checks above only explain. The library that will serve the pair has the last word.
  try {
    secureContextOf({ cert, key });
    return undefined;
  } catch (error) {
    if (cert.startsWith("\ufeff")) return ofCert("it begins with a byte order mark; remove that");
    if (cert.includes("----------BEGIN")) return ofCert("two certificates share a line; put a line break between them");
    return ofCert(`the TLS library refuses it (${messageOf(error)})`);
  }
}

function unsupportedKey(key: KeyObject | undefined): string | undefined {
  const { modulusLength = 0, namedCurve = "" } = key?.asymmetricKeyDetails ?? {};
  const type = key?.asymmetricKeyType;
  if (type === "rsa") {
    return modulusLength < FEWEST_RSA_BITS ? `its RSA key of ${modulusLength} bits is too weak; use 2048` : undefined;
  }
  if (type === "ed25519" || CURVES.includes(namedCurve)) return undefined;
  return `its kind of key is not supported; ${SUPPORTED_KEYS}`;
}

/** Turns an exception into undefined, for steps whose failure the caller can explain better than the library does. */
function attempt<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}
