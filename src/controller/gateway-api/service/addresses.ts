// The addresses that a Gateway asks for, and which Service they tie it to.
import { SocketAddress } from "node:net";
import type { Problem } from "../../../model/condition.ts";
import type { View } from "../../../model/plan.ts";
import type { CoreService } from "../../core/objects.ts";
import { addressesOf, publicService } from "../../core/own-service.ts";
import type { Gateway, GatewayAddress } from "../objects.ts";
import { serviceOf } from "./ownership.ts";

const ADDRESS_TYPES = ["IPAddress", "Hostname"];

/** Whether the Gateway is served through a Service of its own, rather than through Service `rouse`. */
export function hasOwnService(gateway: Gateway, view: View): boolean {
  if (!view.settings.servicePerGateway) return false;
  const requested = requestedAddresses(gateway);
  if (requested.length === 0) return true;
  const shared = publicService(view);
  const addresses = statusAddresses(shared);
  // Service `rouse` may yet get the requested address, so until it has one, no new Service asks for that address.
  if (shared && addresses.length === 0) return serviceOf(gateway, view) !== undefined;
  return !requested.some((address) => isAmong(address, addresses));
}

/** An entry without a value takes whatever address the Service gets. */
export function requestedAddresses({ spec }: Gateway): GatewayAddress[] {
  return (spec?.addresses ?? []).filter(({ type, value }) => value && ADDRESS_TYPES.includes(type));
}

export function statusAddresses(service: CoreService | undefined): GatewayAddress[] {
  return addressesOf(service).map(({ ip, hostname }) => ({
    type: ip ? "IPAddress" : "Hostname",
    value: ip ?? hostname,
  }));
}

export function unsupportedAddress({ spec }: Gateway): Problem | undefined {
  const other = spec?.addresses?.find(({ type }) => !ADDRESS_TYPES.includes(type));
  const supported = ADDRESS_TYPES.join(" and ");
  return other && { reason: "UnsupportedAddress", message: `Rouse takes ${supported} addresses, not ${other.type}.` };
}

/** Names the requested addresses that the Service lacks. */
export function unusableAddresses(
  gateway: Gateway,
  serviceName: string,
  addresses: GatewayAddress[],
  advice: string,
): Problem | undefined {
  const lacking = requestedAddresses(gateway).filter((address) => !isAmong(address, addresses));
  if (lacking.length === 0) return undefined;
  const values = lacking.map(({ value }) => value).join(", ");
  return {
    reason: "AddressNotUsable",
    message: `Service ${serviceName} does not have the address ${values}. ${advice}`,
  };
}

function isAmong(address: GatewayAddress, addresses: GatewayAddress[]): boolean {
  return addresses.some((other) => canonical(other) === canonical(address));
}

/** An IPv6 address has many spellings. */
function canonical({ value }: GatewayAddress): string | undefined {
  return SocketAddress.parse(`[${value}]:1`)?.address ?? value;
}
