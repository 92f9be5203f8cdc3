import { listen } from "../../net/listen.ts";
import { wireHandlers } from "../../net/wire-handlers.ts";
import type { Bind } from "./listener.ts";

export const bindTcp: Bind = (address, accept, _context, proxyProtocol) => {
  if (proxyProtocol) {
    return proxyProtocol(address, (socket, remote, rest) => {
      socket.data = accept(socket, remote.address, undefined, remote.unknownClient);
      if (rest.length > 0) wireHandlers.data(socket, rest);
    });
  }
  const listener = listen(address, {
    ...wireHandlers,
    open(socket): void {
      socket.data = accept(socket, socket.remoteAddress ?? "");
    },
  });
  return { port: listener.port, stop: () => listener.stop() };
};
