// What makes clients refuse a certificate that the gateway can serve. Whether they trust its root is for them to say.
import type { X509Certificate } from "node:crypto";
import { publicKeyOf } from "../../model/certificate.ts";

const TRUSTED_RSA_BITS = 2_048;
/** `serverAuth` and `anyExtendedKeyUsage`. */
const SERVER_USAGES = ["1.3.6.1.5.5.7.3.1", "2.5.29.37.0"];
const RSA_PSS = "1.2.840.113549.1.1.10";
/** Real chains are far shorter, and each certificate is compared with every other. */
const LONGEST_CHAIN = 10;

export function chainFlaw(pem: string, leaf: X509Certificate, chain: readonly X509Certificate[]): string | undefined {
  const bits = publicKeyOf(leaf)?.asymmetricKeyDetails?.modulusLength ?? TRUSTED_RSA_BITS;
  if (bits < TRUSTED_RSA_BITS) return `its RSA key of ${bits} bits is weak; use ${TRUSTED_RSA_BITS} or more`;
  if (leaf.keyUsage?.every((usage) => !SERVER_USAGES.includes(usage))) return "its key usage is not a server's";
  // Nobody checks the signature of a self-signed certificate.
  if (leaf.issuer !== leaf.subject && /sha1|md5/i.test(leaf.signatureAlgorithm ?? ""))
    return "it is signed with SHA-1 or MD5";
  if (pem.split("-----END ").length > pem.split("-----BEGIN ").length) return "a certificate has lost its BEGIN line";

  // A certificate that stands alone may come straight from a root.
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

/** A chain may hold several certificates of one issuer, of which any will do. */
export function expiryMs(leaf: X509Certificate, chain: readonly X509Certificate[]): number {
  const issuers = chain.filter(({ subject }) => subject === leaf.issuer).map(({ validTo }) => Date.parse(validTo));
  return Math.min(Date.parse(leaf.validTo), issuers.length > 0 ? Math.max(...issuers) : Number.POSITIVE_INFINITY);
}

function mayHaveSigned(issuer: X509Certificate, certificate: X509Certificate): boolean {
  const key = publicKeyOf(issuer);
  // Our library verifies fewer forms of RSA-PSS than clients do.
  return key === undefined || certificate.signatureAlgorithmOid === RSA_PSS || certificate.verify(key);
}
