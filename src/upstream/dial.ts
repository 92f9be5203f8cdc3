import { connect, type Socket, type SocketHandler } from "bun";
import { receiveInBulk } from "../http/reads.ts";
import { KEEP_ALIVE_PROBE_MS, Wire, type WireReader, wireHandlers } from "../http/wire.ts";
import type { Clock } from "../model/clock.ts";

const CONNECT_TIMEOUT_MS = 5_000;
const LOCAL_SHORTAGES = new Set(["EMFILE", "ENFILE", "ENOBUFS", "ENOMEM", "EADDRNOTAVAIL"]);

/** Gets exactly one of these calls, never before `dial` has returned. */
export interface Dialer extends WireReader {
  /** The dialer is the wire's reader. If it no longer wants the wire, it closes it. */
  connected(wire: Wire): void;
  connectFailed(reason: "unreachable" | "exhausted"): void;
}

/** Bun's sockets have `fd`, though its types do not say so. */
function receive(socket: Socket<Wire | undefined>, bytes: Buffer): void {
  if (socket.data) receiveInBulk(socket.data, bytes, socket as typeof socket & { fd: number });
}

export function dial(address: { host: string; port: number }, clock: Clock, dialer: Dialer): void {
  let settled = false;
  const settle = (): boolean => {
    const first = !settled;
    settled = true;
    cancelTimeout();
    return first;
  };
  const cancelTimeout = clock.after(CONNECT_TIMEOUT_MS, () => settle() && dialer.connectFailed("unreachable"));
  const socket: SocketHandler<Wire | undefined> = {
    ...wireHandlers,
    data: receive,
    open(opened: Socket<Wire | undefined>): void {
      if (!settle()) {
        opened.terminate();
        return;
      }
      opened.setKeepAlive(true, KEEP_ALIVE_PROBE_MS);
      opened.data = new Wire(opened, dialer);
      dialer.connected(opened.data);
    },
  };
  connect({ hostname: address.host, port: address.port, allowHalfOpen: true, socket }).catch(
    (error: NodeJS.ErrnoException) => {
      if (settle()) dialer.connectFailed(LOCAL_SHORTAGES.has(error.code ?? "") ? "exhausted" : "unreachable");
    },
  );
}
