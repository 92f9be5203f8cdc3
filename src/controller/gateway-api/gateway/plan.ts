import { ANNOTATIONS } from "../../../manifest/names.ts";
import type { Condition } from "../../../model/condition.ts";
import type { Plan, View } from "../../../model/plan.ts";
import { ignoredGuards } from "../../policy/ignored-guards.ts";
import { joined, statusWrites, warnings } from "../../status.ts";
import { gatewayClient } from "../client-certificate.ts";
import { insecureModeConditions } from "../listener/client-validation.ts";
import { effectiveListeners, withScopes } from "../listener/effective.ts";
import { portListeners } from "../listener/entrances.ts";
import { listenerSetsOf } from "../listener/listener-sets.ts";
import { acceptedCondition, planListeners, resetStatus } from "../listener/plan.ts";
import { attachedListenerSets } from "../listener-set/plan.ts";
import { withinPortLimit } from "../listener-set/ports.ts";
import { type Gateway, type ListenerStatus, servedProtocol } from "../objects.ts";
import { isolationProblems, servedGateway } from "../served-gateway.ts";
import { planGatewayService, releaseService } from "../service/plan.ts";
import { sharedPort } from "../service/shared-ports.ts";
import { stamped, unreadAnnotations, verdict } from "../status.ts";

/** Plans a Gateway's Service, ports, certificates and status. Its routes and ListenerSets have plans of their own. */
export function planGateway(gateway: Gateway, view: View): Plan {
  const { namespace = "", name } = gateway.metadata;
  const served = servedGateway(namespace, name, view);
  if (served === undefined) {
    const writes = [...resetStatus("Gateway", gateway, view), ...releaseService(gateway, view)];
    return writes.length > 0 ? { writes } : {};
  }
  const all = effectiveListeners(served, listenerSetsOf(gateway, view), view);
  const accepted = all.filter(({ refusal }) => !refusal);
  const onePerPort = [...new Map(accepted.map((listener) => [listener.port, listener])).values()];
  const wanted = withinPortLimit(gateway, onePerPort, view).map((listener) => ({
    port: listener.port,
    protocol: servedProtocol(listener) ?? "http",
  }));
  const service = planGatewayService(gateway, wanted, view);
  const own = all.filter(({ owner }) => owner.kind === "Gateway");
  const listeners = planListeners(gateway, withScopes(own, all), served, view, service.pending);
  const sets = attachedListenerSets(gateway, view);
  const guards = ignoredGuards("Gateway", gateway);

  const refusal = served.problem ?? service.unaccepted;
  const serves = !refusal && (listeners.serves || Boolean(sets));
  const invalid = { reason: "Invalid", message: (refusal ?? listeners.invalid)?.message ?? "" };
  const hasAddress = service.addresses.length > 0;
  const conditions = [
    refusal
      ? verdict("Accepted", refusal)
      : acceptedCondition({ invalid: listeners.invalid, serves }, joined(guards)?.message),
    verdict(
      "Programmed",
      serves ? service.unprogrammed : invalid,
      hasAddress ? "" : "Service rouse has no address yet.",
    ),
    resolvedRefs(gateway, listeners.statuses, view),
    ...insecureModeConditions(gateway),
  ];
  const status = {
    addresses: hasAddress ? service.addresses : undefined,
    conditions: stamped(conditions, gateway.status?.conditions, gateway, view.nowMs),
    listeners: listeners.statuses,
    attachedListenerSets: sets,
  };
  const problems = [
    ...guards,
    ...service.warnings,
    ...unreadAnnotations(gateway, [ANNOTATIONS.listenerIsolation, ANNOTATIONS.serviceType]),
    ...isolationProblems(gateway),
    ...listeners.problems,
  ];
  return {
    certificates: listeners.certificates,
    ports: served.ownService
      ? service.ports.map((port) => ({ ...port, ...portListeners(gateway, accepted, port.port) }))
      : onePerPort.flatMap((listener) => sharedPort(listener, view) ?? []),
    writes: [...statusWrites("Gateway", gateway, status), ...service.writes],
    // The slices must follow the replicas even while the status or the Service cannot be written.
    independentWrites: true,
    repairs: service.repairs,
    notices: warnings("Gateway", gateway, problems),
    unserved: refusal ? [refusal] : listeners.unserved,
    listeners: listeners.reports,
    againAtMs: listeners.againAtMs,
  };
}

/** The Gateway's own `ResolvedRefs`, which also sums up those of its listeners. */
function resolvedRefs(gateway: Gateway, listeners: readonly ListenerStatus[], view: View): Condition {
  const { certificate } = gatewayClient(gateway, view);
  if (certificate && "reason" in certificate) return verdict("ResolvedRefs", certificate);
  const names = listeners
    .filter(({ conditions }) => conditions.some(({ type, status }) => type === "ResolvedRefs" && status === "False"))
    .map(({ name }) => name);
  const message = `These listeners have references that are not valid: ${names.join(", ")}.`;
  return verdict("ResolvedRefs", names.length > 0 ? { reason: "ListenersNotResolved", message } : undefined);
}
