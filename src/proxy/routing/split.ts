// Chooses a request's target, on a route where the request may have a say in it.

import type { RevisionQueue } from "../../activator/revision-queue.ts";
import { cookiesOf } from "../../http/cookies.ts";
import { parseKey } from "../../model/object.ts";
import type { Canary, Side } from "../../model/routing/canary.ts";
import { compileExpression } from "../../model/routing/expression.ts";
import type { Route, Target } from "../../model/routing/route.ts";
import { memoized } from "../../model/util/memoized.ts";
import type { RevisionKey } from "../../model/workload/revision.ts";
import { chooseTarget } from "../../router/target.ts";
import { cookieFor, KEYS, pinnedTarget } from "./affinity/route-affinity.ts";
import type { RouteQuery } from "./query.ts";

type Queues = ReadonlyMap<RevisionKey, RevisionQueue>;

/** A match takes up to the pattern's size times the value's length. Over this, the value counts as not matching. */
const MAX_MATCH_STEPS = 250_000;

const patternOf = memoized(({ pattern = "" }: NonNullable<Canary["header"]>) => compileExpression(pattern));

export function targetFor(route: Route, query: RouteQuery, queues: Queues): Target | undefined {
  const { policy, targets } = route;
  if (targets.length === 1 || !(policy?.affinity || policy?.canary)) return chooseTarget(route);
  const key = cookieFor(policy.affinity, query)?.key;
  const random = key === undefined ? Math.random : () => key / KEYS;
  const pinned = pinnedTarget(route, query);
  const asked = pinned || !policy.canary ? undefined : askedSide(policy.canary, query);
  const target = pinned ?? (asked ? chooseOn(asked, route, random) : chooseTarget(route, random));
  return target?.side?.name === "canary" && isDown(target, queues) ? chooseOn("main", route, random) : target;
}

function askedSide({ header, cookie }: Canary, query: RouteQuery): Side | undefined {
  const value = header && query.header(header.name);
  const byHeader = header && value !== undefined ? sideByHeader(header, value) : undefined;
  return byHeader ?? (cookie === undefined ? undefined : sideNamed(cookiesOf(query.sentFields, cookie)[0]));
}

function sideByHeader(header: NonNullable<Canary["header"]>, value: string): Side | undefined {
  if (header.value !== undefined) return value === header.value ? "canary" : undefined;
  if (header.pattern === undefined) return sideNamed(value);
  const pattern = patternOf(header);
  if (typeof pattern === "string" || value.length * pattern.programSize() > MAX_MATCH_STEPS) return undefined;
  return pattern.exec(value) === null ? undefined : "canary";
}

function sideNamed(word: string | undefined): Side | undefined {
  if (word === "always") return "canary";
  return word === "never" ? "main" : undefined;
}

/** A route whose backends are all down may have no sides, only the default backend that stands in for them. */
function chooseOn(name: Side, route: Route, random: () => number): Target | undefined {
  const shares = route.targets.map(({ side }) => ({ weight: side?.name === name ? side.weight : 0 }));
  const share = chooseTarget({ ...route, targets: shares }, random);
  return share ? route.targets[shares.indexOf(share)] : chooseTarget(route, random);
}

/** A plain Service with no ready instance is not worth waiting for, since no request can wake it. */
function isDown({ backend }: Target, queues: Queues): boolean {
  if (backend === undefined) return false;
  return parseKey(backend.revision).kind === "Service" && !queues.get(backend.revision)?.serves(backend.port);
}
