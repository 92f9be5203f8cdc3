import type { Problem } from "../../model/condition.ts";
import type { ObjectRef } from "../../model/object.ts";
import type { Guards } from "../../model/routing/guards.ts";
import { mergePolicies, type Policy } from "../../model/routing/policy.ts";
import type { Route } from "../../model/routing/route.ts";
import { isAcmeChallenge } from "../routing/acme.ts";

/** What an object's annotations ask of its routes. */
export interface PolicyReading {
  policy?: Policy;
  /** A protection that cannot be given. No request may then reach the object's backends. */
  refusal?: Problem;
  /** The problems that `refusal` joins, each by itself. */
  causes: Problem[];
  /** Settings that have no effect, or not the one that their writer expects. */
  problems: Problem[];
}

/** What a few related annotations add to a policy. */
export interface PolicyPart extends Omit<Policy, "guards"> {
  guards?: Omit<Guards, "source">;
}

/** Returns nothing if no part asks for anything, so that such a route costs a request nothing. */
export function policyOf(source: ObjectRef, parts: readonly PolicyPart[]): Policy | undefined {
  const guards = present(Object.assign({}, ...parts.map((part) => present(part.guards ?? {}))));
  const others = Object.assign({}, ...parts.map((part) => present({ ...part, guards: undefined })));
  return present({ ...others, guards: guards && [{ source, ...guards }] });
}

/** A refused object keeps its routes and answers 500, so that its requests fall to no other route. */
export function withPolicy(routes: Route[], { policy, refusal }: PolicyReading): Route[] {
  if (refusal) return routes.map((route) => ({ ...route, targets: [{ weight: 1 }] }));
  if (policy === undefined) return routes;
  return routes.map((route) => {
    const own = isAcmeChallenge(route) ? { ...policy, guards: policy.guards?.map(forAcmeChallenge) } : policy;
    return { ...route, policy: mergePolicies(route.policy, own) };
  });
}

function forAcmeChallenge(guards: Guards): Guards {
  if (!guards.openToAcme) return guards;
  const removedHeaders = guards.externalAuth?.responseHeaders;
  return { ...guards, basicAuth: undefined, externalAuth: undefined, removedHeaders };
}

/** These problems, with the reading's own refusal split into its causes. */
export function refusalsOf(problems: readonly Problem[], { refusal, causes }: PolicyReading): Problem[] {
  return problems.flatMap((problem) => (problem === refusal ? causes : [problem]));
}

/** The fields that have a value, or nothing if none has. */
function present<T extends object>(fields: T): T | undefined {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? (Object.fromEntries(entries) as T) : undefined;
}
