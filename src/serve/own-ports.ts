import { networkInterfaces } from "node:os";
import type { CoreService } from "../controller/core/objects.ts";
import { OWN_SERVICES, owningGatewayUid } from "../controller/core/own-service.ts";
import { isAddressRange } from "../model/addresses/address-ranges.ts";
import type { OwnPorts } from "../model/addresses/address-rule.ts";
import type { Index } from "../model/plan.ts";
import type { GatewayPod } from "../model/routing/opened-port.ts";
import { PEER_PORT } from "../platform/kubernetes/names.ts";
import type { Gateway } from "./gateway.ts";

const OWN_BY_NAMESPACE: Index<CoreService> = {
  kind: "Service",
  keys: ({ metadata }) => (OWN_SERVICES.includes(metadata.name) ? [metadata.namespace ?? ""] : []),
};

const OF_GATEWAYS: Index<CoreService> = {
  kind: "Service",
  keys: (service) => (owningGatewayUid(service) === undefined ? [] : [""]),
};

/** Where a gateway in a cluster is reached just now. All of its replicas listen on the same ports. */
export function ownPorts(
  gateway: Gateway,
  namespace: string,
  pods: GatewayPod[],
  adminPort: number | undefined,
): OwnPorts {
  const local = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses.map(({ address }) => address));
  return {
    hosts: [...local, ...pods.flatMap(({ addresses }) => addresses)],
    listensOn: (port) => port === adminPort || port === PEER_PORT || gateway.proxy.listensOn(port),
    serviceHosts: clusterIPs(gateway.controller.find(OWN_BY_NAMESPACE, namespace)),
    gatewayServiceHosts: clusterIPs(gateway.controller.find(OF_GATEWAYS, "")),
  };
}

function clusterIPs(services: CoreService[]): string[] {
  return services.flatMap(({ spec }) => spec?.clusterIPs ?? []).filter(isAddressRange);
}
