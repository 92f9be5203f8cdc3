import { type ApiObject, createdAtMs, type Kind, refOf } from "../../model/object.ts";
import type { Entrance, Header, Route, Target } from "../../model/routing/route.ts";
import type { RouteAddress } from "../knative-objects/hosts.ts";
import { type KnativeRoute, namespaceOf, type TrafficStatus } from "../knative-objects/objects.ts";
import { targetsOf } from "../knative-objects/targets.ts";

const TAG_HEADER = "Knative-Serving-Tag";
const DEFAULT_ROUTE: Header = ["Knative-Serving-Default-Route", "true"];
export const PUBLIC_ENTRANCES: Entrance[] = ["http", "https"];
const INTERNAL_ENTRANCES: Entrance[] = ["internal"];
const EVERY_PATH = { type: "prefix", value: "/" } as const;

/** A Route's entries in the route table: its split on its own hosts, and each tag by host and by header. */
export function routeTable(
  route: KnativeRoute,
  served: readonly TrafficStatus[],
  address: (tag?: string) => RouteAddress,
): Route[] {
  const namespace = namespaceOf(route);
  const split = targetsOf(namespace, served);
  if (split.length === 0) return [];
  const origin = originOf("Route", route);
  const onHosts = ({ publicHost, internalHosts }: RouteAddress, targets: Target[]): Route[] => [
    ...(publicHost
      ? [wholeHost(origin, { host: publicHost, entrances: PUBLIC_ENTRANCES, reserved: true }, targets)]
      : []),
    // `NAME.NAMESPACE` may also be a public name, such as shop.dev, so that form is not reserved for the namespace.
    ...internalHosts.map((host) =>
      wholeHost(origin, { host, entrances: INTERNAL_ENTRANCES, reserved: host.split(".").length > 2 }, targets),
    ),
  ];

  const main = address();
  const tagged = served.flatMap(({ tag, revisionName }) => {
    if (!tag) return [];
    const own = address(tag);
    const targets = targetsOf(namespace, [{ tag, revisionName, percent: 100 }]);
    // The header must not open a way from outside to a private tag.
    const byHeader = onHosts({ ...main, publicHost: own.publicHost && main.publicHost }, targets);
    const headers: Header[] = [[TAG_HEADER.toLowerCase(), tag]];
    return [...onHosts(own, setting([TAG_HEADER, tag], targets)), ...byHeader.map((entry) => ({ ...entry, headers }))];
  });
  return [...onHosts(main, tagged.length > 0 ? setting(DEFAULT_ROUTE, split) : split), ...tagged];
}

type Origin = Pick<Route, "source" | "createdAtMs">;

export function originOf(kind: Kind, object: ApiObject): Origin {
  return { source: refOf(kind, object), createdAtMs: createdAtMs(object) };
}

export function wholeHost(
  { source, createdAtMs }: Origin,
  place: Pick<Route, "host" | "entrances" | "reserved">,
  targets: Target[],
): Route {
  return { source, createdAtMs, ...place, path: EVERY_PATH, targets };
}

function setting(header: Header, targets: Target[]): Target[] {
  return targets.map((target) => ({ ...target, requestHeaders: { set: [header] } }));
}
