import type { Wire } from "./wire.ts";

interface WiredSocket {
  data: Wire | undefined;
}

/** Handlers for a Bun socket that is opened with `allowHalfOpen` and has its wire as `data`. */
export const wireHandlers = {
  data: (socket: WiredSocket, bytes: Buffer): void => socket.data?.receive(bytes),
  end: (socket: WiredSocket): void => socket.data?.transportEnded(),
  drain: (socket: WiredSocket): void => socket.data?.sendBacklog(),
  close: (socket: WiredSocket, error?: Error): void => socket.data?.transportClosed(error !== undefined),
  /** Bun calls this with whatever another handler throws, and with `EPROTO` for a TLS alert or a damaged record. */
  error(socket: WiredSocket, error: NodeJS.ErrnoException): void {
    // Without the reset Bun would report a proper close, and a message that ends with it would pass for complete.
    if (error.code === "EPROTO") socket.data?.reset();
    else if (socket.data) socket.data.fault(error);
    else console.error(error);
  },
};
