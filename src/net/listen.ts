import type { SocketHandler, TCPSocketListener, TLSOptions } from "bun";
import { lengthenAcceptQueue } from "./socket-options.ts";
import type { Wire } from "./wire.ts";

/** Listens for connections that will have a wire, with the longest accept queue that the system allows. */
export function listen(
  { host, port }: { host: string; port: number },
  socket: SocketHandler<Wire | undefined>,
  log: { warn(message: string): void },
  tls?: TLSOptions,
): TCPSocketListener<Wire | undefined> {
  const listener = Bun.listen({ hostname: host, port, allowHalfOpen: true, tls, socket });
  try {
    lengthenAcceptQueue(listener);
  } catch (error) {
    // `bun:ffi` needs the JIT compiler, which a hardened system may forbid. The port works all the same.
    log.warn(`at most 512 connections can wait to be accepted on a port: ${error}`);
  }
  return listener;
}
