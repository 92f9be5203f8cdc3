// Which of Rouse's Gateways send requests to a Service.
import { readFrontFor } from "../../../manifest/front.ts";
import { namespacedName, refOf } from "../../../model/object.ts";
import type { Index, View } from "../../../model/plan.ts";
import { memoized } from "../../../model/util/memoized.ts";
import type { CoreService } from "../../core/objects.ts";
import { grantProblem, type Reference } from "../../routing/references.ts";
import { servedParent } from "../listener/listener-sets.ts";
import {
  type Filter,
  type GatewayRoute,
  parentOf,
  type RequestMirror,
  ROUTE_KINDS,
  type RouteKind,
} from "../objects.ts";
import { isOurs } from "../status.ts";

interface ServiceUser {
  /** `NAMESPACE/NAME`. */
  gateway: string;
  port: number | undefined;
}

/** A cache, because a policy goes through all the routes to its Service again whenever one of them changes. */
const servicesOf = memoized(({ metadata, spec }: GatewayRoute): (Reference & { key: string; port?: number })[] =>
  (spec?.rules ?? [])
    .flatMap((rule) => [...(rule.backendRefs ?? []), ...[rule, ...(rule.backendRefs ?? [])].flatMap(mirroredTo)])
    .filter(({ group, kind }) => group === "" && kind === "Service")
    .map((reference) => ({ ...reference, key: `${reference.namespace ?? metadata.namespace}/${reference.name}` })),
);

function mirroredTo({ filters = [] }: { filters?: Filter[] }): RequestMirror["backendRef"][] {
  return filters.flatMap(({ requestMirror }) => requestMirror?.backendRef ?? []);
}

function byService(kind: RouteKind): Index<GatewayRoute> {
  return { kind, keys: (route) => servicesOf(route).map(({ key }) => key) };
}

const BY_SERVICE = { HTTPRoute: byService("HTTPRoute"), GRPCRoute: byService("GRPCRoute") };

const FRONTS_BY_TARGET: Index<CoreService> = {
  kind: "Service",
  keys(service) {
    const target = readFrontFor(service);
    return target === undefined ? [] : [`${service.metadata.namespace}/${target}`];
  },
};

/** A route that names one of the Service's fronts counts too, because its requests go straight to the Service. */
export function serviceUsers(view: View, namespace: string, name: string): ServiceUser[] {
  const fronts = view.find(FRONTS_BY_TARGET, `${namespace}/${name}`).map(({ metadata }) => metadata.name);
  return [name, ...fronts].flatMap((each) =>
    ROUTE_KINDS.flatMap((kind) => usersBy(kind, `${namespace}/${each}`, view)),
  );
}

function usersBy(kind: RouteKind, service: string, view: View): ServiceUser[] {
  return view.find(BY_SERVICE[kind], service).flatMap((route) => {
    const references = servicesOf(route).filter(
      (reference) => reference.key === service && !grantProblem(view, refOf(kind, route), reference),
    );
    return gatewaysOf(route, view).flatMap((gateway) => references.map(({ port }) => ({ gateway, port })));
  });
}

/** A route whose `Accepted` is still Unknown is served already. */
function gatewaysOf(route: GatewayRoute, view: View): string[] {
  return (route.status?.parents ?? [])
    .filter(
      (it) => isOurs(it, view) && it.conditions.some(({ type, status }) => type === "Accepted" && status !== "False"),
    )
    .flatMap(({ parentRef }) => parentOf(route, parentRef) ?? [])
    .flatMap((parent) => servedParent(parent, view) ?? [])
    .map(({ served }) => namespacedName(served.gateway));
}
