import { createPrivateKey, X509Certificate } from "node:crypto";
import type { Problem } from "../../model/condition.ts";
import type { ApiObject } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";

type Secret = ApiObject & { data?: Record<string, string> };

export interface TlsSecret {
  /** Present even with a problem, so that the certificate store keeps the last good one instead of dropping it. */
  pem?: { cert: string; key: string };
  /** The DNS names in the certificate, if it can be read. */
  names?: string[];
  problem?: Problem;
}

/** Parsing a key takes far longer than the rest of a plan. */
const parsed = new WeakMap<Secret, TlsSecret>();

export function tlsSecret(view: View, namespace: string, name: string): TlsSecret {
  const secret = view.get<Secret>("Secret", namespace, name);
  if (secret === undefined) {
    return { problem: { reason: "SecretNotFound", message: `Secret ${namespace}/${name} does not exist.` } };
  }
  const result = parsed.get(secret) ?? parse(secret);
  parsed.set(secret, result);
  return result;
}

function parse({ metadata, data }: Secret): TlsSecret {
  const decode = (field: string): string => Buffer.from(data?.[field] ?? "", "base64").toString();
  const pem = { cert: decode("tls.crt"), key: decode("tls.key") };
  let names: string[] | undefined;
  let fault = "tls.crt is not a PEM certificate";
  try {
    const certificate = new X509Certificate(pem.cert);
    names = dnsNames(certificate);
    fault = "tls.key is not an unencrypted PEM key";
    if (certificate.checkPrivateKey(createPrivateKey(pem.key))) return { pem, names };
    fault = "tls.key is not the certificate's key";
  } catch {
    // `fault` names the step that failed, which says more than the library's message.
  }
  const message = `Secret ${metadata.namespace}/${metadata.name} is unusable: ${fault}.`;
  return { pem, names, problem: { reason: "InvalidCertificate", message } };
}

function dnsNames({ subjectAltName = "" }: X509Certificate): string[] {
  return subjectAltName.split(", ").flatMap((name) => (name.startsWith("DNS:") ? name.slice(4).toLowerCase() : []));
}
