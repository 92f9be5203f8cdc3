// The Services that lead to the gateway itself.

import { OWN_SERVICE_NAMES } from "../../model/defaults.ts";
import { KINDS } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { CoreService, LoadBalancerAddress } from "./objects.ts";

export const OWN_SERVICES = Object.values(OWN_SERVICE_NAMES);

/** Service `rouse`. Absent when the gateway runs outside the cluster. */
export function publicService(view: View): CoreService | undefined {
  const { coreServices } = view.settings.capabilities;
  return coreServices && view.get<CoreService>("Service", coreServices.gatewayNamespace, OWN_SERVICE_NAMES.public);
}

/** Where clients reach the gateway. */
export function ownAddresses(view: View): LoadBalancerAddress[] {
  return addressesOf(publicService(view));
}

/** A pending load balancer gives no address, so that DNS never points at a cluster IP. */
export function addressesOf(service: CoreService | undefined): LoadBalancerAddress[] {
  const { spec, status } = service ?? {};
  const assigned = (status?.loadBalancer?.ingress ?? []).flatMap(({ ip, hostname }): LoadBalancerAddress[] =>
    ip ? [{ ip }] : hostname ? [{ hostname }] : [],
  );
  if (assigned.length > 0) return assigned;
  if (spec?.externalIPs?.length) return spec.externalIPs.map((ip) => ({ ip }));
  return spec?.clusterIP && spec.clusterIP !== "None" && spec.type !== "LoadBalancer" ? [{ ip: spec.clusterIP }] : [];
}

/** On a Gateway's Service, it lists what Rouse has taken from the Gateway, so that Rouse removes nothing else. */
export const APPLIED_ANNOTATION = "gateway.rouse.dev/applied";

/** The UID of the Gateway for which Rouse made this Service. Other controllers' Services have such an owner too. */
export function owningGatewayUid({ metadata }: CoreService): string | undefined {
  if (metadata.annotations?.[APPLIED_ANNOTATION] === undefined) return undefined;
  return metadata.ownerReferences?.find(({ kind, controller }) => controller && kind === KINDS.Gateway.kind)?.uid;
}
