export const LOOPBACK = "127.0.0.1";

/** Below the ranges from which systems give ports to outgoing connections and to listeners on port 0. */
const FIRST_PORT = 20_000;
const PORT_COUNT = 10_000;
const MAX_TRIES = 200;

export interface PortLease {
  readonly port: number;
  release(): void;
}

/**
 * Finds a free port for a process that will bind it later. A UDP socket on a matching number stands as the claim
 * meanwhile, so that no other instance gets the port, even from another gateway on this machine.
 */
export async function leasePort(): Promise<PortLease> {
  for (let tries = 1; ; tries++) {
    const port = FIRST_PORT + Math.floor(Math.random() * PORT_COUNT);
    let claim: { close(): void } | undefined;
    try {
      claim = await Bun.udpSocket({ hostname: LOOPBACK, port: port - PORT_COUNT });
      Bun.listen({ hostname: LOOPBACK, port, exclusive: true, socket: { data() {} } }).stop(true);
      return { port, release: claim.close.bind(claim) };
    } catch (error) {
      claim?.close();
      if (tries === MAX_TRIES) throw error;
    }
  }
}
