import type { RevisionQueue } from "../../activator/revision-queue.ts";
import type { RequestHead } from "../../http/head.ts";
import type { BackendTimeouts } from "../../model/routing/policy.ts";
import type { Entrance, Redirect, Route, Target, Unrouted } from "../../model/routing/route.ts";
import type { Cause } from "../../model/status/failure.ts";
import type { RevisionKey } from "../../model/workload/revision.ts";
import type { Router } from "../../router/router.ts";
import type { ClientInfo } from "../downstream/client-info.ts";
import type { InstanceAffinity } from "./affinity/instance-affinity.ts";
import { instanceAffinity } from "./affinity/route-affinity.ts";
import { entranceOnSameService } from "./other-port.ts";
import { RouteQuery } from "./query.ts";
import { targetFor } from "./split.ts";

/** The revision and port that a request goes to, and what is needed to choose them again while it is held. */
export interface Destination {
  /** `query`, `route` and `target` are absent if another replica routed the request. */
  readonly query?: RouteQuery;
  readonly route?: Route;
  readonly target?: Target;
  readonly queue: RevisionQueue;
  readonly revision: RevisionKey;
  readonly port: string;
  /** The version of the route table under which this destination was last found to be right. */
  tableVersion: number;
  /** The ID of the route, if another replica routed the request. */
  readonly routeId?: string;
  /** The route's, if another replica routed the request. */
  readonly timeouts?: BackendTimeouts;
  readonly affinity?: InstanceAffinity;
}

/** The request matched a route, but leads to no revision. Unless a filter answers it, it fails with `cause`. */
export interface NoDestination {
  readonly query: RouteQuery;
  readonly route: Route;
  /** Present for a redirect, which the target's filter answers. */
  readonly target: Target | undefined;
  readonly queue: undefined;
  readonly cause: Cause;
}

export type Routed = Destination | NoDestination;

export interface RouteTables {
  readonly router: Pick<Router, "match" | "routes" | "version">;
  readonly queues: ReadonlyMap<RevisionKey, RevisionQueue>;
}

/** Matches a request to a route, picks one of its targets, and finds that target's queue. */
export function findDestination(
  tables: RouteTables,
  head: RequestHead,
  client: ClientInfo,
  elsewhere?: Entrance,
): Routed | Unrouted {
  const query = new RouteQuery(head, client, elsewhere);
  const route = tables.router.match(query);
  if (typeof route === "string") return route;
  const target = targetFor(route, query, tables.queues);
  if (target?.redirect !== undefined) {
    // A client that already uses HTTPS to a proxy in front would be redirected for ever, so it gets the HTTPS route.
    const other = httpsEntrance(query.entrance, target.redirect, client);
    if (other !== undefined && client.usedTlsToProxy(head)) {
      const secure = findDestination(tables, head, client, other);
      if (secure !== "no-route") return secure;
    }
    return { query, route, target, queue: undefined, cause: "no-backend" };
  }
  if (target?.backend === undefined) return { query, route, target: undefined, queue: undefined, cause: "no-backend" };
  const { revision, port } = target.backend;
  const queue = tables.queues.get(revision);
  if (queue === undefined) return { query, route, target: undefined, queue, cause: "revision-removed" };
  const affinity = route.policy && instanceAffinity(route, target, query, queue);
  return { query, route, target, queue, revision, port, tableVersion: tables.router.version, affinity };
}

/** The entrance to which a redirect sends a plain request, if it sends it to HTTPS. */
function httpsEntrance(entrance: Entrance, redirect: Redirect, { port }: ClientInfo): Entrance | undefined {
  if (redirect.scheme !== "https") return undefined;
  if (entrance === "http") return "https";
  if (port?.entrance !== entrance || port.protocol !== "http") return undefined;
  const other = entranceOnSameService(port, "https", redirect.port);
  return other === entrance ? undefined : other;
}

export function timeoutsOf({ route, timeouts }: Destination): BackendTimeouts | undefined {
  return route?.policy?.timeouts ?? timeouts;
}
