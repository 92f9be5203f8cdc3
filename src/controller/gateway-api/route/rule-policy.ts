// What a rule's timeouts and CORS filter add to the policy of its routes.

import { parseDuration } from "../../../manifest/duration.ts";
import type { Cors } from "../../../model/routing/cors.ts";
import type { BackendTimeouts, Policy } from "../../../model/routing/policy.ts";
import type { Filter, Rule } from "../objects.ts";

const DEFAULT_MAX_AGE_SECONDS = 5;

/** Returns nothing if the rule has neither, so that its requests pay nothing. */
export function rulePolicy(rule: Rule): Policy | undefined {
  const timeouts = timeoutsOf(rule);
  const filter = rule.filters?.find(isCors);
  if (timeouts === undefined && filter === undefined) return undefined;
  return { ...(timeouts && { timeouts }), ...(filter && { cors: corsOf(filter) }) };
}

export function isCors({ type }: Filter): boolean {
  return type === "CORS";
}

function timeoutsOf({ timeouts }: Rule): BackendTimeouts | undefined {
  const requestMs = parseDuration(timeouts?.request ?? "");
  const attemptMs = parseDuration(timeouts?.backendRequest ?? "");
  return requestMs === undefined && attemptMs === undefined ? undefined : { requestMs, attemptMs };
}

function corsOf({ cors = {} }: Filter): Cors {
  const { allowOrigins = [], allowMethods = [], allowHeaders = [], exposeHeaders = [] } = cors;
  const listOf = (names: string[]): string => (names.includes("*") ? "*" : names.join(", "));
  return {
    origins: allowOrigins.map((origin) => origin.toLowerCase()),
    credentials: cors.allowCredentials === true,
    methods: listOf(allowMethods),
    headers: listOf(allowHeaders),
    exposedHeaders: listOf(exposeHeaders),
    maxAgeSeconds: cors.maxAge ?? DEFAULT_MAX_AGE_SECONDS,
  };
}
