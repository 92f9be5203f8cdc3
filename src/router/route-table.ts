import type { LRUCache } from "lru-cache";
import type { ObjectKey } from "../model/object.ts";
import type { ClientValidation } from "../model/routing/client-validation.ts";
import { type Conflict, type Entrance, type Route, type Unrouted, validationOf } from "../model/routing/route.ts";
import { caRivals, caWinnerOver, hostValidation } from "./client-validation.ts";
import { Entry } from "./entry.ts";
import { type HostMatch, HostTable } from "./host-table.ts";
import { canonicalPath, isPlain, MAX_AMBIGUOUS_LENGTH, readingsOf } from "./path.ts";
import { hostNameOf, MAX_HOST_LENGTH, pathOf, type RouteRequest } from "./request.ts";
import { RequestParts } from "./request-parts.ts";

/** A route table. The most specific host wins, then the path, the method, headers, query and the oldest object. */
export class RouteTable {
  readonly #bySource = new Map<ObjectKey, Entry[]>();
  readonly #byHost = new Map<string, HostTable>();
  /** From a host as sent to the tables that cover it, the most specific first. */
  readonly #hostMatches: LRUCache<string, HostMatch[]> | undefined;
  /** A cache for `clientValidation`, which each handshake calls, and each open connection after a change. */
  #validations: WeakMap<HostMatch[], Map<Entrance, ClientValidation | undefined>> | undefined;

  constructor(hostCache?: LRUCache<string, HostMatch[]>) {
    this.#hostMatches = hostCache;
  }

  get empty(): boolean {
    return this.#bySource.size === 0;
  }

  /** Swaps all routes of one object in one step. Returns the sources whose conflicts may have changed as a result. */
  replace(source: ObjectKey, routes: readonly Route[]): ObjectKey[] {
    this.#validations = undefined;
    const before = this.#bySource.get(source) ?? [];
    const after = routes.map((route, position) => new Entry(route, source, position));
    // Adding first keeps the tables of unchanged hosts, and with them the cache.
    for (const entry of after) this.#add(entry);
    const affected = new Set<ObjectKey>();
    for (const entry of [...before, ...after]) {
      const samePath = this.#samePath(entry);
      // Thousands of routes may lose to one default backend, and a change in one loser does not affect the others.
      const hidden = samePath.find((other) => other.covers(entry))?.source !== source;
      if (hidden) affected.add(source);
      else
        for (const other of samePath)
          if (other.source !== source && other.overlaps(entry)) affected.add(source).add(other.source);
    }
    const validating = [...before, ...after].filter(({ route }) => validationOf(route));
    for (const table of new Set(validating.map((entry) => this.#tableOf(entry))))
      for (const rival of caRivals(table)) affected.add(rival.source);
    for (const entry of before) this.#remove(entry);
    if (after.length > 0) this.#bySource.set(source, after);
    else this.#bySource.delete(source);
    return [...affected];
  }

  match(request: RouteRequest, entrance: Entrance): Entry | Unrouted {
    const hostMatches = this.#hostMatches?.get(request.host) ?? this.#resolve(request.host);
    const parts = new RequestParts(request, entrance);
    let readsPath = false;
    for (const hostMatch of hostMatches) readsPath ||= hostMatch.table.readsPath;
    if (!readsPath) {
      const entry = find(hostMatches, parts, "");
      if (parts.overspent) return "expression-limit";
      if (entry === undefined) return "no-route";
      if (!entry.movesPrefix) return entry;
    }
    const path = pathOf(request.target);
    const entry = isPlain(path)
      ? (find(hostMatches, parts, path) ?? "no-route")
      : matchEveryReading(hostMatches, parts, path);
    return parts.overspent ? "expression-limit" : entry;
  }

  clientValidation(entrance: Entrance, host: string): ClientValidation | undefined {
    const hostMatches = this.#hostMatches?.get(host) ?? this.#resolve(host);
    if (!hostMatches.some(({ table }) => table.validating.length > 0)) return undefined;
    this.#validations ??= new WeakMap();
    return this.#validations
      .getOrInsertComputed(hostMatches, () => new Map())
      .getOrInsertComputed(entrance, () => hostValidation(hostMatches, host, entrance));
  }

  /** The routes of this object that lose to another object's. */
  conflicts(source: ObjectKey): Conflict[] {
    return (this.#bySource.get(source) ?? []).flatMap((entry) => {
      const first = this.#samePath(entry).find((other) => other.overlaps(entry));
      const { host, path } = entry.route;
      if (first && first.source !== source) return { host, path: path.value, winner: first.route.source };
      const older = validationOf(entry.route) && caWinnerOver(this.#tableOf(entry), entry);
      return older && older.source !== source ? { host, winner: older.route.source } : [];
    });
  }

  #tableOf(entry: Entry): HostTable {
    return this.#byHost.get(entry.route.host) as HostTable;
  }

  #samePath(entry: Entry): Entry[] {
    return this.#tableOf(entry).samePath(entry);
  }

  #add(entry: Entry): void {
    let table = this.#byHost.get(entry.route.host);
    if (table === undefined) {
      table = new HostTable();
      this.#byHost.set(entry.route.host, table);
      this.#forgetHosts();
    }
    if (entry.route.reserved && table.owner === undefined) this.#forgetHosts();
    table.add(entry);
    if (entry.route.likeNginx && table.nginxRoutes === 1) this.#forgetHosts();
  }

