import { dlopen } from "bun:ffi";
import type { SocketHandler, TCPSocketListener, TLSOptions } from "bun";
import type { Wire } from "./wire.ts";

/** Linux lowers this to `net.core.somaxconn`, so that setting decides. */
const BACKLOG = 65_535;

/** Listens for connections that will have a wire, with the longest accept queue that the system allows. */
export function listen(
  { host, port }: { host: string; port: number },
  socket: SocketHandler<Wire | undefined>,
  log: { warn(message: string): void },
  tls?: TLSOptions,
): TCPSocketListener<Wire | undefined> {
  const listener = Bun.listen({ hostname: host, port, allowHalfOpen: true, tls, socket });
  try {
    // macOS allows fewer connections in the queue than Bun already asks for. Bun's types lack `fd`.
    if (process.platform === "linux") lengthenAcceptQueue((listener as typeof listener & { fd: number }).fd);
  } catch (error) {
    // `bun:ffi` needs the JIT compiler, which a hardened system may forbid. The port works all the same.
    log.warn(`at most 512 connections can wait to be accepted on a port: ${error}`);
  }
  return listener;
}

/**
 * Bun always asks for a queue of 512, and a client that finds it full tries again only after a second or more. Calling
 * listen(2) on a socket that already listens changes the length of its queue and nothing else.
 */
function lengthenAcceptQueue(fd: number): void {
  const libc = dlopen("libc.so.6", { listen: { args: ["int", "int"], returns: "int" } });
  libc.symbols.listen(fd, BACKLOG);
  libc.close();
}
