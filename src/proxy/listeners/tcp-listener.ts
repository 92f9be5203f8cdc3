import { listen } from "../../net/listen.ts";
import { wireHandlers } from "../../net/wire-handlers.ts";
import type { Bind, ClientSocket } from "./listener.ts";

export const bindTcp: Bind = (address, accept, context, proxyProtocol) => {
  if (proxyProtocol) {
    return proxyProtocol(address, (socket, remote, rest) => {
      socket.data = accept(socket, remote.address, undefined, remote.unknownClient);
      if (rest.length > 0) wireHandlers.data(socket, rest);
    });
  }
  const handlers = {
    ...wireHandlers,
    open(socket: ClientSocket): void {
      socket.data = accept(socket, socket.remoteAddress ?? "");
    },
  };
  const listener = listen(address, handlers, context);
  return { port: listener.port, stop: () => listener.stop() };
};
