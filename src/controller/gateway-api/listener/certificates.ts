import type { Problem } from "../../../model/condition.ts";
import { type ApiObject, namespacedName } from "../../../model/object.ts";
import type { View } from "../../../model/plan.ts";
import { ANY_HOST, covers } from "../../../model/routing/hostname.ts";
import { gatewayEntrance } from "../../../model/routing/listener.ts";
import type { Certificate } from "../../../model/routing/route.ts";
import { certifies, namesHost } from "../../../model/tls/certificate-trust.ts";
import { referencedSecret } from "../../certificates/certificate-refs.ts";
import { certificatesFrom, type TlsSecret } from "../../certificates/secrets.ts";
import { lostHosts, mismatch, uncoveredHosts } from "../../certificates/tls-hosts.ts";
import { allowedHosts } from "../../routing/hosts.ts";
import { joined } from "../../status.ts";
import type { ServedGateway } from "../served-gateway.ts";
import { type EffectiveListener, isHidden, listenerTitle, type ScopedListener } from "./effective.ts";
import type { RouteListener } from "./entrances.ts";

interface ListenerTls {
  secrets: TlsSecret[];
  certificates: Certificate[];
  /** Why a reference gives no certificate that can be served. */
  problem?: Problem;
  /** Why clients will refuse a certificate that is served. */
  flaws: Problem[];
  /** Hosts for which another object's certificate is served, or that belong to another namespace. */
  lost: Problem[];
}

/** The certificates of an HTTPS listener, and what is wrong with them. `object` is the listener's owner. */
export function listenerTls(
  listener: ScopedListener,
  object: ApiObject,
  served: ServedGateway,
  view: View,
): ListenerTls {
  const { hostname, owner: source } = listener;
  const entrance = served.ownService ? gatewayEntrance(namespacedName(served.gateway), listener.port) : undefined;
  const { secrets, problem } = listenerSecrets(listener, view);
  const result: ListenerTls = {
    secrets,
    problem,
    certificates: [],
    flaws: secrets.flatMap(({ flaw }) => flaw ?? []),
    lost: [],
  };
  // Each certificate on a listener serves the names in it. The main one also serves the listener's other hosts.
  const main = secrets.find(({ names }) => namesHost(names, hostname)) ?? secrets[0];
  for (const secret of secrets) {
    const names = secret.names.filter((name) => covers(hostname, name) && !isHidden(listener, name));
    const wanted = [...names, ...(secret === main ? [hostname] : [])];
    const { hosts, reserved } = allowedHosts(view, source.namespace, wanted);
    result.lost.push(...reserved);
    const certificates = certificatesFrom(secret, source.kind, object, hosts);
    result.certificates.push(...certificates.map((it) => (entrance ? { ...it, entrance } : it)));
    // Losing the default certificate is not reported: many listeners may have no hostname, and only one can give it.
    const named = hosts.filter((host) => host !== ANY_HOST);
    if (!entrance) result.lost.push(...lostHosts(view, secret, source, named));
    const wrongHost = !secrets.some(({ names }) => certifies(names, hostname)) && mismatch(secret, hosts);
    if (wrongHost) result.flaws.push(wrongHost);
  }
  return result;
}

/**
 * Reports the hosts of a route that its listener has no certificate for. The Gateway reports flaws in the certificates.
 */
export function uncoveredRouteHosts({ listener, hosts, served }: RouteListener, view: View): Problem[] {
  if (listener.protocol !== "HTTPS") return [];
  const { secrets, problem } = listenerSecrets(listener, view);
  if (problem) {
    const message = `${listenerTitle(listener)} has a certificate that is missing or unusable; the ${listener.owner.kind}'s status says why.`;
    return [{ reason: "InvalidCertificateRef", message }];
  }
  const others = hosts
    .map(({ host }) => host)
    .filter((host) => !isHidden(listener, host) && !secrets.some(({ names }) => certifies(names, host)));
  if (!served.ownService) return uncoveredHosts(view, others);
  return secrets.slice(0, 1).flatMap((secret) => mismatch(secret, others) ?? []);
}

/**
 * Whether an HTTPS listener must serve nothing, because it has no Secret and would borrow another listener's
 * certificate. A Gateway's own listener on Service `rouse` may do that, as an Ingress may.
 */
export function lacksCertificate({ listener, served }: RouteListener, view: View): boolean {
  if (listener.protocol !== "HTTPS" || (listener.owner.kind === "Gateway" && !served.ownService)) return false;
  return !listenerSecrets(listener, view).secrets.some(({ pem }) => pem);
}

function listenerSecrets(
  { tls, owner: source }: EffectiveListener,
  view: View,
): Pick<ListenerTls, "secrets" | "problem"> {
  const references = tls?.certificateRefs ?? [];
  const reason = "InvalidCertificateRef";
  if (references.length === 0) {
    return { secrets: [], problem: { reason, message: "An HTTPS listener needs tls.certificateRefs." } };
  }
  const results = references.map((reference) => referencedSecret(view, source, reference, reason));
  return {
    secrets: results.flatMap(({ secret }) => secret ?? []),
    problem: joined(results.flatMap(({ problem }) => problem ?? [])),
  };
}
