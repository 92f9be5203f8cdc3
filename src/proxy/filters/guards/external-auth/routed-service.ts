// A call to an auth service that is behind the gateway never leaves the process. It is an exchange like a client's, so
// it meets the service's own guards, wakes it, and counts as its load.

import type { RequestHead } from "../../../../http/head.ts";
import { DEFAULT_PORTS } from "../../../../model/defaults.ts";
import { parseKey } from "../../../../model/object.ts";
import { type ExternalAuth, serverKey } from "../../../../model/routing/external-auth.ts";
import { parseEntrance } from "../../../../model/routing/listener.ts";
import { type Entrance, type Route, validationOf } from "../../../../model/routing/route.ts";
import type { Cause } from "../../../../model/status/failure.ts";
import type { ServedPort } from "../../../listeners/listener.ts";
import { findDestination, type Routed, type RouteTables } from "../../../routing/destination.ts";
import { entranceOnSameService } from "../../../routing/other-port.ts";
import type { RouteQuery } from "../../../routing/query.ts";
import type { FilteredRequest } from "../../filter.ts";
import type { FilterContext } from "../../filter-context.ts";

type GuardedRoute = Omit<Route, "targets">;

/** A route of the gateway for a call. */
export interface RoutedService {
  routed: Routed;
  /** If not, the route may take the call only if DNS leads to the gateway. */
  isTrusted: boolean;
}

/** Returns nothing if the call is for a server that DNS finds, and a cause if it can go nowhere. */
type FindService = (head: RequestHead, request: FilteredRequest) => RoutedService | Cause | undefined;

/** `namespace` is that of the object that asked for the guard. */
export function compileFinder(
  auth: ExternalAuth,
  namespace: string,
  route: GuardedRoute,
  context: FilterContext,
): FindService {
  const { url } = auth;
  if (route.authServices?.[serverKey(auth)] !== undefined) return coreServiceFinder(serverKey(auth), route, context);
  const host = hostOf(route);
  const hostIsFixed = host !== "" && !host.startsWith("*");
  // Another namespace's route may lead to a guarded Knative Service, and must not bring its own auth service along.
  const hostIsOurs = route.source.namespace === namespace;
  // A host leads to one Service, so a route for it on another has not shown that it may have the host.
  const gateway = gatewayAt(route.entrances[0]);
  const sharesService = (found: Route): boolean => gatewayAt(found.entrances[0]) === gateway;
  const sharesHost = (found: Route): boolean => hostOf(found) === host && sharesService(found);
  // An auth service's own guards are called with the first route's client, which may have come to another Service.
  const portOf = ({ client: { port } }: FilteredRequest): ServedPort | undefined =>
    gatewayAt(port?.entrance) === gateway ? port : undefined;

  // The request's own host leads to the gateway. Under a wildcard the client chooses that host, and it must not get
  // to choose another auth service with it, so the service's route needs the same wildcard.
  const servesOwnHost = (found: Route): boolean =>
    (hostIsFixed ? sharesService(found) : sharesHost(found)) && (hostIsOurs || found.source.namespace === namespace);

  // Anyone may route a host that no namespace owns, whether or not it leads here. For such a route of another
  // namespace, and for a wildcard, DNS decides.
  const servesNamedHost = (found: Route, entrance: Entrance): boolean =>
    hostOf(found) === url.host &&
    ((hostIsOurs && sharesHost(found)) ||
      found.source.namespace === namespace ||
      found.reserved === true ||
      entrance === "internal");

  const trusts = url.host === undefined ? servesOwnHost : servesNamedHost;

  // A call that stays inside has the client's certificate, which must not be shown to another namespace's host.
  const lendsCertificate = (found: Route): boolean =>
    validationOf(found) !== undefined &&
    found.source.namespace !== namespace &&
    url.host !== undefined &&
    !(url.host === host && sharesService(found));

  function matchTrusted(query: RouteQuery): Route | undefined {
    const found = context.router.match(query);
    return typeof found === "object" && trusts(found, query.entrance) && !lendsCertificate(found) ? found : undefined;
  }

  function findOn(entrance: Entrance, head: RequestHead, { client }: FilteredRequest): ReturnType<FindService> {
    const routed = findDestination(context, head, client, entrance);
    if (typeof routed === "string") return routed === "no-route" ? undefined : routed;
    if (lendsCertificate(routed.route as Route)) return undefined;
    const isTrusted = trusts(routed.route as Route, entrance);
    if (!isTrusted && (url.host === undefined || entrance === "internal" || routed.route?.host === ""))
      return undefined;
    if (isTrusted) (routed.query as RouteQuery).rematch = matchTrusted;
    return { routed, isTrusted };
  }

  if (url.host === undefined) {
    return (head, request) =>
      findOn(entranceOf(head, portOf(request)), head, request) ??
      findOn(request.client.entrance, head, request) ??
      "no-route";
  }
  return (head, request) => {
    const { port } = url;
    const leadsHere = port === undefined || port === DEFAULT_PORTS[schemeOf(head)] || context.listeningPorts.has(port);
    const internal = leadsHere ? findOn("internal", head, request) : undefined;
    if (internal !== undefined) return internal;
    const served = portOf(request);
    const beside = served && findOn(entranceOnSameService(served, schemeOf(head), port), head, request);
    // DNS can confirm only that a host leads to Service `rouse`, so an untrusted route on another port is left out.
    if (typeof beside === "object" && beside.isTrusted) return beside;
    return leadsHere ? findOn(schemeOf(head), head, request) : undefined;
  };
}

/** Where a call to the request's own host comes in: at the Service through which the request came. */
function entranceOf(head: RequestHead, port: ServedPort | undefined): Entrance {
  const scheme = schemeOf(head);
  if (port === undefined) return scheme;
  return port.protocol === scheme ? port.entrance : entranceOnSameService(port, scheme);
}

function hostOf({ host, listenerHostname }: GuardedRoute): string {
  return listenerHostname ?? host;
}

/** Absent unless the entrance is on a Gateway's own Service. */
function gatewayAt(entrance: Entrance | undefined): string | undefined {
  return entrance && parseEntrance(entrance)?.gateway;
}

/** A core Service needs no route of its own: the guarded object's routes carry its targets under `key`. */
function coreServiceFinder(key: string, route: GuardedRoute, { router, queues }: FilterContext): FindService {
  const routeTo = ({ source, createdAtMs, entrances, authServices }: GuardedRoute): Route => {
    const targets = authServices?.[key] ?? [];
    // No real route has such a host, so a replica that is handed the call cannot move it to an application.
    return { source, createdAtMs, entrances, host: key, path: { type: "prefix", value: "/" }, targets };
  };
  let service = routeTo(route);
  let { version } = router;
  const currentRoute = (): Route => {
    if (version === router.version) return service;
    version = router.version;
    const latest = router.routes().find((it) => it.authServices?.[key] && Bun.deepEquals(it.source, route.source));
    if (latest !== undefined) service = routeTo(latest);
    return service;
  };
  const tables: RouteTables = { router: { match: () => service, routes: () => [service], version }, queues };
  return (head, { client }) => {
    const routed = findDestination(tables, head, client) as Routed;
    (routed.query as RouteQuery).rematch = currentRoute;
    return { routed, isTrusted: true };
  };
}

export function schemeOf({ secure }: RequestHead): "http" | "https" {
  return secure ? "https" : "http";
}

/** Nothing starts the pods of a plain Service, so there is no start to wait for. */
export function mustWake({ routed }: RoutedService): boolean {
  return routed.queue !== undefined && !routed.queue.awake && parseKey(routed.revision).kind !== "Service";
}
