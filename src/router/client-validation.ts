// On a shared port, the routes of a host decide whether its clients are asked for a certificate. The handshake knows
// only the host, so it may let in more than a route does, and each route checks again.

import { type ClientValidation, trustsAllOf } from "../model/routing/client-validation.ts";
import { type Entrance, expressionsOf, validationOf } from "../model/routing/route.ts";
import type { Entry } from "./entry.ts";
import { appliesTo, type HostMatch, type HostTable } from "./host-table.ts";
import { isInScope } from "./listeners.ts";

/**
 * A handshake can verify against one CA. The most specific host that has routes chooses it, so a wildcard's CA does not
 * reach a host with routes of its own. The handshake requires a certificate only if every route that a request could
 * reach requires one.
 */
export function hostValidation(
  hostMatches: HostMatch[],
  host: string,
  entrance: Entrance,
): ClientValidation | undefined {
  let chosen: ClientValidation | undefined;
  for (const hostMatch of hostMatches) {
    const serves = (entry: Entry): boolean =>
      appliesTo(entry, hostMatch) &&
      entry.route.entrances.includes(entrance) &&
      (entry.scope === undefined || isInScope(entry.scope, host));
    const entries = hostMatch.table.entries().filter(serves);
    if (entries.length === 0) continue;
    const oldest = hostMatch.table.validating.find(serves);
    chosen ??= oldest && validationOf(oldest.route);
    if (chosen === undefined) return undefined;
    const { caDigest } = chosen;
    const validations = entries.map(({ route }) => validationOf(route));
    if (validations.some((it) => it?.caDigest !== caDigest || it.optional)) return { ...chosen, optional: true };
    if (entries.some(takesAll)) break;
  }
  return chosen;
}

/** Whether it leaves no request for its host to a less specific host's routes. */
function takesAll({ route, path }: Entry): boolean {
  const { fallback, method, headers = [], query = [] } = route;
  const conditions = [...headers, ...query, ...expressionsOf(route)];
  return route.path.type === "prefix" && path === "" && !fallback && method === undefined && conditions.length === 0;
}

/** The older entry whose CA the handshake asks for, if this entry does not trust that CA. */
export function caWinnerOver(table: HostTable, entry: Entry): Entry | undefined {
  const { entrances } = entry.route;
  const first = table.validating.find(({ route }) => route.entrances.some((it) => entrances.includes(it)));
  return first && distrusts(entry, first) ? first : undefined;
}

/** The entries among which `caWinnerOver` may find a loser. */
export function caRivals({ validating }: HostTable): Entry[] {
  const differ = (field: "gateway" | "caDigest"): boolean =>
    new Set(validating.map(({ route }) => validationOf(route)?.[field])).size > 1;
  return differ("gateway") && differ("caDigest") ? validating : [];
}

/** One Gateway's routes get a new CA one after another, and meanwhile they are not in conflict. */
function distrusts(entry: Entry, other: Entry): boolean {
  const [validation, asked] = [validationOf(entry.route), validationOf(other.route)];
  return !!validation && !!asked && validation.gateway !== asked.gateway && !trustsAllOf(validation, asked);
}
