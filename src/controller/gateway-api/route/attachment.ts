import type { Problem } from "../../../model/condition.ts";
import type { View } from "../../../model/plan.ts";
import { allowedHosts } from "../../routing/hosts.ts";
import type { ParentReference } from "../../routing/references.ts";
import { joined } from "../../status.ts";
import { allowsRoutesFrom, intersectHosts, isNamedBy, supportedKinds } from "../listener/allowed.ts";
import { listenersOf } from "../listener/effective.ts";
import type { RouteListener } from "../listener/entrances.ts";
import { servedParent } from "../listener/listener-sets.ts";
import { type GatewayRoute, parentOf, type RouteKind } from "../objects.ts";
import type { ServedGateway } from "../served-gateway.ts";

/** What one `parentRef` of a route reaches. */
export interface Attachment {
  parentRef: ParentReference;
  served: ServedGateway;
  /** The accepted listeners, each with the hosts that it shares with the route. */
  listeners: RouteListener[];
  /** Why the route attaches to no listener. */
  problem?: Problem;
  /** Hosts that were left out because another namespace owns them. */
  reserved: Problem[];
}

/** Absent unless the parent is a Gateway of Rouse's, or a ListenerSet of one. */
export function attach(
  kind: RouteKind,
  route: GatewayRoute,
  parentRef: ParentReference,
  view: View,
): Attachment | undefined {
  const owner = parentOf(route, parentRef);
  const parent = owner && servedParent(owner, view);
  if (!owner || !parent) return undefined;
  const { served } = parent;
  const namespace = route.metadata.namespace ?? "";
  const reserved: Problem[] = [];
  const attachment = { parentRef, served, reserved, listeners: [] };
  const none = (reason: string, message: string): Attachment => ({ ...attachment, problem: { reason, message } });

  const listed = parent.listed.filter((listener) => isNamedBy(listener, parentRef));
  if (listed.length === 0)
    return none("NoMatchingParent", `The ${owner.kind} has no listener with that name and port.`);
  const named = listenersOf(owner, listed, served, view).filter((listener) => isNamedBy(listener, parentRef));
  if (named.length === 0) return none("NotAllowedByListeners", "The ListenerSet's Gateway does not allow it.");
  const allowing = named.filter((it) => supportedKinds(it).includes(kind) && allowsRoutesFrom(it, namespace, view));
  if (allowing.length === 0) return none("NotAllowedByListeners", `No listener allows a ${kind} from ${namespace}.`);

  const matching = allowing.flatMap((listener): RouteListener[] => {
    const shared = intersectHosts(listener.hostname, route.spec?.hostnames ?? []);
    const wanted = shared.map(({ host }) => host);
    const allowed = allowedHosts(view, namespace, wanted);
    reserved.push(...allowed.reserved);
    const hosts = shared.filter(({ host }) => allowed.hosts.includes(host));
    return hosts.length > 0 ? [{ served, listener, hosts }] : [];
  });
  if (matching.length === 0) {
    if (reserved.length > 0) return { ...attachment, problem: joined(reserved) };
    return none("NoMatchingListenerHostname", "No listener has any of the route's hostnames.");
  }
  const listeners = matching.filter(({ listener }) => !listener.refusal);
  if (listeners.length > 0) return { ...attachment, listeners };
  const why = matching[0]?.listener.refusal?.message;
  return none("NoMatchingParent", `No listener for this route is accepted. ${why}`);
}
