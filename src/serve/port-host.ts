import { createSocket } from "node:dgram";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { isIP } from "node:net";
import { urlToHttpOptions } from "node:url";
import { AddressRanges } from "../model/addresses/address-ranges.ts";
import type { GatewayPod, OpenedEntrance, PortServers } from "../model/routing/opened-port.ts";
import type { OpenedPorts } from "../proxy/listeners/opened-ports.ts";

/** Where this gateway opens the ports of fronts and Gateways, and what it knows of the other replicas that do. */
export interface PortHost {
  /** The address to listen on. Absent if there is none at which pods could reach the gateway. */
  readonly host: string | undefined;
  pods(): GatewayPod[];
  /** Those of `pods` that take traffic and serve the entrance on this port, given whether this replica listens for it. */
  serving(gatewayPort: number, entrance: OpenedEntrance, listensHere: boolean): GatewayPod[];
  leaderMissing(): boolean;
  /** This replica now listens on the port for this entrance, or for none. */
  portChanged(gatewayPort: number, entrance: OpenedEntrance | undefined): void;
  isReplica(address: string): boolean;
}

export function portServers(host: PortHost, ports: OpenedPorts): PortServers {
  return {
    reachable: host.host !== undefined,
    pods: () => host.pods(),
    serving: ({ gatewayPort, entrance }) =>
      host.serving(gatewayPort, entrance, ports.listensFor(gatewayPort) === entrance),
    leaderMissing: () => host.leaderMissing(),
    problem: (gatewayPort, entrance) => ports.problem(gatewayPort, entrance),
  };
}

/** For a gateway that is no pod, and so the only replica. Programs on its machine may be a front's clients. */
export function singleHost(address: string | undefined): PortHost {
  const pods = address === undefined ? [] : [{ addresses: [address] }];
  return {
    host: address,
    pods: () => pods,
    serving: (_port, _entrance, listensHere) => (listensHere ? pods : []),
    leaderMissing: () => false,
    portChanged: () => {},
    isReplica: () => false,
  };
}

/** An EndpointSlice may not hold these. */
const UNLISTABLE = new AddressRanges(["0.0.0.0/32", "127.0.0.0/8", "169.254.0.0/16", "::/127", "fe80::/10"]);
const PRIVATE = new AddressRanges(["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"]);

/**
 * The address at which pods can reach a gateway that runs outside the cluster: that of `--listen-internal`, or else the
 * one from which this machine reaches the API server. The second must be private, since nobody chose to open it.
 */
export async function addressForPods(internalHost: string, apiServer: URL): Promise<string | undefined> {
  if (isIP(internalHost) && !UNLISTABLE.has(internalHost)) return internalHost;
  const address = await localAddressTowards(urlToHttpOptions(apiServer).hostname ?? "").catch(() => undefined);
  return address !== undefined && PRIVATE.has(address) ? address : undefined;
}

/** Connecting a UDP socket sends nothing. It only makes the system choose a route. */
async function localAddressTowards(host: string): Promise<string> {
  const { address, family } = await lookup(host);
  const socket = createSocket(family === 6 ? "udp6" : "udp4");
  try {
    socket.connect(443, address);
    await once(socket, "connect");
    return socket.address().address;
  } finally {
    socket.close();
  }
}
