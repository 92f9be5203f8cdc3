// What a route's affinity means for one request: the side of a split that it is pinned to, and the instance there.

import { randomInt } from "node:crypto";
import type { RevisionQueue } from "../../../activator/revision-queue.ts";
import { cookiesOf } from "../../../http/cookies.ts";
import type { Affinity, CookieAffinity } from "../../../model/routing/affinity.ts";
import type { Route, Target } from "../../../model/routing/route.ts";
import { memoized } from "../../../model/util/memoized.ts";
import { compileTemplate } from "../../filters/template.ts";
import type { RouteQuery } from "../query.ts";
import { type CookieValue, readCookieValue, repinned, tokenOf } from "./cookie-value.ts";
import { InstanceAffinity } from "./instance-affinity.ts";
import { setCookie } from "./set-cookie.ts";

export const KEYS = 2 ** 32;

/** A route's HTTP and HTTPS forms have the same token. */
const routeToken = memoized(({ source, path, method, headers, query }: Route) =>
  tokenOf(source.namespace, source.name, JSON.stringify([path.value, method, headers, query])),
);
const backendToken = memoized(({ backend }: Target) => backend && tokenOf(backend.revision, backend.port));
const keyReader = memoized(compileTemplate);

/** The target that the client's cookie names. A canary keeps its clients at any weight, as in ingress-nginx. */
export function pinnedTarget(route: Route, query: RouteQuery): Target | undefined {
  let borrowed: Target | undefined;
  for (const target of route.targets) {
    if ((target.side ?? target).weight === 0) continue;
    const pins = cookieFor(affinityOf(route, target), query)?.pins ?? [];
    const toTarget = pins.filter(({ backend }) => backend === backendToken(target));
    if (toTarget.some((pin) => pin.route === routeToken(route))) return target;
    if (toTarget.length > 0) borrowed ??= target;
  }
  return borrowed;
}

export function cookieFor(affinity: Affinity | undefined, query: RouteQuery): CookieValue | undefined {
  if (affinity?.by !== "cookie") return undefined;
  return readCookieValue(cookiesOf(query.sentFields, affinity.name.toLowerCase()));
}

export function instanceAffinity(
  route: Route,
  target: Target,
  query: RouteQuery,
  queue: RevisionQueue,
): InstanceAffinity | undefined {
  const affinity = affinityOf(route, target);
  if (affinity === undefined) return undefined;
  if (affinity.by === "cookie") return byCookie(affinity, route, backendToken(target) as string, query, queue);
  return new InstanceAffinity({ key: Bun.hash.xxHash32(keyReader(affinity.key)(query.asSent())) }, queue);
}

function affinityOf({ policy }: Route, { side }: Target): Affinity | undefined {
  const canary = side?.name === "canary" ? policy?.canary : undefined;
  const inherits = canary === undefined || (canary.sharesCookie && policy?.affinity?.by === "cookie");
  return inherits ? policy?.affinity : canary.affinity;
}

function byCookie(
  cookie: CookieAffinity,
  route: Route,
  backend: string,
  query: RouteQuery,
  queue: RevisionQueue,
): InstanceAffinity {
  const sent = cookieFor(cookie, query);
  const value = sent ?? { key: randomInt(KEYS), pins: [] };
  const pinned = value.pins.find((pin) => pin.backend === backend)?.instance;
  // A new client goes to the least loaded instance, unless its key alone is to find it again.
  const wanted = cookie.rebalance ? { key: value.key } : { key: sent?.key, instance: pinned };
  return new InstanceAffinity(wanted, queue, (response, served, nowMs) => {
    const instance = cookie.rebalance ? undefined : (served ?? pinned);
    const text = repinned(value, { route: routeToken(route), backend, instance });
    if (text !== undefined) response.fields.push(setCookie(cookie, text, route, query, nowMs));
  });
}
