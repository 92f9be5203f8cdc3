import type { RevisionQueue } from "../activator/revision-queue.ts";
import type { RequestHead } from "../http/head.ts";
import type { Cause } from "../model/failure.ts";
import type { RevisionKey } from "../model/revision.ts";
import type { Entrance, Target } from "../model/route.ts";
import type { RouteRequest } from "../router/request.ts";
import type { Router } from "../router/router.ts";
import { chooseTarget, redirectLocation, rewriteTarget } from "../router/target.ts";
import { applyEdits } from "./header-edits.ts";
import type { Origin } from "./origin.ts";

/** Where a request goes. */
export type Destination =
  | { kind: "backend"; target: Target; queue: RevisionQueue; port: string; path: string }
  | { kind: "redirect"; target: Target; status: number; location: string }
  | { kind: "error"; cause: Cause };

class RouteQuery implements RouteRequest {
  readonly host: string;
  readonly method: string;
  readonly target: string;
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
    const fields = this.#head.fields.filter((field) => field.hasName(name));
    return fields.length > 0 ? fields.map((field) => field.value).join(",") : undefined;
  }
}

export interface RouteTables {
  readonly router: Pick<Router, "match">;
  readonly queues: ReadonlyMap<RevisionKey, RevisionQueue>;
}

export function findDestination(
  tables: RouteTables,
  head: RequestHead,
  origin: Origin,
  entrance = origin.entrance,
): Destination {
  const route = tables.router.match(new RouteQuery(head, entrance));
  if (typeof route === "string") return { kind: "error", cause: route };
  const target = chooseTarget(route);
  if (target?.redirect !== undefined) {
    const { redirect } = target;
    const tlsEndedEarlier = origin.vouchesForTls(head);
    // Redirecting a client that already uses HTTPS would loop.
    if (tlsEndedEarlier && entrance === "http" && redirect.scheme === "https") {
      const secure = findDestination(tables, head, origin, "https");
      if (secure.kind !== "error" || secure.cause !== "no-route") return secure;
    }
    const scheme = head.secure || tlsEndedEarlier ? "https" : "http";
    const location = redirectLocation(route, redirect, { scheme, host: head.authority, target: head.target });
    return { kind: "redirect", target, status: redirect.status, location };
  }
  if (target?.backend === undefined) return { kind: "error", cause: "no-backend" };
  const queue = tables.queues.get(target.backend.revision);
  if (queue === undefined) return { kind: "error", cause: "revision-removed" };
  const rewrite = target.rewrite?.path;
  const path = rewrite === undefined || head.target === "*" ? head.target : rewriteTarget(route, rewrite, head.target);
  return { kind: "backend", target, queue, port: target.backend.port, path };
}

/** Turns the client's request into the one that the workload gets. */
export function applyTarget(head: RequestHead, target: Target, path: string): void {
  head.target = path;
  if (target.rewrite?.host !== undefined) head.authority = target.rewrite.host;
  if (target.requestHeaders !== undefined) head.fields = applyEdits(head.fields, target.requestHeaders);
}