  #remove(entry: Entry): void {
    const table = this.#byHost.get(entry.route.host);
    table?.remove(entry);
    if (entry.route.reserved && table?.owner === undefined) this.#forgetHosts();
    if (entry.route.likeNginx && table?.nginxRoutes === 0) this.#forgetHosts();
    if (!table?.empty) return;
    this.#byHost.delete(entry.route.host);
    this.#forgetHosts();
  }

  #forgetHosts(): void {
    // Clearing costs as much for an empty cache as for a full one, and loading a cluster adds thousands of hosts.
    if (this.#hostMatches?.size) this.#hostMatches.clear();
  }

  #resolve(host: string): HostMatch[] {
    if (host.length > MAX_HOST_LENGTH) return [];
    const name = hostNameOf(host);
    const hostMatches: HostMatch[] = [];
    const add = (pattern: string, manyLabels: boolean): void => {
      const table = this.#byHost.get(pattern);
      if (table === undefined) return;
      // The wildcard of an Ingress is one label, so it hides nothing from a longer name.
      const hidden = hostMatches.some((other) => other.table.nginxRoutes > 0 && !other.manyLabels);
      hostMatches.push({ table, manyLabels, owner: hostMatches.at(-1)?.owner ?? table.owner, hidden });
    };
    if (name !== "") add(name, false);
    const firstDot = name.indexOf(".");
    for (let dot = firstDot; dot > 0; dot = name.indexOf(".", dot + 1)) add(`*${name.slice(dot)}`, dot > firstDot);
    add("", false);
    // The key is a copy: a substring would keep the whole request head alive.
    this.#hostMatches?.set(Buffer.from(host, "latin1").toString("latin1"), hostMatches);
    return hostMatches;
  }
}

function find(hostMatches: HostMatch[], request: RequestParts, path: string): Entry | undefined {
  for (const hostMatch of hostMatches) {
    const entry = hostMatch.table.find(request, path, hostMatch);
    if (entry !== undefined) return entry;
  }
  for (const hostMatch of hostMatches) {
    const entry = hostMatch.table.findFallback(request, hostMatch);
    if (entry !== undefined) return entry;
  }
  return undefined;
}

function matchEveryReading(hostMatches: HostMatch[], request: RequestParts, sent: string): Entry | Unrouted {
  if (sent.length > MAX_AMBIGUOUS_LENGTH) return "ambiguous-path";
  const path = canonicalPath(sent);
  const entry = find(hostMatches, request, path);
  if (entry === undefined) return "no-route";
  // The prefix that the route itself names is taken literally, so only the rest of the path can be ambiguous.
  const prefix = entry.isPattern ? "" : entry.path;
  const readings = readingsOf(path.slice(prefix.length));
  if (readings === undefined || (readings.climbs && (entry.path !== "" || entry.movesPrefix))) return "ambiguous-path";
  for (const rest of readings.paths) {
    if (find(hostMatches, request, prefix + canonicalPath(rest) || "/") !== entry) return "ambiguous-path";
  }
  return entry;
}
