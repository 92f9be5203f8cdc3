import { listen } from "bun";
import { type Wire, wireHandlers } from "../../net/wire.ts";
import type { Bind } from "./listener.ts";

export const bindTcp: Bind = ({ host, port }, accept) => {
  const listener = listen<Wire | undefined>({
    hostname: host,
    port,
    allowHalfOpen: true,
    socket: {
      ...wireHandlers,
      open(socket): void {
        socket.data = accept(socket, socket.remoteAddress ?? "");
      },
    },
  });
  return { port: listener.port, stop: () => listener.stop() };
};
