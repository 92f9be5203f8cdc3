// The headers of a call to an auth service, and where it may go. Rouse's annotations and ingress-nginx's share these.

import { isRefusedEdit } from "../../http/protected-fields.ts";
import type { AuthCheck } from "../../manifest/external-auth.ts";
import { POLICY_ANNOTATIONS } from "../../manifest/names.ts";
import { readVariables } from "../../manifest/nginx-variables.ts";
import { formatAddress } from "../../model/addresses/address.ts";
import { forbiddenAs } from "../../model/addresses/address-rule.ts";
import type { PlanSettings } from "../../model/plan.ts";
import type { AuthUrl, ExternalAuth } from "../../model/routing/external-auth.ts";
import type { Template } from "../../model/routing/template.ts";
import { OWN_SERVICES } from "../core/own-service.ts";

type ClusterSettings = Pick<PlanSettings, "capabilities" | "clusterDomain">;

/** What every auth service is told about the request. Each convention in common use has its own names. */
export const CALL_VARIABLES = {
  "X-Original-URL": "$scheme://$http_host$request_uri",
  "X-Original-URI": "$request_uri",
  "X-Original-Method": "$request_method",
  "X-Auth-Request-Redirect": "$request_uri",
  "X-Scheme": "$scheme",
  "X-Real-IP": "$remote_addr",
  "X-Forwarded-For": "$remote_addr",
  "X-Forwarded-Proto": "$scheme",
  "X-Forwarded-Host": "$http_host",
  "X-Forwarded-Method": "$request_method",
  "X-Forwarded-Uri": "$request_uri",
};
export const CALL_HEADERS: ExternalAuth["requestHeaders"] = Object.entries(CALL_VARIABLES).map(([name, value]) => [
  name,
  readVariables(value).template,
]);

/** The URL's host as a `Host` field has it. */
export function authorityOf({ host }: AuthUrl, port: number | undefined): Template {
  if (host === undefined) return [{ variable: "host" }];
  return [formatAddress({ host, port: port ?? 0 }).replace(/:0$/, "")];
}

/** Why the URL may not be called, as far as can be told without DNS. The proxy applies the whole rule as it connects. */
export function addressFault({ host }: AuthUrl, settings: ClusterSettings): string | undefined {
  const { coreServices } = settings.capabilities;
  if (coreServices === undefined || host === undefined) return undefined;
  const service = serviceNamed(host, settings);
  const isOwn = service?.namespace === coreServices.gatewayNamespace && OWN_SERVICES.includes(service.name);
  const what = isOwn ? "the gateway itself" : forbiddenAs(host === "localhost" ? "127.0.0.1" : host);
  return what && `${host} is ${what}, which a route may not call; name the auth service's Service`;
}

/** Why an annotation may not set these headers, whose names are valid. */
export function headersFault(names: readonly string[]): string | undefined {
  const kept = names.filter((name) => isRefusedEdit(name) || /^(rouse-(peer|auth)-|http2-settings$)/i.test(name));
  return kept.length > 0 ? `only the gateway may set ${kept.join(", ")}; remove that` : undefined;
}

export function authCheckFor(settings: ClusterSettings): AuthCheck {
  return ({ url, responseHeaders }, reader) => {
    const faults = [
      [POLICY_ANNOTATIONS.authUrl, addressFault(url, settings)],
      [POLICY_ANNOTATIONS.authResponseHeaders, headersFault(responseHeaders)],
    ] as const;
    for (const [name, fault] of faults) if (fault) reader.field(name).error(fault);
  };
}

/** The Service that cluster DNS would look for under `NAME.NAMESPACE`, with or without `.svc` and the cluster's domain. */
export function serviceNamed(
  host: string,
  settings: Pick<PlanSettings, "clusterDomain">,
): { namespace: string; name: string } | undefined {
  const [name, namespace, ...rest] = host.split(".");
  const isLocal = ["", "svc", `svc.${settings.clusterDomain}`].includes(rest.join("."));
  return name && namespace && isLocal ? { namespace, name } : undefined;
}
