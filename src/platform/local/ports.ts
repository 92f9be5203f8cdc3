import { IPV6_LOOPBACK, LOOPBACK } from "./loopback.ts";

/** The range lies below the ephemeral ports, which the system gives to outgoing connections and listeners on port 0. */
const FIRST_PORT = 20_000;
const PORT_COUNT = 10_000;
const MAX_TRIES = 200;

export interface PortLease {
  readonly port: number;
  release(): void;
}

/**
 * Finds a free TCP port for a process that will bind it later. Each such port has a UDP port that serves as its lock:
 * while we hold that, no other instance gets the TCP port, not even from another gateway on this machine.
 */
export async function leasePort(): Promise<PortLease> {
  for (let tries = 1; ; tries++) {
    const port = FIRST_PORT + Math.floor(Math.random() * PORT_COUNT);
    let claim: { close(): void } | undefined;
    try {
      claim = await Bun.udpSocket({ hostname: LOOPBACK, port: port - PORT_COUNT });
      listenBriefly(LOOPBACK, port);
      if (isTakenOnIpv6(port)) throw new Error(`port ${port} is in use`);
      return { port, release: claim.close.bind(claim) };
    } catch (error) {
      claim?.close();
      if (tries === MAX_TRIES) throw error;
    }
  }
}

/**
 * Another program on `[::1]` would be mistaken for the instance. Other errors only mean that the machine has no IPv6.
 */
function isTakenOnIpv6(port: number): boolean {
  try {
    listenBriefly(IPV6_LOOPBACK, port);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EADDRINUSE";
  }
}

function listenBriefly(hostname: string, port: number): void {
  Bun.listen({ hostname, port, exclusive: true, socket: { data() {} } }).stop(true);
}
