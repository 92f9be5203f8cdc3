import type { Cause } from "../../model/failure.ts";
import type { Transport, Wire } from "../../net/wire.ts";

/** Takes a listener's new connection, after any TLS handshake. Closes it and returns nothing when over the limit. */
export type Accept = (transport: Transport, remoteAddress: string, alpn?: string) => Wire | undefined;

export interface Listener {
  readonly port: number;
  /** Stops accepting. Open connections go on. */
  stop(): void;
}

/** Binds a listener, or throws the system's error. `report` hears of connections dropped before `accept`. */
export type Bind = (
  address: { host: string; port: number },
  accept: Accept,
  report?: (cause: Cause) => void,
) => Listener | Promise<Listener>;
