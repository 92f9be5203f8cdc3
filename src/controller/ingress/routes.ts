import type { Problem } from "../../model/condition.ts";
import { createdAtMs, refOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { PathMatch, Redirect, Route, Target } from "../../model/routing/route.ts";
import type { Backends } from "../backends/backends.ts";
import { isAcmeChallenge } from "../routing/acme.ts";
import { placeHost } from "../routing/hosts.ts";
import { DEFAULT_BACKEND, placeOf } from "./nginx/canary/pairing.ts";
import { Canaries } from "./nginx/canary/split.ts";
import { type Ingress, type IngressBackend, referenceOf } from "./objects.ts";

/** One route of the Ingress. A wildcard in an Ingress's host stands for one label only. */
export function routeOn(ingress: Ingress, view: View, host: string, path: PathMatch, targets: Target[]): Route {
  const source = refOf("Ingress", ingress);
  const place = placeHost(view, source.namespace, host, ["http", "https"]);
  return {
    source,
    createdAtMs: createdAtMs(ingress),
    ...place,
    singleLabelWildcard: host.startsWith("*"),
    path,
    targets,
  };
}

/** `hosts` are those that the Ingress names and is allowed to use. "" stands for a rule with no host. */
export function ingressRoutes(ingress: Ingress, hosts: ReadonlySet<string>, view: View, backends: Backends): Route[] {
  const source = refOf("Ingress", ingress);
  const { rules = [], defaultBackend } = ingress.spec ?? {};
  const canaries = new Canaries(ingress, view, backends);
  const route = (host: string, path: PathMatch, backend: IngressBackend): Route =>
    routeOn(ingress, view, host, path, backends.resolve(referenceOf(source.namespace, backend), 1));

  const routes = rules.flatMap(({ host = "", http }) =>
    (hosts.has(host) ? (http?.paths ?? []) : []).map(({ path, pathType, backend }) =>
      canaries.split(route(host, matchOf(path || "/", pathType, view), backend), placeOf(host, { path, pathType })),
    ),
  );
  if (defaultBackend === undefined) return routes;
  // Add the default backend for each of the Ingress's hosts too, since an older Ingress may hold the one for any host.
  // In ingress-nginx, only an Ingress with no rules has that one.
  const anyHost = view.settings.ingressNginx && rules.length > 0 ? [] : [""];
  for (const host of new Set([...hosts, ...anyHost])) {
    const fallback = { ...route(host, { type: "prefix", value: "/" }, defaultBackend), fallback: true };
    routes.push(host === "" ? canaries.split(fallback, DEFAULT_BACKEND) : fallback);
  }
  return routes;
}

function matchOf(value: string, pathType: string | undefined, { settings }: View): PathMatch {
  if (pathType === "Exact") return { type: "exact", value };
  const isNginxPrefix = settings.ingressNginx && pathType === "ImplementationSpecific" && value !== "/";
  return { type: isNginxPrefix ? "string-prefix" : "prefix", value };
}

/**
 * Warns of paths such as `/*` and `/api(/|$)(.*)`, which other controllers read as patterns. Here they would give 404.
 */
export function patternProblems({ spec }: Ingress, isLiteralOn = (_host: string) => true): Problem[] {
  return (spec?.rules ?? [])
    .filter(({ host = "" }) => isLiteralOn(host))
    .flatMap(({ http }) => http?.paths ?? [])
    .filter(({ path = "", pathType }) => pathType !== "Exact" && /[*(|[?^]|\$$/.test(path))
    .map(({ path }) => ({
      reason: "LiteralPath",
      message: `The path ${path} is matched as a literal prefix; a regular expression needs --ingress-nginx and the annotation use-regex.`,
    }));
}

/** The redirect comes before the route's guards, so that nobody is asked for a password over plain HTTP. */
export function withHttpsRedirect(route: Route, dropsFinalSlash = false): Route[] {
  if (!route.entrances.includes("http") || isAcmeChallenge(route)) return [route];
  const redirect: Redirect = { status: 308, scheme: "https", ...(dropsFinalSlash && { dropsFinalSlash }) };
  return [
    { ...route, entrances: ["https"] },
    { ...route, entrances: ["http"], policy: undefined, targets: [{ weight: 1, redirect }] },
  ];
}
