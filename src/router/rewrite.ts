// The URL that a rewrite or a redirect leads to. Here a target is HTTP's request target: the path and the query.

import type { PathRewrite, Redirect, Route } from "../model/routing/route.ts";
import { comparedPath, encodePath } from "./path.ts";
import { pathOf, queryOf, splitHost } from "./request.ts";

const DEFAULT_PORTS = { http: "80", https: "443" } as const;

/** The request target after a rewrite. What follows the matched prefix, and the query, keep their bytes. */
export function rewriteTarget(route: Route, rewrite: PathRewrite, target: string): string {
  const path =
    rewrite.type === "full"
      ? encodePath(rewrite.value)
      : comparedPath({ type: "prefix", value: rewrite.value }) + afterPrefix(route, pathOf(target));
  return (path.startsWith("/") ? path : `/${path}`) + queryOf(target);
}

/** Counts segments, because the request may spell the prefix with other escapes than the route. */
function afterPrefix(route: Route, path: string): string {
  const matched = comparedPath(route.path).split("/").length;
  const rest = path.split("/").slice(matched);
  return rest.length === 0 ? "" : `/${rest.join("/")}`;
}

/**
 * The `Location` of a redirect. Unless the redirect names a scheme or a port, it keeps the request's port: the
 * listener's if that is known, or else the one in `Host`.
 */
export function redirectLocation(
  route: Route,
  redirect: Redirect,
  request: { scheme: "http" | "https"; host: string; target: string; port?: number },
): string {
  const sent = splitHost(request.host);
  const scheme = redirect.scheme ?? request.scheme;
  const port = String(redirect.port ?? (redirect.scheme === undefined ? (request.port ?? sent.port) : ""));
  const authority = (redirect.host ?? sent.name) + (port === "" || port === DEFAULT_PORTS[scheme] ? "" : `:${port}`);
  const target = request.target.startsWith("/") ? request.target : "/";
  const rest = redirect.path === undefined ? target : rewriteTarget(route, redirect.path, target);
  return `${scheme}://${authority}${redirect.dropsFinalSlash && rest.endsWith("/") ? rest.slice(0, -1) : rest}`;
}
