import { refOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { GatewayClient } from "../backends/transport.ts";
import { referencedSecret } from "../certificates/certificate-refs.ts";
import type { Gateway } from "./objects.ts";

/** The Gateway as its backends see it, with the certificate that `tls.backend` names. */
export function gatewayClient(gateway: Gateway, view: View): GatewayClient {
  const source = refOf("Gateway", gateway);
  const client = { namespace: source.namespace, name: source.name };
  const reference = gateway.spec?.tls?.backend?.clientCertificateRef;
  if (reference === undefined) return client;

  const reason = "InvalidClientCertificateRef";
  const { secret, problem } = referencedSecret(view, source, reference, reason);
  if (problem || !secret?.pem) {
    const message = `Gateway ${source.namespace}/${source.name} has no client certificate for its backends. ${problem?.message}`;
    return { ...client, certificate: { reason: problem?.reason ?? reason, message } };
  }
  const { name, namespace = source.namespace } = reference;
  return { ...client, certificate: { secret: `${namespace}/${name}`, pem: secret.pem } };
}
