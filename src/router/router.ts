import { LRUCache } from "lru-cache";
import { keyOf, type ObjectKey } from "../model/object.ts";
import type { ClientValidation } from "../model/routing/client-validation.ts";
import { isListenerEntrance, type ListenerEntrance, type ListenerPort } from "../model/routing/listener.ts";
import type { Conflict, Entrance, Route, Unrouted } from "../model/routing/route.ts";
import { SetMap } from "../model/util/set-map.ts";
import { isInScope, otherServerName, pickListener } from "./listeners.ts";
import type { RouteRequest } from "./request.ts";
import { RouteTable } from "./route-table.ts";
import { tidyTarget } from "./tidy.ts";

const CACHED_HOSTS = 10_000;

/** The listeners of a port of a Gateway's own Service, by hostname. */
type Listeners = Map<string, ListenerEntrance>;

/** Finds a request's route: in the table that all share, in that of a Gateway's listener, or as a front's only one. */
export class Router {
  /** Grows whenever a table or a port's listeners change. */
  version = 0;
  readonly #bySource = new Map<ObjectKey, readonly Route[]>();
  readonly #shared = new RouteTable(new LRUCache({ max: CACHED_HOSTS }));
  /** These cache no hosts, because there may be thousands of tables and clients could fill a cache for each. */
  readonly #byListener = new Map<ListenerEntrance, RouteTable>();
  /** The entrances that do not use the shared table. A front's has one route. */
  readonly #ownEntrances = new Map<Entrance, Route | Listeners>();
  readonly #portValidations = new Map<Entrance, ClientValidation>();
  readonly #portsBySource = new SetMap<ObjectKey, Entrance>();

  /** Swaps all routes of one object in one step. Returns the sources whose conflicts may have changed as a result. */
  replace(source: ObjectKey, routes: readonly Route[]): ObjectKey[] {
    this.version++;
    const before = this.#bySource.get(source) ?? [];
    if (routes.length > 0) this.#bySource.set(source, routes);
    else this.#bySource.delete(source);
    for (const { front } of before) if (front) this.#ownEntrances.delete(front.entrance);
    for (const route of routes) if (route.front) this.#ownEntrances.set(route.front.entrance, route);

    const affected = new Set(this.#shared.replace(source, routes.filter(isShared)));
    const after = byListener(routes);
    for (const entrance of new Set([...byListener(before).keys(), ...after.keys()])) {
      const table = this.#byListener.getOrInsertComputed(entrance, () => new RouteTable());
      for (const other of table.replace(source, [...after.get(entrance)])) affected.add(other);
      if (table.empty) this.#byListener.delete(entrance);
    }
    return [...affected];
  }

  /** Swaps the listeners of one Gateway's ports. */
  replacePorts(source: ObjectKey, ports: readonly ListenerPort[]): void {
    this.version++;
    for (const entrance of this.#portsBySource.get(source)) {
      this.#ownEntrances.delete(entrance);
      this.#portValidations.delete(entrance);
    }
    this.#portsBySource.deleteAll(source);
    for (const { entrance, listeners, clientValidation } of ports) {
      if (listeners === undefined) continue;
      this.#ownEntrances.set(entrance, new Map(listeners.map((listener) => [listener.hostname, listener.entrance])));
      if (clientValidation) this.#portValidations.set(entrance, clientValidation);
      this.#portsBySource.add(source, entrance);
    }
  }

  match(request: RouteRequest): Route | Unrouted {
    const own = this.#ownEntrances.size > 0 ? this.#ownEntrances.get(request.entrance) : undefined;
    if (own !== undefined) return own instanceof Map ? this.#matchOnPort(own, request) : own;
    const entry = this.#shared.match(request, request.entrance);
    if (typeof entry === "string") return entry;
    if (entry.scope === undefined) return entry.route;
    const serverName = otherServerName(request);
    return serverName === undefined || isInScope(entry.scope, serverName) ? entry.route : "misdirected";
  }

  /** How a handshake for this SNI verifies its client. Absent if it asks for no certificate. */
  clientValidation(entrance: Entrance, serverName: string): ClientValidation | undefined {
    return this.#portValidations.get(entrance) ?? this.#shared.clientValidation(entrance, serverName);
  }

  /** Where the proxy sends a request in the end: one that finds no route gets a second try with its path tidied. */
  explain(request: RouteRequest): Route | Unrouted {
    const route = this.match(request);
    const target = typeof route === "string" && tidyTarget(request.target);
    const second = target && this.match({ ...request, target });
    return typeof second === "object" && second.likeNginx ? second : route;
  }

  /** The routes of this object that lose to another object's. */
  conflicts(source: ObjectKey): Conflict[] {
    const listeners = [...byListener(this.#bySource.get(source) ?? []).keys()];
    const tables = [this.#shared, ...listeners.flatMap((entrance) => this.#byListener.get(entrance) ?? [])];
    const conflicts = tables.flatMap((table) => table.conflicts(source));
    return [...new Map(conflicts.map((it) => [`${it.host} ${it.path} ${keyOf(it.winner)}`, it])).values()];
  }

  routes(): Route[] {
    return this.routesByObject().flat();
  }

  routesByObject(): (readonly Route[])[] {
    return [...this.#bySource.values()];
  }

  #matchOnPort(listeners: Listeners, request: RouteRequest): Route | Unrouted {
    const entrance = pickListener(listeners, request.host);
    if (entrance === undefined) return "no-route";
    const serverName = otherServerName(request);
    if (serverName !== undefined && pickListener(listeners, serverName) !== entrance) return "misdirected";
    const entry = this.#byListener.get(entrance)?.match(request, entrance) ?? "no-route";
    return typeof entry === "string" ? entry : entry.route;
  }
}

function isShared({ front, entrances }: Route): boolean {
  return front === undefined && !entrances.every(isListenerEntrance);
}

function byListener(routes: readonly Route[]): SetMap<ListenerEntrance, Route> {
  const groups = new SetMap<ListenerEntrance, Route>();
  for (const route of routes) {
    for (const entrance of route.entrances) if (isListenerEntrance(entrance)) groups.add(entrance, route);
  }
  return groups;
}
