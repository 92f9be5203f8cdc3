import type { Switch, ValuePath, Values } from "./values.ts";

export interface Conflict {
  value: ValuePath;
  needs: Switch;
  /** Follows the value's name. */
  message: string;
}

export const BALANCER: Switch = { value: "service.type", is: "LoadBalancer" };
const NEEDS_BALANCER = { needs: BALANCER, message: "needs service.type LoadBalancer" };
const NEEDS_NODE_PORTS = {
  needs: { anyOf: [BALANCER, { value: "service.type", is: "NodePort" }] } satisfies Switch,
  message: "needs service.type LoadBalancer or NodePort",
};

const RULES: Conflict[] = [
  { value: "ingressNginxStatus", needs: "ingressNginx", message: "needs --ingress-nginx, or the value ingressNginx" },
  { value: "proxyProtocol", needs: "trustedProxies", message: "needs trustedProxies, the load balancer's addresses" },
  { value: "service.loadBalancerClass", ...NEEDS_BALANCER },
  { value: "service.loadBalancerSourceRanges", ...NEEDS_BALANCER },
  { value: "service.externalTrafficPolicy", ...NEEDS_NODE_PORTS },
  { value: "service.nodePorts.http", ...NEEDS_NODE_PORTS },
  { value: "service.nodePorts.https", ...NEEDS_NODE_PORTS },
];

/** The values that are set without another that they need. In the schema, such a rule would get an obscure message from Helm. */
export function conflicts<T>(values: Values, report: (conflict: Conflict) => T): T[] {
  return RULES.flatMap((rule) => values.when(rule.value, values.unless(rule.needs, [report(rule)])));
}
