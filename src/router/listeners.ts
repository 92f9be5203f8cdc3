// Of a port's listeners, the one with the most specific hostname takes a host: its name, the longest wildcard, or any.

import { patternsCovering } from "../model/routing/hostname.ts";
import type { ListenerScope } from "../model/routing/listener.ts";
import { memoized } from "../model/util/memoized.ts";
import { hostNameOf, MAX_HOST_LENGTH, type RouteRequest } from "./request.ts";

const setOf = memoized((hostnames: string[]) => new Set(hostnames));

/** The listeners' hostnames that would match this `Host` or SNI, the most specific first. */
function hostnamesFor(host: string): string[] {
  return host.length > MAX_HOST_LENGTH ? [""] : patternsCovering(hostNameOf(host));
}

export function pickListener<T>(byHostname: ReadonlyMap<string, T>, host: string): T | undefined {
  for (const hostname of hostnamesFor(host)) {
    const listener = byHostname.get(hostname);
    if (listener !== undefined) return listener;
  }
  return undefined;
}

/** Whether the host picks the scope's listener. */
export function isInScope({ hostname, except }: ListenerScope, host: string): boolean {
  const others = setOf(except);
  return hostnamesFor(host).find((name) => name === hostname || others.has(name)) === hostname;
}

/** The SNI, if it could pick another listener than the `Host` does. A client that sends none has picked none. */
export function otherServerName({ serverName, host }: RouteRequest): string | undefined {
  return serverName && serverName !== host ? serverName : undefined;
}
