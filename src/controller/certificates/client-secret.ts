import type { Problem } from "../../model/condition.ts";
import type { Secret } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { KeyPair } from "../../model/tls/certificate.ts";
import { bundleOf, CA_FIELD, DAMAGED_BUNDLE } from "./ca-bundle.ts";
import { tlsSecret } from "./secrets.ts";

/** What a Secret holds for TLS to a backend. At least one of the two is present. */
export interface ClientSecret {
  ca?: string;
  client?: KeyPair;
}

/** Reads `ca.crt`, `tls.crt` and `tls.key`. */
export function clientSecret(view: View, namespace: string, name: string): ClientSecret | Problem {
  const { title, pem, problem } = tlsSecret(view, namespace, name);
  const secret = view.get<Secret>("Secret", namespace, name);
  const client = pem?.cert || pem?.key ? pem : undefined;
  if (problem && (client || !secret)) return problem;
  const unusable = (why: string): Problem => ({
    reason: "InvalidCertificate",
    message: `${title} is unusable: ${why}.`,
  });
  if (!secret?.data?.[CA_FIELD]) return client ? { client } : unusable("it has neither ca.crt nor tls.crt and tls.key");
  const ca = bundleOf(secret);
  return ca ? { ca, client } : unusable(DAMAGED_BUNDLE);
}
