// A request may wait for minutes, and its route may change meanwhile: the Service gets another targetPort, its workload
// opts in, or traffic moves to another revision. The request then goes where a new one would.

import type { Route, Target } from "../../model/routing/route.ts";
import { chooseTarget } from "../../router/target.ts";
import { announceToPeer, InstanceAffinity } from "./affinity/instance-affinity.ts";
import { instanceAffinity } from "./affinity/route-affinity.ts";
import type { Destination, RouteTables } from "./destination.ts";
import { matchIdOf, routeNamed, type TakenHandoff } from "./handoff.ts";
import { targetFor } from "./split.ts";

/** Finds held requests their new backend. */
export class Rerouter {
  readonly #tables: RouteTables;
  #routesById = new Map<string, Route>();
  #indexedVersion = -1;

  constructor(tables: RouteTables) {
    this.#tables = tables;
  }

  /** Returns nothing while the request should stay: its route still leads there, or now leads to no backend at all. */
  newDestination(held: Destination): Destination | undefined {
    const { router, queues } = this.#tables;
    const { query, routeId } = held;
    const current = queues.get(held.revision) === held.queue;
    if (current && held.tableVersion === router.version) return undefined;
    if (query?.portClosed) return undefined;
    // The replica that handed the request over may have a newer table than ours, so it stays if it can be served here.
    if (current && query === undefined && held.queue.serves(held.port)) return undefined;
    const route =
      query === undefined ? this.#routeOf(routeId) : query.rematch ? query.rematch(query) : router.match(query);
    const target = typeof route === "object" ? nearestTarget(route, held, queues) : undefined;
    const backend = target?.backend;
    const queue = backend && queues.get(backend.revision);
    // If the new backend has no queue yet, look again at the next sweep: it may appear with no change to the table.
    if (backend === undefined || queue !== undefined) held.tableVersion = router.version;
    if (!target || !backend || !queue || (queue === held.queue && backend.port === held.port)) return undefined;
    // A request that another replica handed over has been through that replica's route and target filters.
    if (query === undefined) {
      return this.destinationOf({ ...backend, routeId, timeouts: held.timeouts, wanted: held.affinity?.wanted });
    }
    const affinity = instanceAffinity(route as Route, target, query, queue);
    const tableVersion = router.version;
    return { ...backend, queue, tableVersion, query, route: route as Route, target, affinity };
  }

  /** A request that another replica handed over goes where that one said, or else where its route leads here. */
  destinationOf({ revision, port, routeId, timeouts, wanted }: TakenHandoff): Destination | undefined {
    const { queues } = this.#tables;
    const route = queues.has(revision) ? undefined : this.#routeOf(routeId);
    const backend = (route && chooseTarget(route)?.backend) ?? { revision, port };
    const queue = queues.get(backend.revision);
    if (queue === undefined) return undefined;
    const affinity = wanted && new InstanceAffinity(wanted, queue, announceToPeer);
    return { revision: backend.revision, port: backend.port, queue, tableVersion: -1, routeId, timeouts, affinity };
  }

  #routeOf(routeId: string | undefined): Route | undefined {
    if (routeId === undefined) return undefined;
    const { router } = this.#tables;
    if (this.#indexedVersion !== router.version) {
      // Of routes with the same match the oldest wins, so it is entered last.
      const newestFirst = router.routes().sort((one, other) => other.createdAtMs - one.createdAtMs);
      this.#routesById = new Map(newestFirst.map((route) => [matchIdOf(route), route]));
      this.#indexedVersion = router.version;
    }
    return routeNamed(routeId, this.#routesById);
  }
}

/** A request keeps its side of a traffic split for as long as that side has any traffic. */
function nearestTarget(
  route: Route,
  { revision, port, query }: Destination,
  queues: RouteTables["queues"],
): Target | undefined {
  const kept = route.targets.filter((it) => (it.side ?? it).weight > 0 && it.backend?.revision === revision);
  return (
    kept.find(({ backend }) => backend?.port === port) ??
    kept[0] ??
    (query ? targetFor(route, query, queues) : chooseTarget(route))
  );
}
