// Turns the routes of an Ingress, one for each path, into those that ingress-nginx would have made of it.

import { asSent } from "../../../../http/grammar.ts";
import type { Problem } from "../../../../model/condition.ts";
import type { CaptureTemplate, PathMatch, Route, Target } from "../../../../model/routing/route.ts";
import { hostNamesOf } from "../../../../model/tls/certificate.ts";
import { certifies } from "../../../../model/tls/certificate-trust.ts";
import type { Backends } from "../../../backends/backends.ts";
import { isAcmeChallenge } from "../../../routing/acme.ts";
import { placeHost } from "../../../routing/hosts.ts";
import type { IngressBackend } from "../../objects.ts";
import { patternProblems, routeOn, withHttpsRedirect } from "../../routes.ts";
import { withDefaultBackend } from "./default-backend.ts";
import { aliasesOf, hasPath, hasTls, hostRefusal, isFirstWith, usesExpressions, wwwNameOf } from "./host-settings.ts";
import { Expressions, isRunnable } from "./path-matches.ts";
import { redirectTarget, substitutionFor } from "./rewrites.ts";
import type { NginxRouting } from "./settings.ts";

const REFUSED: Target[] = [{ weight: 1 }];

export class NginxRoutes {
  readonly #routing: NginxRouting;
  readonly #backends: Backends;
  readonly #refused: boolean;
  readonly #expressions = new Expressions();
  readonly #withExpressions = new Set<string>();
  /** By host, then a space and the path as written. */
  readonly #backendsByPath = new Map<string, IngressBackend>();

  /** `refused`: the Ingress asks for a protection that cannot be given, so its routes have no backends. */
  constructor(routing: NginxRouting, backends: Backends, refused: boolean) {
    this.#routing = routing;
    this.#backends = backends;
    this.#refused = refused;
    for (const { host = "", http } of routing.reader.ingress.spec?.rules ?? []) {
      for (const { path, backend } of http?.paths ?? []) this.#backendsByPath.set(`${host} ${path || "/"}`, backend);
    }
  }

