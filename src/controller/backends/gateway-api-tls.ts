// What a BackendTLSPolicy and a Gateway's `tls.backend` make of the connections to one port.

import type { Problem } from "../../model/condition.ts";
import { namespacedName } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import { type BackendTlsPolicy, MAX_ANCESTORS, readTlsPolicy } from "./tls-policies.ts";
import type { BackendTransport, GatewayClient, TlsSettings } from "./transport.ts";

export const UNUSABLE_POLICY = "InvalidBackendTLSPolicy";

interface GatewayApiTls {
  settings: TlsSettings;
  warnings: Problem[];
}

/**
 * For a port that is reached over TLS. The policy decides the server name and the verification, whatever an Ingress
 * asks for. Absent if there is neither a policy nor a Gateway's certificate.
 */
export function gatewayApiTls(
  view: View,
  policy: BackendTlsPolicy | undefined,
  { tls, gateway }: BackendTransport,
): GatewayApiTls | Problem | undefined {
  const result = policy && underPolicy(view, policy, tls, gateway);
  const certificate = gateway?.certificate;
  if (certificate === undefined || (result && "reason" in result)) return result;
  if ("reason" in certificate) return certificate;
  const { settings = { origin: "" }, warnings = [] } = result ?? {};
  return { settings: { ...settings, client: certificate.pem, clientSecret: certificate.secret }, warnings };
}

export function policyTitle(policy: BackendTlsPolicy): string {
  return `BackendTLSPolicy ${namespacedName(policy)}`;
}

function underPolicy(
  view: View,
  policy: BackendTlsPolicy,
  own: TlsSettings | undefined,
  gateway: GatewayClient | undefined,
): GatewayApiTls | Problem {
  const title = policyTitle(policy);
  const unusable = (why: string): Problem => ({ reason: UNUSABLE_POLICY, message: `${title} cannot be used. ${why}` });
  const { tls, unresolved, ignored } = readTlsPolicy(policy, view);
  if ("reason" in tls) return unusable(tls.message);
  if (gateway && hasNoRoomFor(policy, gateway))
    return unusable(`Its status lists ${MAX_ANCESTORS} other Gateways, which is the most that one policy can serve.`);

  const warnings = [...(unresolved ? [unresolved] : []), ...ignored];
  if (own?.verify || own?.serverName) {
    const message =
      "It decides the server name and how the backend is verified, so other settings for those have no effect.";
    warnings.push({ reason: "SettingIgnored", message });
  }
  return {
    settings: { ...own, ...tls, origin: `${title} ${own?.origin ?? ""}` },
    warnings: warnings.map(({ reason, message }) => ({ reason, message: `${title}: ${message}` })),
  };
}

/** The specification forbids serving a Gateway that the policy's status has no room to list. */
function hasNoRoomFor({ metadata, status }: BackendTlsPolicy, gateway: GatewayClient): boolean {
  const ancestors = status?.ancestors ?? [];
  const isListed = ancestors.some(
    ({ ancestorRef: { kind, name, namespace = metadata.namespace } }) =>
      kind === "Gateway" && name === gateway.name && namespace === gateway.namespace,
  );
  return ancestors.length >= MAX_ANCESTORS && !isListed;
}
