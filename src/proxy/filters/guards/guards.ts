// Compiles guards to filters, in the order of nginx's phases: limits, then source lists, basic auth and external auth.

import type { Guards } from "../../../model/routing/guards.ts";
import type { Route, Target } from "../../../model/routing/route.ts";
import type { Filter } from "../filter.ts";
import type { FilterContext } from "../filter-context.ts";
import { basicAuth } from "./basic-auth.ts";
import { clientCertificate } from "./client-certificate.ts";
import { clientLimits } from "./client-limits.ts";
import { externalAuth } from "./external-auth/external-auth.ts";
import { removeHeaders } from "./removed-headers.ts";
import { anyOf } from "./satisfy-any.ts";
import { sourceLists } from "./source-lists.ts";

type Compile = (guards: Guards, context: FilterContext, route: Omit<Route, "targets">) => Filter | undefined;

/** Each of these admits a request by letting it continue. Under `satisfyAny`, those after the first that does are skipped. */
const AUTHENTICATORS: Compile[] = [basicAuth, externalAuth];

export function routeGuards(route: Omit<Route, "targets">, context: FilterContext): Filter[] | undefined {
  return route.policy?.guards?.flatMap((guards) => compile(guards, context, route));
}

export function targetGuards(target: Target, route: Route, context: FilterContext): Filter[] | undefined {
  return target.guards?.flatMap((guards) => compile(guards, context, route));
}

function compile(guards: Guards, context: FilterContext, route: Omit<Route, "targets">): Filter[] {
  const sources = sourceLists(guards);
  const authenticators = AUTHENTICATORS.flatMap((authenticator) => authenticator(guards, context, route) ?? []);
  const needsAll = !guards.satisfyAny || authenticators.length === 0;
  // A deny list alone admits nobody, so under `satisfyAny` it is left to the authenticators to decide.
  const access = needsAll
    ? [sources, ...authenticators]
    : anyOf(guards.allowSources && sources ? [sources, ...authenticators] : authenticators);
  const filters = [clientCertificate(guards), clientLimits(guards, context), ...access, removeHeaders(guards)];
  return filters.filter((filter) => filter !== undefined);
}
