import { DEFAULT_PORTS } from "../../model/defaults.ts";
import { gatewayEntrance, parseEntrance } from "../../model/routing/listener.ts";
import type { Entrance } from "../../model/routing/route.ts";
import type { ServedPort } from "../listeners/listener.ts";

/** Where a URL with this scheme and port comes in, if it leads to the Service that has `served`. */
export function entranceOnSameService(
  served: ServedPort,
  scheme: "http" | "https",
  port: number = DEFAULT_PORTS[scheme],
): Entrance {
  const gateway = parseEntrance(served.entrance)?.gateway;
  if (gateway !== undefined) return gatewayEntrance(gateway, port);
  return port === DEFAULT_PORTS[scheme] ? scheme : `shared:${port}`;
}
