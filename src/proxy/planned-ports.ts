import type { PortEntrance } from "../model/routing/listener.ts";
import type { Transport, Wire } from "../net/wire.ts";
import type { ProxyContext } from "./context.ts";
import { ClientInfo } from "./downstream/client-info.ts";
import type { DownstreamConnection } from "./downstream/connection.ts";
import { FrontListeners } from "./fronts/front-listeners.ts";
import { fromFront } from "./fronts/tcp-origin.ts";
import type { Bind, PortConnection } from "./listeners/listener.ts";
import { ListenerPorts } from "./listeners/listener-ports.ts";
import { OpenedPorts, type OpenedPortsOptions } from "./listeners/opened-ports.ts";

export interface PlannedPortsOptions extends OpenedPortsOptions {
  /** Whether a pod of the gateway has this address. */
  isReplica(address: string): boolean;
}

/** The ports of front Services and of Gateways' listeners, which open as plans name them. */
export interface PlannedPorts {
  opened: OpenedPorts;
  fronts: FrontListeners;
  listeners: ListenerPorts;
}

type Hook = (connection: DownstreamConnection) => void;

export function plannedPorts(
  context: ProxyContext,
  accept: (transport: Transport, client: ClientInfo, begin: Hook, onClosed: Hook) => Wire | undefined,
  options: PlannedPortsOptions,
  bindTls: (entrance: PortEntrance) => Bind,
): PlannedPorts {
  const opened = new OpenedPorts(context, options);
  const fronts = new FrontListeners(opened, (transport, remoteAddress, { entrance, protocol }, closed) => {
    const client = new ClientInfo(remoteAddress, entrance, context.trustedProxies);
    // A replica connects here only if a route's Service has endpoints that name this port of a gateway pod. Serving
    // that would publish the front through the route, or make an endless loop.
    if (options.isReplica(client.address)) {
      context.warn(`refusing the gateway's own connection to ${entrance}; route to the Service by name`);
      transport.terminate();
      return undefined;
    }
    const begin: Hook = (connection) => {
      if (protocol === "tcp") connection.useTcp(fromFront(context, entrance, client.address));
    };
    return accept(transport, client, begin, closed);
  });
  const listeners = new ListenerPorts(opened, bindTls, (port) => (transport, remoteAddress, tls, unknownClient) => {
    const client = new ClientInfo(remoteAddress, port.entrance, context.trustedOn(unknownClient), undefined, tls);
    client.port = port;
    const member: PortConnection = { openIndex: -1, connection: undefined };
    const begin: Hook = (connection) => {
      member.connection = connection;
      port.connections.add(member);
    };
    return accept(transport, client, begin, () => port.connections.remove(member));
  });
  return { opened, fronts, listeners };
}
