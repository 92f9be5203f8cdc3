import { keyOf, type ObjectKey } from "../../../model/object.ts";
import type { Index, View } from "../../../model/plan.ts";
import { memoized } from "../../../model/util/memoized.ts";
import { type GatewayRoute, type ParentStatus, parentOf, type RouteKind } from "../objects.ts";
import { isOurs, isTrue } from "../status.ts";
import { allowsRoutesFrom, intersectHosts, isNamedBy, supportedKinds } from "./allowed.ts";
import type { EffectiveListener } from "./effective.ts";

/** A cache, because a Gateway counts all its routes again whenever one of them changes. */
const acceptancesOf = memoized((route: GatewayRoute): (ParentStatus & { key: ObjectKey })[] =>
  (route.status?.parents ?? [])
    .filter((it) => isTrue(it.conditions, "Accepted"))
    .flatMap((status) => {
      const parent = parentOf(route, status.parentRef);
      return parent ? { ...status, key: keyOf(parent) } : [];
    }),
);

function byAcceptingParent(kind: RouteKind): Index<GatewayRoute> {
  return { kind, keys: (route) => acceptancesOf(route).map(({ key }) => key) };
}

const ACCEPTED = { HTTPRoute: byAcceptingParent("HTTPRoute"), GRPCRoute: byAcceptingParent("GRPCRoute") };

/** Only routes whose status says Accepted count, as the API requires. */
export function attachedRoutes(listener: EffectiveListener, view: View): number {
  const key = keyOf(listener.owner);
  return supportedKinds(listener)
    .flatMap((kind) => view.find(ACCEPTED[kind], key))
    .filter(
      (route) =>
        acceptancesOf(route).some((it) => it.key === key && isOurs(it, view) && isNamedBy(listener, it.parentRef)) &&
        (!listener.hostname || intersectHosts(listener.hostname, route.spec?.hostnames ?? []).length > 0) &&
        allowsRoutesFrom(listener, route.metadata.namespace ?? "", view),
    ).length;
}
