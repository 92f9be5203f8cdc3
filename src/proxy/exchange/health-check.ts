import type { RequestHead } from "../../http/head.ts";
import type { Cause } from "../../model/status/failure.ts";
import type { ClientInfo } from "../downstream/client-info.ts";
import { addressOf } from "../downstream/forwarded.ts";
import type { Reply } from "../filters/filter.ts";
import { NO_STORE } from "../no-store.ts";
import type { Routed } from "../routing/destination.ts";

/** What `--health-path` asks for. */
export interface HealthCheck {
  path: string;
  ready(): boolean;
}

/**
 * The answer, if the request is a load balancer's health check. Such a check has an IP address as its host, no host, or
 * a host with no route. On a host name that has a route, the workload serves the path.
 */
export function healthReply(
  { path, ready }: HealthCheck,
  { target, authority }: RequestHead,
  client: ClientInfo,
  found: Routed | Cause,
): Reply | undefined {
  if (!target.startsWith(path) || (target.length > path.length && target[path.length] !== "?")) return undefined;
  // Requests for a front Service, and those that a replica hands over, are for a workload whatever their host.
  if (client.verifyHandoff !== undefined || client.entrance.startsWith("front:")) return undefined;
  if (typeof found !== "string" && authority !== "" && addressOf(authority) === undefined) return undefined;
  const [status, text] = ready() ? [200, "ready\n"] : [503, "not ready\n"];
  return { kind: "reply", status, headers: [NO_STORE], text };
}
