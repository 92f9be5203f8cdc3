// The status of a BackendTLSPolicy. The plans of the routes to its Service are what carry the policy out.
import { ownClass } from "../../../manifest/own-class.ts";
import type { Problem } from "../../../model/condition.ts";
import type { Plan, View } from "../../../model/plan.ts";
import { policyTitle } from "../../backends/gateway-api-tls.ts";
import {
  type AncestorStatus,
  type BackendTlsPolicy,
  MAX_ANCESTORS,
  type PolicyTarget,
  readTlsPolicy,
  serviceTargets,
  winningPolicy,
} from "../../backends/tls-policies.ts";
import { type CoreService, isTcp } from "../../core/objects.ts";
import { aliasTargets } from "../../knative-objects/targets.ts";
import { GROUP } from "../../routing/references.ts";
import { joined, statusWrites } from "../../status.ts";
import { isOurs, stamped, verdict } from "../status.ts";
import { serviceUsers } from "./service-users.ts";

/** A Gateway that reaches one of the policy's targets, and why the policy does not apply to that target. */
interface Use {
  gateway: string;
  problem?: Problem;
}

export function planBackendTlsPolicy(policy: BackendTlsPolicy, view: View): Plan {
  const uses = serviceTargets(policy).flatMap((target) => usesOf(target, policy, view));
  const before = policy.status?.ancestors ?? [];
  // A policy that none of our Gateways uses may be another controller's, so its certificates are not even read.
  if (uses.length === 0 && !before.some((entry) => isOurs(entry, view))) return {};

  const byGateway = Map.groupBy(uses, ({ gateway }) => gateway);
  // Entries keep their places, so that a Gateway which is listed is never pushed out by a new one.
  const kept = before.flatMap((entry) => {
    if (!isOurs(entry, view)) return entry;
    const gateway = `${entry.ancestorRef.namespace}/${entry.ancestorRef.name}`;
    const own = byGateway.get(gateway);
    byGateway.delete(gateway);
    return own ? ancestorStatus(gateway, own, entry, policy, view) : [];
  });
  const added = [...byGateway]
    .slice(0, Math.max(0, MAX_ANCESTORS - kept.length))
    .map(([gateway, own]) => ancestorStatus(gateway, own, undefined, policy, view));
  return { writes: statusWrites("BackendTLSPolicy", policy, { ancestors: [...kept, ...added] }) };
}

function usesOf({ name, sectionName }: PolicyTarget, policy: BackendTlsPolicy, view: View): Use[] {
  const { namespace = "" } = policy.metadata;
  const users = serviceUsers(view, namespace, name);
  if (users.length === 0) return [];
  const title = `Service ${namespace}/${name}`;
  const failing = (reason: string, message: string): Use[] =>
    users.map(({ gateway }) => ({ gateway, problem: { reason, message } }));

  const service = view.get<CoreService>("Service", namespace, name);
  if (service === undefined) return failing("TargetNotFound", `${title} does not exist.`);
  const section = sectionName
    ? service.spec?.ports?.find((port) => isTcp(port) && port.name === sectionName)
    : undefined;
  if (sectionName && !section) return failing("TargetNotFound", `${title} has no TCP port named ${sectionName}.`);
  if (aliasTargets(view, service)) return failing("Invalid", `${title} is a Knative Service's, which takes no TLS.`);

  const winner = winningPolicy(view, namespace, name, sectionName) ?? policy;
  const message = `${policyTitle(winner)} has the same target in ${title}, and takes precedence.`;
  const problem = winner.metadata.name === policy.metadata.name ? undefined : { reason: "Conflicted", message };
  return users.filter(({ port }) => !section || port === section.port).map(({ gateway }) => ({ gateway, problem }));
}

function ancestorStatus(
  gateway: string,
  uses: Use[],
  before: AncestorStatus | undefined,
  policy: BackendTlsPolicy,
  view: View,
): AncestorStatus {
  const { tls, unresolved, ignored } = readTlsPolicy(policy, view);
  const problems = [...uses.flatMap(({ problem }) => problem ?? []), ...("reason" in tls ? [tls] : [])];
  const ours = [verdict("Accepted", joined(problems), joined(ignored)?.message), verdict("ResolvedRefs", unresolved)];
  const others = before?.conditions.filter(({ type }) => !ours.some((own) => own.type === type)) ?? [];
  const [namespace, name = ""] = gateway.split("/");
  return {
    ancestorRef: { group: GROUP, kind: "Gateway", namespace, name },
    controllerName: ownClass(view).controller,
    conditions: [...stamped(ours, before?.conditions, policy, view.nowMs), ...others],
  };
}
