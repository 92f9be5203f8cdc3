import type { Condition, Problem } from "../../../model/condition.ts";
import { namespacedName, refOf } from "../../../model/object.ts";
import type { Index, Plan, View } from "../../../model/plan.ts";
import { ignoredGuards } from "../../policy/ignored-guards.ts";
import { joined, statusWrites, warnings } from "../../status.ts";
import { listenersOf } from "../listener/effective.ts";
import { allowsListenerSet, gatewayKeys, gatewayOf } from "../listener/listener-sets.ts";
import { acceptedCondition, planListeners, resetStatus } from "../listener/plan.ts";
import type { Gateway, ListenerSet, ListenerStatus } from "../objects.ts";
import { allowsListenerSets, type ServedGateway, servedGateway } from "../served-gateway.ts";
import { isTrue, stamped, unreadAnnotations, verdict } from "../status.ts";
import { pendingPorts } from "./ports.ts";

const PROGRAMMED: Index<Gateway> = {
  kind: "Gateway",
  keys: (gateway) => (isTrue(gateway.status?.conditions, "Programmed") ? [namespacedName(gateway)] : []),
  specOnly: true,
};

const ACCEPTED: Index<ListenerSet> = {
  kind: "ListenerSet",
  keys: (set) => (isTrue(set.status?.conditions, "Accepted") ? gatewayKeys(set) : []),
  specOnly: true,
};

/** Plans a ListenerSet's certificates and status. Its ports are in its Gateway's plan. */
export function planListenerSet(set: ListenerSet, view: View): Plan {
  const parent = gatewayOf(set);
  const served = parent && servedGateway(parent.namespace, parent.name, view);
  if (served === undefined) return { writes: resetStatus("ListenerSet", set, view) };
  const publish = (conditions: Condition[], listeners?: ListenerStatus[]): Plan["writes"] =>
    statusWrites("ListenerSet", set, {
      conditions: stamped(conditions, set.status?.conditions, set, view.nowMs),
      listeners,
    });
  const refusal = refusalOf(set, served, view);
  if (refusal)
    return { writes: publish([verdict("Accepted", refusal), verdict("Programmed", refusal)]), unserved: [refusal] };

  const listed = set.spec?.listeners ?? [];
  const pending = served.ownService ? pendingPorts(served.gateway, listed, view) : undefined;
  const own = listenersOf(refOf("ListenerSet", set), listed, served, view);
  const listeners = planListeners(set, own, served, view, pending);
  const guards = ignoredGuards("ListenerSet", set);
  const conditions = [
    acceptedCondition(listeners, joined(guards)?.message),
    verdict(
      "Programmed",
      listeners.serves ? (unprogrammedParent(served.gateway, view) ?? listeners.unreachable) : listeners.invalid,
    ),
  ];
  return {
    certificates: listeners.certificates,
    writes: publish(conditions, listeners.statuses),
    notices: warnings("ListenerSet", set, [...guards, ...unreadAnnotations(set), ...listeners.problems]),
    unserved: listeners.unserved,
    listeners: listeners.reports,
    againAtMs: listeners.againAtMs,
  };
}

/** Only those whose status says Accepted count, as the API requires. Absent if the Gateway allows none. */
export function attachedListenerSets(gateway: Gateway, view: View): number | undefined {
  if (!allowsListenerSets(gateway)) return undefined;
  const { length } = view
    .find(ACCEPTED, namespacedName(gateway))
    .filter((set) => allowsListenerSet(gateway, set, view));
  // An older CRD has `allowedListeners` but drops this field, so a 0 would be written again and again.
  return length === 0 && gateway.status?.attachedListenerSets === undefined ? undefined : length;
}

function refusalOf(set: ListenerSet, { gateway, problem }: ServedGateway, view: View): Problem | undefined {
  if (!allowsListenerSet(gateway, set, view)) {
    const message = `The allowedListeners of Gateway ${namespacedName(gateway)} do not include namespace ${set.metadata.namespace}.`;
    return { reason: "NotAllowed", message };
  }
  return problem && { reason: "ParentNotAccepted", message: `Gateway ${namespacedName(gateway)} is not accepted.` };
}

function unprogrammedParent(gateway: Gateway, view: View): Problem | undefined {
  if (view.find(PROGRAMMED, namespacedName(gateway)).length > 0) return undefined;
  return { reason: "ParentNotProgrammed", message: `Gateway ${namespacedName(gateway)} is not programmed.` };
}
