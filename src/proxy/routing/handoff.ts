// One replica of the gateway may hand a request to another, which then gives it a slot. The first has routed and
// edited it, so the second only has to find the queue.

import { hash } from "node:crypto";
import { Field } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";
import { isPeerOnly } from "../../http/protected-fields.ts";
import type { Guards } from "../../model/routing/guards.ts";
import { digestOf } from "../../model/routing/guards-digest.ts";
import type { BackendTimeouts } from "../../model/routing/policy.ts";
import { expressionsOf, type Route, type Target } from "../../model/routing/route.ts";
import { memoized } from "../../model/util/memoized.ts";
import type { RevisionKey } from "../../model/workload/revision.ts";
import type { Wanted } from "./affinity/instance-affinity.ts";

const HANDOFF = "Rouse-Peer-Handoff";
/**
 * Lets the second replica follow a change of the route. It lists the route's match, then the guards that the request
 * has passed. A replica that does not know this field removes it.
 */
const ROUTE = "Rouse-Peer-Route";
/** The second replica chooses the instance and times it, so it needs these of the route. Each is a list with commas. */
const AFFINITY = "Rouse-Peer-Affinity";
const TIMEOUTS = "Rouse-Peer-Timeouts";
/** Replicas of different releases read the list by position, so a new name goes at the end. */
const TIMEOUT_NAMES = ["connectMs", "sendMs", "readMs", "attemptMs", "requestMs"] as const;

const routeFields = memoized((route: Route) => routeField(route, []));
const guardedTargetFields = memoized((route: Route) => memoized((guards: Guards[]) => routeField(route, guards)));

export interface Handoff {
  revision: RevisionKey;
  port: string;
}

export interface HandoffPolicy {
  wanted?: Wanted;
  timeouts?: BackendTimeouts;
}

export interface TakenHandoff extends Handoff, HandoffPolicy {
  /** Absent if the sender is of a release that does not name the route. */
  routeId: string | undefined;
}

/** Checks that a handoff field came from a replica, and returns the revision and port that it asks for. */
export type VerifyHandoff = (value: string) => Handoff | undefined;

/** Names a route by what it matches, which stays the same when its backends change. */
export const matchIdOf = memoized((route: Route): string => {
  const { source, entrances, host, path, method, headers, query, fallback, scope } = route;
  const match = [source.namespace, entrances, host, path.type, path.value, method, headers, query, fallback];
  if (scope) match.push(scope.hostname);
  return hash("sha256", JSON.stringify([...match, ...expressionsOf(route)]), "base64url").slice(0, 22);
});

/** The second replica checks no guards, so it gets the route with only the targets whose guards the request has passed. */
export function routeNamed(routeId: string, byMatchId: ReadonlyMap<string, Route>): Route | undefined {
  const [matchId = "", ...passed] = routeId.split(",");
  const route = byMatchId.get(matchId);
  const hasPassed = (guards: Guards[] = []): boolean => guards.every((each) => passed.includes(digestOf(each)));
  if (route === undefined || !hasPassed(route.policy?.guards)) return undefined;
  return { ...route, targets: route.targets.filter(({ guards }) => hasPassed(guards)) };
}

/** Returns a copy of the head, because the same request may later go to an instance, which must not see the fields. */
export function withHandoff(
  head: RequestHead,
  value: string,
  { route, target }: { readonly route?: Route; readonly target?: Target },
  { wanted, timeouts }: HandoffPolicy,
): RequestHead {
  const fields = [...head.fields, Field.of(HANDOFF, value)];
  if (route !== undefined) fields.push(target?.guards ? guardedTargetFields(route)(target.guards) : routeFields(route));
  if (wanted) fields.push(Field.of(AFFINITY, [wanted.key, wanted.instance].join()));
  if (timeouts) fields.push(Field.of(TIMEOUTS, TIMEOUT_NAMES.map((name) => timeouts[name]).join()));
  return { ...head, fields };
}

/** Removes the fields that only peers send, and returns the handoff among them if it is genuine. */
export function takeHandoff(head: RequestHead, verify: VerifyHandoff): TakenHandoff | undefined {
  const { fields } = head;
  const read = (name: string): string | undefined =>
    fields.findLast((field) => field.hasName(name.toLowerCase()))?.value;
  head.fields = head.fields.filter(({ id }) => !isPeerOnly(id));
  const value = read(HANDOFF);
  const handoff = value === undefined ? undefined : verify(value);
  if (handoff === undefined) return undefined;
  const affinity = read(AFFINITY)?.split(",");
  const limits = read(TIMEOUTS)?.split(",").map(numberOf);
  return {
    revision: handoff.revision,
    port: handoff.port,
    routeId: read(ROUTE),
    wanted: affinity && { key: numberOf(affinity[0]), instance: affinity[1] || undefined },
    timeouts: limits && Object.fromEntries(TIMEOUT_NAMES.map((name, index) => [name, limits[index]])),
  };
}

function numberOf(text = ""): number | undefined {
  return /^\d+$/.test(text) ? Number(text) : undefined;
}

function routeField(route: Route, targetGuards: Guards[]): Field {
  const passed = [...(route.policy?.guards ?? []), ...targetGuards];
  return Field.of(ROUTE, [matchIdOf(route), ...passed.map(digestOf)].join());
}
