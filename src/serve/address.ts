/** An empty host stands for all addresses, and port 0 for any free port. */
export interface Address {
  host: string;
  port: number;
}

/** Where this machine reaches a listener, which may be on all addresses. */
export function reachable({ host, port }: Address): Address {
  return { host: ["", "0.0.0.0", "::"].includes(host) ? "127.0.0.1" : host, port };
}

/** An empty host means all addresses: IPv6 as well, where the machine has it. */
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