  get problems(): Problem[] {
    const { reader } = this.#routing;
    return [
      ...this.#expressions.problems,
      ...patternProblems(reader.ingress, (host) => !this.#withExpressions.has(host)),
    ];
  }

  /** The other names that the Ingress serves for these hosts, for which their certificates may do. */
  otherNames(hosts: readonly string[]): string[] {
    const { reader } = this.#routing;
    return hosts.flatMap((host) => aliasesOf(reader, host).concat(wwwNameOf(reader, host) ?? []));
  }

  /** `hosts` are those that the Ingress names and is allowed to use. */
  from(routes: Route[], hosts: readonly string[]): Route[] {
    const byHost = Map.groupBy(routes, ({ host }) => host);
    return [...new Set([...hosts, ...byHost.keys()])].flatMap((host) => this.#forHost(host, byHost.get(host) ?? []));
  }

  #forHost(host: string, written: Route[]): Route[] {
    const { reader, httpsRedirect, keepsFinalSlash } = this.#routing;
    const { view, source } = reader;
    const refusal = hostRefusal(reader, host);
    const asExpressions = usesExpressions(reader, host);
    if (asExpressions) this.#withExpressions.add(host);
    const paths = written.flatMap((route) => {
      // A refusal of the host must not keep its certificate from being renewed.
      const refused = this.#refused || (refusal !== undefined && !isAcmeChallenge(route));
      if (refused && refusal && !this.#backends.unresolved.includes(refusal)) this.#backends.unresolved.push(refusal);
      const targets = refused ? REFUSED : this.#targetsOf(route);
      const matches = asExpressions ? this.#expressions.matchesFor(route.path, host, reader) : [route.path];
      return matches.map((path) => withTargets({ ...route, path }, isRunnable(path) ? targets : REFUSED));
    });
    const own = [...this.#addedRoutes(host, written, asExpressions), ...paths].map((route) =>
      // A solver's host may be served by a wildcard, which the solver must not hide.
      isAcmeChallenge(route) ? route : { ...route, likeNginx: true },
    );

    const secured = (routes: Route[], tls: () => boolean): Route[] => {
      if (httpsRedirect === "never" || (httpsRedirect === "with-tls" && !tls())) return routes;
      // nginx answers a redirect of its own before it looks at the scheme.
      return routes.flatMap((route) =>
        route.targets[0]?.redirect ? route : withHttpsRedirect(route, !keepsFinalSlash),
      );
    };
    const onAliases = aliasesOf(reader, host).flatMap((alias) => {
      const place = { ...placeHost(view, source.namespace, alias, ["http", "https"]), singleLabelWildcard: false };
      const routes = own.map((route) => ({ ...route, ...place }));
      return secured(routes, () => hasTls(reader, host) && this.#isCertified(alias));
    });
    return [...secured(own, () => hasTls(reader, host)), ...onAliases, ...this.#fromWww(host)];
  }

  #targetsOf({ host, path, fallback, targets }: Route): Target[] {
    const { reader, rewrites } = this.#routing;
    const backend = fallback ? reader.ingress.spec?.defaultBackend : this.#backendsByPath.get(`${host} ${path.value}`);
    // ingress-nginx neither redirects nor rewrites the path of a default backend for any host.
    const asked = fallback && host === "" ? { host: rewrites.host } : rewrites;
    const redirect = redirectTarget(reader, asked, { value: path.value, backend });
    if (redirect) return [redirect];
    const substitution = substitutionFor(reader, asked, { value: path.value, backend });
    const chosen = withDefaultBackend(targets, backend, reader, this.#backends);
    return substitution ? chosen.map((target) => (target.backend ? { ...target, substitution } : target)) : chosen;
  }

  /** The routes that stand for no path of the Ingress. */
  #addedRoutes(host: string, written: Route[], asExpressions: boolean): Route[] {
    const { reader, appRoot, rewrites } = this.#routing;
    const routes: Route[] = [];
    const add = (path: PathMatch, target: Target, fallback?: true): void => {
      routes.push({ ...routeOn(reader.ingress, reader.view, host, path, [target]), ...(fallback && { fallback }) });
    };
    if (appRoot !== undefined && isFirstWith(reader, host, "app-root")) {
      const path: CaptureTemplate = [{ variable: "scheme" }, "://", { variable: "authority" }, asSent(appRoot)];
      add({ type: "exact", value: "/" }, { weight: 1, redirect: { status: 302 }, substitution: { path } });
    }
    // A rule with a host and no paths is the usual way to redirect or close a whole site.
    const site = this.#refused ? REFUSED[0] : redirectTarget(reader, rewrites, { value: "/", backend: undefined });
    if (site && written.length === 0) add({ type: "prefix", value: "/" }, site, true);
    // If there is a path `/app/`, nginx redirects a client that asks for `/app` to it.
    for (const { path } of asExpressions ? [] : written) {
      const bare = path.value.slice(0, -1);
      if (path.type === "prefix" || !/.\/$/.test(path.value) || hasPath(reader.view, host, bare)) continue;
      const redirect = { status: 301, path: { type: "full", value: path.value } } as const;
      add({ type: "exact", value: bare }, { weight: 1, redirect });
    }
    return routes;
  }

  #fromWww(host: string): Route[] {
    const { reader } = this.#routing;
    const name = wwwNameOf(reader, host);
    if (name === undefined) return [];
    const target = { weight: 1, redirect: { status: 308, host, dropsFinalSlash: true } };
    return [
      { ...routeOn(reader.ingress, reader.view, name, { type: "prefix", value: "/" }, [target]), likeNginx: true },
    ];
  }

  #isCertified(name: string): boolean {
    const served = this.#routing.reader.view.servedCertificate(name);
    return served !== undefined && certifies(hostNamesOf(served.cert), name);
  }
}

function withTargets(route: Route, targets: Target[]): Route {
  if (route.policy === undefined) return { ...route, targets };
  const { guards, canary, ...others } = route.policy;
  // nginx answers a redirect before it checks who asks. A default backend takes the place of both sides of a canary.
  const kept = { ...(guards && !targets[0]?.redirect && { guards }), ...(canary && targets[0]?.side && { canary }) };
  return { ...route, targets, policy: { ...others, ...kept } };
}
