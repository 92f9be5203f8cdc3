// In a cluster, whoever may write a route could otherwise use the gateway to call what only the gateway's own pod can
// reach: its admin API, its node's agents, or the cloud's metadata service. Every address that a route names for the
// gateway to call is checked by this rule, after its name has been resolved.

import type { Address } from "./address.ts";
import { AddressRanges } from "./address-ranges.ts";

/** Where the gateway itself is reached. */
export interface OwnPorts {
  /** The IP addresses of its replicas. Other programs may listen there too, as on a node's network. */
  hosts: readonly string[];
  listensOn(port: number): boolean;
  /** The cluster IPs of its Services, at which every port is its own. */
  serviceHosts: readonly string[];
  /** The cluster IPs of Gateways' Services, which lead to the gateway too, but each to routes of its own. */
  gatewayServiceHosts: readonly string[];
}

export interface AddressProblem {
  message: string;
  /** The address is one of the gateway's own, so the routes of Service `rouse` may stand in for it. */
  isGateway: boolean;
}

/** Says why a route may not call a server that has these addresses. */
export type AddressRule = (addresses: readonly Address[]) => AddressProblem | undefined;

/** A connection to an unspecified address goes to this machine too. */
const LOOPBACK = new AddressRanges(["127.0.0.0/8", "0.0.0.0/8", "::/127"]);
/** The last range is where AWS has on IPv6 what is link-local on IPv4. */
const LINK_LOCAL = new AddressRanges(["169.254.0.0/16", "fe80::/10", "fd00:ec2::/64"]);

/** What an IP address is, such as "a loopback address", if a route may not name it with any port. */
export function forbiddenAs(host: string): string | undefined {
  if (LOOPBACK.has(host)) return "a loopback address";
  return LINK_LOCAL.has(host) ? "a link-local address" : undefined;
}

/** One forbidden address is enough to refuse a server, whatever others it has. */
export function addressProblem(addresses: readonly Address[], own: OwnPorts): AddressProblem | undefined {
  const hosts = new AddressRanges(own.hosts);
  const serviceHosts = new AddressRanges(own.serviceHosts);
  const gatewayServiceHosts = new AddressRanges(own.gatewayServiceHosts);
  for (const { host, port } of addresses) {
    const what = forbiddenAs(host);
    if (what !== undefined) return { message: `${host} is ${what}`, isGateway: false };
    if (gatewayServiceHosts.has(host)) return { message: `${host} is a Gateway's Service`, isGateway: false };
    if (serviceHosts.has(host) || (hosts.has(host) && own.listensOn(port))) {
      return { message: `port ${port} of ${host} is the gateway's own`, isGateway: true };
    }
  }
  return undefined;
}
