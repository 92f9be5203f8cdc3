// Where a listener's requests come in: the ports that are opened for it, and the table that holds its routes.

import { namespacedName } from "../../../model/object.ts";
import type { View } from "../../../model/plan.ts";
import type { ListenerEntrance, ListenerPort } from "../../../model/routing/listener.ts";
import type { Entrance } from "../../../model/routing/route.ts";
import { type Gateway, servedProtocol } from "../objects.ts";
import type { ServedGateway } from "../served-gateway.ts";
import { sharedPort } from "../service/shared-ports.ts";
import type { HostIntersection } from "./allowed.ts";
import type { EffectiveListener, ScopedListener } from "./effective.ts";

function listenerEntrance(gateway: Gateway, { port, hostname }: EffectiveListener): ListenerEntrance {
  return `listener:${namespacedName(gateway)}:${port}:${hostname}`;
}

/** The listeners on one port of a Gateway's own Service, and how they verify clients. */
export function portListeners(
  gateway: Gateway,
  accepted: EffectiveListener[],
  port: number,
): Pick<ListenerPort, "listeners" | "clientValidation"> {
  const onPort = accepted.filter((listener) => listener.port === port);
  return {
    listeners: onPort.map((listener) => ({
      entrance: listenerEntrance(gateway, listener),
      hostname: listener.hostname,
    })),
    clientValidation: onPort[0]?.frontendTls?.guards?.clientValidation,
  };
}

export function entrancesOf(listener: EffectiveListener, served: ServedGateway, view: View): Entrance[] {
  if (served.ownService) return [listenerEntrance(served.gateway, listener)];
  const fixed = servedProtocol(listener) ?? "http";
  const opened = sharedPort(listener, view)?.entrance;
  if (opened === undefined) return [fixed];
  // Without isolation, routes are told apart by protocol and not by port.
  return listener.isolated ? [opened] : [fixed, opened];
}

/** A listener that a route is served on. */
export interface RouteListener {
  served: ServedGateway;
  listener: ScopedListener;
  hosts: HostIntersection[];
}
