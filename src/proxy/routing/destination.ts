import type { RevisionQueue } from "../../activator/revision-queue.ts";
import type { Field } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";
import type { Cause } from "../../model/failure.ts";
import type { RevisionKey } from "../../model/revision.ts";
import type { Entrance, Route, Target } from "../../model/route.ts";
import type { RouteRequest } from "../../router/request.ts";
import type { Router } from "../../router/router.ts";
import { chooseTarget, redirectLocation, rewriteTarget } from "../../router/target.ts";
import type { ClientInfo } from "../downstream/client-info.ts";
import { applyEdits } from "../filters/header-edits.ts";

/** The backend that a request has been given to, and what is needed to choose again. */
export interface Placement {
  readonly revision: RevisionKey;
  readonly port: string;
  readonly queue: RevisionQueue;
  /** The version of the route table under which it was last found to be right. */
  tableVersion: number;
  /** These three are absent if another replica routed the request. */
  readonly query?: RouteQuery;
  readonly route?: Route;
  readonly target?: Target;
  /** What that replica called its route. */
  readonly routeId?: string;
}

/** Where a request goes. */
export type Destination =
  | ({ kind: "backend"; query: RouteQuery; route: Route; target: Target } & Placement)
  | { kind: "redirect"; target: Target; status: number; location: string }
  | { kind: "error"; cause: Cause };

/** A request as the client sent it. */
export class RouteQuery implements RouteRequest {
  readonly host: string;
  readonly method: string;
  readonly target: string;
  /** The fields from before a target edited them. */
  fields: Field[] | undefined;
  readonly #head: RequestHead;

  constructor(
    head: RequestHead,
    readonly entrance: Entrance,
  ) {
    this.host = head.authority;
    this.method = head.method;
    this.target = head.target;
    this.#head = head;
  }

  header(name: string): string | undefined {
    if (name === "host") return this.host;
    const fields = (this.fields ?? this.#head.fields).filter((field) => field.hasName(name));
    return fields.length > 0 ? fields.map((field) => field.value).join(",") : undefined;
  }
}

export interface RouteTables {
  readonly router: Pick<Router, "match" | "routes" | "version">;
  readonly queues: ReadonlyMap<RevisionKey, RevisionQueue>;
}

export function findDestination(
  tables: RouteTables,
  head: RequestHead,
  clientInfo: ClientInfo,
  entrance = clientInfo.entrance,
): Destination {
  const query = new RouteQuery(head, entrance);
  const route = tables.router.match(query);
  if (typeof route === "string") return { kind: "error", cause: route };
  const target = chooseTarget(route);
  if (target?.redirect !== undefined) {
    const { redirect } = target;
    const tlsEndedEarlier = clientInfo.usedTlsToProxy(head);
    // Redirecting a client that already uses HTTPS would loop.
    if (tlsEndedEarlier && entrance === "http" && redirect.scheme === "https") {
      const secure = findDestination(tables, head, clientInfo, "https");
      if (secure.kind !== "error" || secure.cause !== "no-route") return secure;
    }
    const scheme = head.secure || tlsEndedEarlier ? "https" : "http";
    const location = redirectLocation(route, redirect, { scheme, host: head.authority, target: head.target });
    return { kind: "redirect", target, status: redirect.status, location };
  }
  if (target?.backend === undefined) return { kind: "error", cause: "no-backend" };
  const { revision, port } = target.backend;
  const queue = tables.queues.get(revision);
  if (queue === undefined) return { kind: "error", cause: "revision-removed" };
  return { kind: "backend", query, route, target, revision, port, queue, tableVersion: tables.router.version };
}

/** Turns the client's request into the one that the workload gets. */
export function applyTarget(head: RequestHead, query: RouteQuery, route: Route, target: Target): void {
  const { rewrite, requestHeaders } = target;
  if (rewrite?.path !== undefined && head.target !== "*") head.target = rewriteTarget(route, rewrite.path, head.target);
  if (rewrite?.host !== undefined) head.authority = rewrite.host;
  if (requestHeaders === undefined) return;
  query.fields = head.fields;
  head.fields = applyEdits(head.fields, requestHeaders);
}

/** The reverse of `applyTarget`. */
export function undoTarget(head: RequestHead, query: RouteQuery): void {
  head.target = query.target;
  head.authority = query.host;
  head.fields = query.fields ?? head.fields;
}
