// A Gateway's listeners, and the ports that the gateway opens for them.

import type { ClientValidation } from "./client-validation.ts";

/**
 * Where a connection comes in, on a port that was opened for listeners. `gateway:NAMESPACE/NAME:PORT` is a port of one
 * Gateway's own Service. `shared:PORT` is a port of Service `rouse`, whose routes are in the table that all share.
 */
export type PortEntrance = `gateway:${string}` | `shared:${number}`;

/** One listener on a port of a Gateway's own Service: `listener:NAMESPACE/NAME:PORT:HOSTNAME`. It has its own route table. */
export type ListenerEntrance = `listener:${string}`;

export interface PortListener {
  entrance: ListenerEntrance;
  /** In lower case: a name, `*.suffix`, or "" for any host. */
  hostname: string;
}

/** A port that every replica listens on for as long as a plan names it. */
export interface ListenerPort {
  entrance: PortEntrance;
  protocol: "http" | "https";
  /** The Service's port, to which clients connect. */
  port: number;
  /** Where every replica listens for it. */
  gatewayPort: number;
  /** The most specific hostname picks one of these, and only its routes count. Absent for a shared port. */
  listeners?: PortListener[];
  /** Holds for every handshake on a port with `listeners`. On a shared port, the routes of each host decide. */
  clientValidation?: ClientValidation;
}

/** Limits a route in the shared table to the hosts for which its listener is the most specific one. */
export interface ListenerScope {
  hostname: string;
  /** The hostnames of the Gateway's more specific listeners on the same port. */
  except: string[];
}

export function isListenerEntrance(entrance: string): entrance is ListenerEntrance {
  return entrance.startsWith("listener:");
}

/** `gateway` is `NAMESPACE/NAME`. */
export function gatewayEntrance(gateway: string, port: number): PortEntrance {
  return `gateway:${gateway}:${port}`;
}

/** What an entrance says of a Gateway's port. `gateway` is absent for a port of Service `rouse`. */
export interface EntranceParts {
  gateway?: string;
  port: number;
  hostname?: string;
}

/** Returns nothing for an entrance that is not on a port that was opened for listeners. */
export function parseEntrance(entrance: string): EntranceParts | undefined {
  const [kind, name, port, hostname] = entrance.split(":");
  if (kind === "shared") return { port: Number(name) };
  return kind === "gateway" || kind === "listener" ? { gateway: name, port: Number(port), hostname } : undefined;
}
