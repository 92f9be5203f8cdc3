// One replica of the gateway may hand a request to another, which then gives it a slot. The first has routed and
// edited it, so the second only has to find the queue.

import { hash } from "node:crypto";
import { Field } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";
import { isPeerOnly } from "../../http/protected-fields.ts";
import type { RevisionKey } from "../../model/revision.ts";
import type { Route } from "../../model/route.ts";

const HANDOFF = "Rouse-Peer-Handoff";
/** Lets the second replica follow a change of the route. A replica that does not know this field removes it. */
const ROUTE = "Rouse-Peer-Route";

const routeFields = new WeakMap<Route, Field>();

export interface Handoff {
  revision: RevisionKey;
  port: string;
}

export interface TakenHandoff extends Handoff {
  /** Absent if the sender is of a release that does not name the route. */
  routeId: string | undefined;
}

/** Checks that a handoff field came from a replica, and returns the revision and port that it asks for. */
export type VerifyHandoff = (value: string) => Handoff | undefined;

/** Names a route by what it matches, which stays the same when its backends change. */
export function routeIdOf(route: Route): string {
  return routeFieldOf(route).value;
}

/** Returns a copy of the head, because the same request may later go to an instance, which must not see the fields. */
export function withHandoff(head: RequestHead, value: string, route: Route | undefined): RequestHead {
  const fields = [...head.fields, Field.of(HANDOFF, value)];
  if (route !== undefined) fields.push(routeFieldOf(route));
  return { ...head, fields };
}

/** Removes the fields that only peers send, and returns the handoff among them if it is genuine. */
export function takeHandoff(head: RequestHead, verify: VerifyHandoff): TakenHandoff | undefined {
  const field = head.fields.findLast((candidate) => candidate.hasName(HANDOFF.toLowerCase()));
  const routeId = head.fields.findLast((candidate) => candidate.hasName(ROUTE.toLowerCase()))?.value;
  head.fields = head.fields.filter(({ id }) => !isPeerOnly(id));
  const handoff = field && verify(field.value);
  return handoff && { revision: handoff.revision, port: handoff.port, routeId };
}

function routeFieldOf(route: Route): Field {
  let field = routeFields.get(route);
  if (field === undefined) {
    const { source, entrances, host, path, method, headers, query, fallback } = route;
    const match = [source.namespace, entrances, host, path.type, path.value, method, headers, query, fallback];
    field = Field.of(ROUTE, hash("sha256", JSON.stringify(match), "base64url").slice(0, 22));
    routeFields.set(route, field);
  }
  return field;
}
