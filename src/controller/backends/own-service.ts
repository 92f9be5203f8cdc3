import type { View } from "../../model/plan.ts";
import type { Address, CoreService } from "./objects.ts";

/** The gateway's public Service. Absent when the gateway runs outside the cluster. */
export function ownService(view: View): CoreService | undefined {
  const { coreServices } = view.settings.capabilities;
  return coreServices && view.get<CoreService>("Service", coreServices.gatewayNamespace, "rouse");
}

/**
 * Where clients reach the gateway. A pending load balancer gives no address, so that DNS never points at a cluster IP.
 */
export function ownAddresses(view: View): Address[] {
  const { spec, status } = ownService(view) ?? {};
  const assigned = (status?.loadBalancer?.ingress ?? []).flatMap(({ ip, hostname }): Address[] =>
    ip ? [{ ip }] : hostname ? [{ hostname }] : [],
  );
  if (assigned.length > 0) return assigned;
  if (spec?.externalIPs?.length) return spec.externalIPs.map((ip) => ({ ip }));
  return spec?.clusterIP && spec.clusterIP !== "None" && spec.type !== "LoadBalancer" ? [{ ip: spec.clusterIP }] : [];
}
