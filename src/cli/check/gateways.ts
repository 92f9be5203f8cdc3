// Whether Rouse would serve an HTTPRoute or a GRPCRoute at all, when the input may lack its Gateway, and what it would
// say about a Gateway or a ListenerSet.

import { gatewayOf, servedParent } from "../../controller/gateway-api/listener/listener-sets.ts";
import {
  type Gateway,
  type GatewayClass,
  type GatewayRoute,
  type Listener,
  type ListenerSet,
  type ParentKind,
  parentOf,
} from "../../controller/gateway-api/objects.ts";
import { GROUP, type ParentReference } from "../../controller/routing/references.ts";
import { ownClass } from "../../manifest/own-class.ts";
import type { Condition, Problem } from "../../model/condition.ts";
import { type ApiObject, KINDS, keyOf, type ObjectRef, parseKey } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { DryRun, Outcome } from "./dry-run.ts";
import { type Coverage, planFindings, titleOf } from "./plan-findings.ts";
import { type Finding, notChecked } from "./verdict.ts";

/** No object's name can begin like this. */
const ASSUMED = "(assumed)";
const ASSUMED_KINDS = ["ListenerSet", "Gateway", "GatewayClass"];
const FROM_ALL = { namespaces: { from: "All" } };

/**
 * Adds stand-ins for the ListenerSets, Gateways and GatewayClasses that the input lacks. They are Rouse's, and take any
 * route.
 */
export function assumeGateways(routes: readonly GatewayRoute[], run: DryRun): void {
  const view = run.view();
  const uses = routes.flatMap((route) =>
    (route.spec?.parentRefs ?? []).flatMap((ref) => {
      const parent = parentOf(route, ref);
      return parent ? { parent, ref } : [];
    }),
  );
  // A Gateway's stand-in must have the listeners that routes name, so Gateways come before the ListenerSets' parents.
  const byParent = [...Map.groupBy(uses, ({ parent }) => keyOf(parent))].sort(([a], [b]) => (a < b ? -1 : 1));
  for (const [key, users] of byParent) {
    const { kind, namespace, name } = parseKey(key);
    const listeners = listenersFor(users.map(({ ref }) => ref));
    if (kind === "Gateway") {
      assumeGateway({ namespace, name }, listeners, run);
      continue;
    }
    const parentRef = { group: GROUP, kind: "Gateway", name: `${ASSUMED}${name}` };
    const given = view.get<ListenerSet>(kind, namespace, name);
    const set = given ?? { ...KINDS.ListenerSet, metadata: { namespace, name }, spec: { parentRef, listeners } };
    if (!given) run.assume(kind, set);
    assumeOwners("ListenerSet", set, run);
  }
}

/** Adds stand-ins for the Gateway and the GatewayClass that a Gateway or ListenerSet needs and the input lacks. */
export function assumeOwners(kind: ParentKind, object: ApiObject, run: DryRun): void {
  const { namespace = "", name } = object.metadata;
  const gateway = kind === "Gateway" ? { namespace, name } : gatewayOf(object as ListenerSet);
  if (gateway) assumeGateway(gateway, [], run);
}

function assumeGateway(metadata: { namespace: string; name: string }, listeners: Listener[], run: DryRun): void {
  const view = run.view();
  const given = view.get<Gateway>("Gateway", metadata.namespace, metadata.name);
  const gatewayClassName = given?.spec?.gatewayClassName ?? ASSUMED;
  if (!view.get("GatewayClass", "", gatewayClassName)) {
    const spec = { controllerName: ownClass(view).controller };
    const assumed: GatewayClass = { ...KINDS.GatewayClass, metadata: { name: gatewayClassName }, spec };
    run.assume("GatewayClass", assumed);
  }
  if (given) return;
  const spec = { gatewayClassName, listeners, allowedListeners: FROM_ALL };
  run.assume("Gateway", { ...KINDS.Gateway, metadata, spec });
}

function listenersFor(refs: ParentReference[]): Listener[] {
  const listeners = new Map(
    refs.map(({ sectionName = "", port = 80 }): [string, Listener] => [
      `${sectionName} ${port}`,
      { name: sectionName, port, protocol: port === 443 ? "HTTPS" : "HTTP", allowedRoutes: FROM_ALL },
    ]),
  );
  return [...listeners.values()];
}

export function parentFindings(route: GatewayRoute, view: View, missing: readonly ObjectRef[]): Finding[] {
  const ours = (route.spec?.parentRefs ?? []).some((ref) => {
    const parent = parentOf(route, ref);
    return parent && servedParent(parent, view);
  });
  if (!ours) {
    const message = `None of its parents is a Gateway whose class has the controller ${ownClass(view).controller}. To move it, add one.`;
    return [{ effect: "not served", reason: "NotServed", message }];
  }
  return assumptions(missing);
}

/** Whether a Gateway or ListenerSet is Rouse's. */
export function ownerFindings(owner: ObjectRef<ParentKind>, view: View, missing: readonly ObjectRef[]): Finding[] {
  if (servedParent(owner, view)) return assumptions(missing);
  const message = `The class of the Gateway does not have the controller ${ownClass(view).controller}.`;
  return [{ effect: "not served", reason: "NotServed", message }];
}

function assumptions(missing: readonly ObjectRef[]): Finding[] {
  return missing
    .filter(({ kind, name }) => ASSUMED_KINDS.includes(kind) && !name.startsWith(ASSUMED))
    .map((ref) => notChecked(`${titleOf(ref)} is not in the input, and is taken to be Rouse's.`));
}

/** These never refuse the object, because each route that loses its listener is refused itself. */
export function listenerFindings(outcome: Outcome, coverage: Coverage): Finding[] {
  const statuses = (outcome.plan.writes ?? []).flatMap((write) =>
    write.op === "status" ? [write.status as ListenerSet["status"]] : [],
  );
  const problems = statuses.flatMap((status) => [
    // Each listener gives its own reason, which ListenersNotValid and ListenersNotResolved only sum up.
    ...problemsIn(status?.conditions, "").filter(({ reason }) => !reason.startsWith("ListenersNot")),
    ...(status?.listeners ?? []).flatMap(({ name, conditions }) => problemsIn(conditions, `Listener ${name}: `)),
  ]);
  const findings = planFindings({ ...outcome, plan: { notices: outcome.plan.notices, refusals: problems } }, coverage);
  return findings.map((it) => (it.effect === "will be refused" ? { ...it, effect: "differs" } : it));
}

/** `Programmed` is left out, since it waits for a Service and ports that only a running gateway has. */
function problemsIn(conditions: Condition[] = [], prefix: string): Problem[] {
  return conditions
    .filter(({ type, status }) => status === "False" && (type === "Accepted" || type === "ResolvedRefs"))
    .map(({ reason = "", message }) => ({ reason, message: `${prefix}${message}` }));
}
