import { createdAtMs, KINDS, namespacedName, type ObjectRef } from "../../../model/object.ts";
import type { Index, View } from "../../../model/plan.ts";
import { patternsCovering } from "../../../model/routing/hostname.ts";
import { GROUP } from "../../routing/references.ts";
import { type Gateway, type Listener, type ListenerSet, type ParentKind, PROTOCOLS } from "../objects.ts";
import { allowsListenerSets, type ServedGateway, servedGateway } from "../served-gateway.ts";
import { allowsNamespace } from "./allowed.ts";

/** Absent if the ListenerSet's parent is not a Gateway. */
export function gatewayOf({ metadata, spec }: ListenerSet): { namespace: string; name: string } | undefined {
  if (spec?.parentRef.group !== GROUP || spec.parentRef.kind !== "Gateway") return undefined;
  return { namespace: spec.parentRef.namespace ?? metadata.namespace ?? "", name: spec.parentRef.name };
}

/** `NAMESPACE/NAME` of the ListenerSet's Gateway, as the keys of an index. */
export function gatewayKeys(set: ListenerSet): string[] {
  const parent = gatewayOf(set);
  return parent ? [`${parent.namespace}/${parent.name}`] : [];
}

const BY_GATEWAY: Index<ListenerSet> = { kind: "ListenerSet", keys: gatewayKeys, specOnly: true };

/** Finds a port's ListenerSets by a listener's protocol, by its exact hostname, or by a pattern that covers it. */
const BY_LISTENER: Index<ListenerSet> = {
  kind: "ListenerSet",
  keys: (set) =>
    gatewayKeys(set).flatMap((gateway) =>
      (set.spec?.listeners ?? []).flatMap(({ port, protocol, hostname = "" }) => [
        protocolKey(gateway, port, protocol),
        hostnameKey(gateway, port, hostname),
        ...patternsCovering(hostname).map((pattern) => patternKey(gateway, port, pattern)),
      ]),
    ),
  specOnly: true,
};

const protocolKey = (gateway: string, port: number, protocol: string): string => `${gateway} ${port} is ${protocol}`;
const hostnameKey = (gateway: string, port: number, hostname: string): string => `${gateway} ${port} for ${hostname}`;
const patternKey = (gateway: string, port: number, pattern: string): string => `${gateway} ${port} within ${pattern}`;

export function allowsListenerSet(gateway: Gateway, { metadata }: ListenerSet, view: View): boolean {
  const allowed = gateway.spec?.allowedListeners?.namespaces;
  const home = gateway.metadata.namespace ?? "";
  return allowsListenerSets(gateway) && allowsNamespace(allowed, home, metadata.namespace ?? "", view);
}

/** Every ListenerSet that the Gateway allows, in order of precedence. */
export function listenerSetsOf(gateway: Gateway, view: View): ListenerSet[] {
  return allowsListenerSets(gateway) ? inOrder(gateway, view.find(BY_GATEWAY, namespacedName(gateway)), view) : [];
}

/**
 * Those of `listenerSetsOf` that bear on these listeners: their own, and any that may conflict with one or share
 * hosts with it. A Gateway may have thousands, and a change to one must not outdate the routes of all the others.
 */
export function listenerSetsAffecting(listeners: readonly Listener[], gateway: Gateway, view: View): ListenerSet[] {
  if (!allowsListenerSets(gateway)) return [];
  const name = namespacedName(gateway);
  const keys = listeners.flatMap(({ port, protocol, hostname = "" }) => {
    // Another protocol on the port conflicts whatever its hostname, so then every ListenerSet on the port counts.
    const contested = [...PROTOCOLS.keys()].some(
      (other) => other !== protocol && view.find(BY_LISTENER, protocolKey(name, port, other)).length > 0,
    );
    const wider = patternsCovering(hostname).map((pattern) => hostnameKey(name, port, pattern));
    return [patternKey(name, port, contested ? "" : hostname), ...wider];
  });
  return inOrder(gateway, [...new Set([...new Set(keys)].flatMap((key) => view.find(BY_LISTENER, key)))], view);
}

function inOrder(gateway: Gateway, sets: ListenerSet[], view: View): ListenerSet[] {
  return sets
    .filter((set) => allowsListenerSet(gateway, set, view))
    .map((set) => ({ set, atMs: createdAtMs(set), name: namespacedName(set) }))
    .sort((a, b) => a.atMs - b.atMs || (a.name < b.name ? -1 : 1))
    .map(({ set }) => set);
}

/** The Gateway of a route's parent, and the listeners that the parent itself lists. Absent unless that Gateway is Rouse's. */
export function servedParent(
  { kind, namespace, name }: ObjectRef<ParentKind>,
  view: View,
): { served: ServedGateway; listed: Listener[] } | undefined {
  const spec = kind === "ListenerSet" ? view.getSpec<ListenerSet>(kind, namespace, name) : undefined;
  const gateway =
    kind === "Gateway" ? { namespace, name } : gatewayOf({ ...KINDS[kind], metadata: { namespace, name }, spec });
  const served = gateway && servedGateway(gateway.namespace, gateway.name, view);
  return served && { served, listed: (spec ?? served.gateway.spec)?.listeners ?? [] };
}
