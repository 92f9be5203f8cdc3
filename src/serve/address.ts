import type { Address } from "../model/addresses/address.ts";

/** The address to connect to from this machine. For a listener on all addresses, that is 127.0.0.1. */
export function reachable({ host, port }: Address): Address {
  return { host: ["", "0.0.0.0", "::"].includes(host) ? "127.0.0.1" : host, port };
}

/** Replaces an empty host with the wildcard address: `::` if the machine has IPv6, and otherwise `0.0.0.0`. */
export function bindable({ host, port }: Address): Address {
  return { host: host || (isFree({ host: "::", port: 0 }) ? "::" : "0.0.0.0"), port };
}

export function isFree({ host, port }: Address): boolean {
  try {
    Bun.listen({ hostname: host, port, socket: { data() {} } }).stop(true);
    return true;
  } catch {
    return false;
  }
}
