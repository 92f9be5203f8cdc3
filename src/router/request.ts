import { canonicalHost } from "../model/routing/hostname.ts";
import type { Entrance } from "../model/routing/route.ts";

/** What the router asks of a request. The router keeps no reference to it. */
export interface RouteRequest {
  readonly entrance: Entrance;
  /** As sent: in any case, perhaps with a port or a final dot. */
  readonly host: string;
  /** The SNI of its connection, in lower case. Absent or "" if there was none. */
  readonly serverName?: string | undefined;
  readonly method: string;
  /** Path and query as sent, a character for each byte. */
  readonly target: string;
  /** `name` is in lower case. Called only for routes that match on headers. */
  header(name: string): string | undefined;
}

export function pathOf(target: string): string {
  const mark = target.indexOf("?");
  return mark < 0 ? target : target.slice(0, mark);
}

/** The query with its question mark, or "" if there is none. */
export function queryOf(target: string): string {
  const mark = target.indexOf("?");
  return mark < 0 ? "" : target.slice(mark);
}

/** A DNS name, its final dot and a port. */
export const MAX_HOST_LENGTH = 253 + 1 + 6;

/** The name in a `Host` value, as routes and listeners spell it. */
export function hostNameOf(host: string): string {
  return canonicalHost(splitHost(host).name);
}

/** Splits a `Host` value. The port is "" when there is none; an IPv6 address keeps its brackets. */
export function splitHost(host: string): { name: string; port: string } {
  const colon = host.lastIndexOf(":");
  if (colon <= host.lastIndexOf("]")) return { name: host, port: "" };
  return { name: host.slice(0, colon), port: host.slice(colon + 1) };
}
