// The ports that the gateway opens for front Services and for Gateways' listeners, and the replicas that serve them.

import type { FrontEntrance } from "./front.ts";
import type { PortEntrance } from "./listener.ts";

/** The gateway ports for fronts and Gateways' Services. They lie below the node ports and Linux's ephemeral ports. */
export const ALLOCATED_PORTS = { first: 20_000, count: 10_000 };

export function isAllocatedPort(port: number): boolean {
  return port >= ALLOCATED_PORTS.first && port < ALLOCATED_PORTS.first + ALLOCATED_PORTS.count;
}

export type OpenedEntrance = FrontEntrance | PortEntrance;

/** A port that the gateway opens because an object asks for it: a front's, or that of a Gateway's listeners. */
export interface OpenedPort {
  entrance: OpenedEntrance;
  gatewayPort: number;
}

/** A pod of the gateway. A gateway that runs outside the cluster has only addresses. */
export interface GatewayPod {
  name?: string;
  uid?: string;
  nodeName?: string;
  /** The pod passes its readiness probe. */
  ready?: boolean;
  /** The pod waits out its shutdown delay. A node sends to it only if it may use no other pod. */
  terminating?: boolean;
  /** At most one of each IP family. */
  addresses: string[];
}

/** Why this replica does not listen on a port. */
export interface PortProblem {
  message: string;
  /** Something else has the port, or had it just now, so another port would do. */
  taken: boolean;
}

/** The gateway's replicas as the servers of opened ports, for the plans of their EndpointSlices. */
export interface PortServers {
  /** False if the gateway has no address at which pods could reach it. */
  readonly reachable: boolean;
  pods(): GatewayPod[];
  /** The pods that take traffic, or are `terminating`, and listen on the gateway port for this very entrance. */
  serving(port: OpenedPort): GatewayPod[];
  /** This replica takes traffic, and neither leads nor hears a leader that would keep the slices up to date. */
  leaderMissing(): boolean;
  problem(gatewayPort: number, entrance: OpenedEntrance): PortProblem | undefined;
}
