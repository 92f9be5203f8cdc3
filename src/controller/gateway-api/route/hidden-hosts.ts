import type { Problem } from "../../../model/condition.ts";
import { namespacedName } from "../../../model/object.ts";
import { covers } from "../../../model/routing/hostname.ts";
import { isHidden, listenerTitle } from "../listener/effective.ts";
import type { RouteListener } from "../listener/entrances.ts";

/** A listener for any host may lose thousands of hosts to ListenerSets. */
const MOST_NAMED = 3;

/** Reports the hosts of a route that go to a more specific listener, on which the route is not served. */
export function hiddenHosts(listeners: RouteListener[]): Problem[] {
  const byPort = Map.groupBy(listeners, ({ served, listener }) => `${namespacedName(served.gateway)} ${listener.port}`);
  return [...byPort.values()].flatMap((onPort) => onPort.flatMap((each) => hiddenOn(each, onPort) ?? []));
}

function hiddenOn({ listener, hosts }: RouteListener, onPort: RouteListener[]): Problem | undefined {
  const except = listener.scope?.except ?? [];
  const lost = hosts.flatMap(({ host }) => (isHidden(listener, host) ? host : except.filter((it) => covers(host, it))));
  if (lost.length === 0) return undefined;
  const elsewhere = onPort.filter((other) => except.includes(other.listener.hostname)).flatMap((other) => other.hosts);
  const unserved = [...new Set(lost)].filter((name) => !elsewhere.some(({ host }) => covers(host, name)));
  if (unserved.length === 0) return undefined;
  const names = unserved.slice(0, MOST_NAMED).join(", ") + (unserved.length > MOST_NAMED ? " and others" : "");
  const message = `${listenerTitle(listener)} does not get the requests for ${names}, which go to a more specific listener. To serve them, attach the route to that one too.`;
  return { reason: "HostHidden", message };
}
