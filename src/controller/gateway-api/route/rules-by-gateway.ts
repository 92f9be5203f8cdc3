// Each Gateway has its own client certificate, so a route's rules may lead to other ports through each of its parents.
import { namespacedName, type ObjectRef } from "../../../model/object.ts";
import type { View } from "../../../model/plan.ts";
import { Backends } from "../../backends/backends.ts";
import { gatewayClient } from "../client-certificate.ts";
import type { Gateway, Rule } from "../objects.ts";
import type { Attachment } from "./attachment.ts";
import { type CompiledRule, compileRules } from "./rules.ts";

/** A route's rules as they are served through some of its parents. */
export interface GatewayRules {
  parents: Attachment[];
  rules: CompiledRule[];
  backends: Backends;
}

/** Parents share one entry if the rules compile to the same through each. They do unless `tls.backend` differs. */
export function rulesByGateway(
  asked: Rule[],
  source: ObjectRef,
  parents: Attachment[],
  view: View,
): Map<Attachment, GatewayRules> {
  const compile = compileRules(asked, source, view);
  const byGateway = new Map<string, GatewayRules>();
  const byParent = new Map<Attachment, GatewayRules>();
  for (const parent of parents) {
    const { gateway } = parent.served;
    const group = byGateway.get(namespacedName(gateway)) ?? groupFor(gateway);
    group.parents.push(parent);
    byGateway.set(namespacedName(gateway), group);
    byParent.set(parent, group);
  }
  return byParent;

  function groupFor(gateway: Gateway): GatewayRules {
    const backends = new Backends(view, { gateway: gatewayClient(gateway, view) });
    const rules = compile(backends);
    const alike = byGateway
      .values()
      .find((it) => Bun.deepEquals([it.rules, it.backends.unresolved], [rules, backends.unresolved]));
    return alike ?? { parents: [], rules, backends };
  }
}
