// What a listener or a Gateway lets attach to it.

import type { ObjectRef } from "../../../model/object.ts";
import type { View } from "../../../model/plan.ts";
import { covers } from "../../../model/routing/hostname.ts";
import { selects } from "../../../model/selector.ts";
import { GROUP, type ParentReference } from "../../routing/references.ts";
import { type AllowedNamespaces, type Listener, ROUTE_KINDS, type RouteKind, servedProtocol } from "../objects.ts";

export function supportedKinds(listener: Listener): RouteKind[] {
  if (servedProtocol(listener) === undefined) return [];
  const asked = listener.allowedRoutes?.kinds ?? [];
  return ROUTE_KINDS.filter((kind) => asked.length === 0 || asked.some((it) => it.group === GROUP && it.kind === kind));
}

/** `home` is the namespace of the object that has the rule. */
export function allowsNamespace(
  { from = "Same", selector }: AllowedNamespaces = {},
  home: string,
  namespace: string,
  view: View,
): boolean {
  if (from === "All") return true;
  if (from === "Same") return namespace === home;
  if (from !== "Selector" || selector === undefined) return false;
  // A Namespace that the gateway may not read matches nothing, or a `NotIn` selector would let every namespace in.
  const labels = view.get("Namespace", "", namespace)?.metadata.labels;
  return labels !== undefined && selects(selector, labels);
}

/** Where one of a route's hostnames meets its listener's. */
export interface HostIntersection {
  /** What both accept. Where two patterns overlap, this is the narrower one. */
  host: string;
  /** The route's own hostname. */
  asked: string;
}

export function intersectHosts(listenerHost: string, routeHosts: string[]): HostIntersection[] {
  return (routeHosts.length === 0 ? [""] : routeHosts).flatMap((asked) => {
    if (covers(listenerHost, asked)) return [{ host: asked, asked }];
    return covers(asked, listenerHost) ? [{ host: listenerHost, asked }] : [];
  });
}

export function isNamedBy({ name, port }: Listener, parent: ParentReference): boolean {
  return (parent.sectionName ?? name) === name && (parent.port ?? port) === port;
}

export function allowsRoutesFrom(
  { allowedRoutes, owner }: Listener & { owner: ObjectRef },
  namespace: string,
  view: View,
): boolean {
  return allowsNamespace(allowedRoutes?.namespaces, owner.namespace, namespace, view);
}
