// Where a route's rules go in the route tables.

import { namespacedName } from "../../../model/object.ts";
import type { View } from "../../../model/plan.ts";
import type { Guards } from "../../../model/routing/guards.ts";
import { digestOf } from "../../../model/routing/guards-digest.ts";
import type { Route } from "../../../model/routing/route.ts";
import { placeHost } from "../../routing/hosts.ts";
import type { HostIntersection } from "../listener/allowed.ts";
import { isHidden } from "../listener/effective.ts";
import { entrancesOf, type RouteListener } from "../listener/entrances.ts";

/** One host at some entrances. `guards` are the listener's, which every route there must have. */
export type Placement = Pick<Route, "host" | "listenerHostname" | "entrances" | "reserved" | "scope"> & {
  guards?: Guards;
};

/** Where the rules of a route in `namespace` go. Listeners of one Service that differ only in port share a placement. */
export function placementsOf(listeners: RouteListener[], namespace: string, view: View): Placement[] {
  const placements = new Map<string, Placement>();
  for (const each of listeners) {
    for (const shared of each.hosts) {
      if (isHidden(each.listener, shared.host)) continue;
      const placement = placementOf(each, shared, namespace, view);
      const guards = each.listener.frontendTls?.guards;
      // A route finds its auth service by its own Service and host, so placements that differ in those stay apart.
      const service = each.served.ownService && namespacedName(each.served.gateway);
      const key = JSON.stringify([service, placement.host, shared.host, placement.scope, guards && digestOf(guards)]);
      const entrances = new Set([...(placements.get(key)?.entrances ?? []), ...placement.entrances]);
      placements.set(key, { ...placement, entrances: [...entrances], guards });
    }
  }
  return [...placements.values()];
}

function placementOf(
  { served, listener }: RouteListener,
  { host, asked }: HostIntersection,
  namespace: string,
  view: View,
): Placement {
  const entrances = entrancesOf(listener, served, view);
  const placement = placeHost(view, namespace, host, entrances);
  if (placement.entrances.includes("internal")) return placement;
  // The API ranks routes by their own hostnames. A listener's table can use those, since only its hosts reach it.
  if (served.ownService)
    return asked === host ? placement : { ...placement, host: asked, listenerHostname: host, reserved: false };
  return listener.scope ? { ...placement, scope: listener.scope } : placement;
}
