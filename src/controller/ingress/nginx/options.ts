import type { View } from "../../../model/plan.ts";
import type { BackendTransport } from "../../backends/transport.ts";
import { type PolicyPart, type PolicyReading, policyOf } from "../../policy/reading.ts";
import { ignoredSettings, joined } from "../../status.ts";
import type { Ingress } from "../objects.ts";
import { nginxTransport } from "./backend-protocol.ts";
import { notCanary } from "./canary/settings.ts";
import { nginxAccess } from "./policy/access.ts";
import { nginxAffinity } from "./policy/affinity.ts";
import { nginxCors } from "./policy/cors.ts";
import { nginxCustomHeaders } from "./policy/custom-headers.ts";
import { nginxExternalAuth } from "./policy/external-auth.ts";
import { nginxLimits } from "./policy/limits.ts";
import { nginxTimeouts } from "./policy/timeouts.ts";
import { NGINX_PREFIX, NginxReader } from "./reader.ts";
import { type NginxRouting, readRouting } from "./routing/settings.ts";
import { reportUnsupported } from "./unsupported.ts";

/** Each reads a few related annotations. */
const POLICY_PARTS: ((reader: NginxReader) => PolicyPart)[] = [
  nginxAccess,
  nginxExternalAuth,
  nginxLimits,
  nginxAffinity,
  notCanary,
  nginxCors,
  nginxCustomHeaders,
  nginxTimeouts,
];

/** What the annotations of ingress-nginx ask for, when `--ingress-nginx` has Rouse carry them out. */
export function readNginxAnnotations(
  ingress: Ingress,
  view: View,
  httpsRedirect: boolean | undefined,
): PolicyReading & { routing: NginxRouting; transport: BackendTransport } {
  const reader = new NginxReader(ingress, view);
  const parts = POLICY_PARTS.map((read) => read(reader));
  const routing = readRouting(reader, httpsRedirect);
  const transport = nginxTransport(reader);
  reportUnsupported(reader);
  const unread = reader.unread().map((name) => NGINX_PREFIX + name);
  return {
    policy: policyOf(reader.source, parts),
    routing,
    transport,
    refusal: joined(reader.refusals),
    causes: reader.refusals,
    problems: [...reader.problems, ...ignoredSettings(unread, "Rouse does not carry it out")],
  };
}
