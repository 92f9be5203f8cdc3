import { NO_BYTES } from "../../http/output.ts";
import type { Address } from "../../model/addresses/address.ts";
import type { AddressRanges } from "../../model/addresses/address-ranges.ts";
import { listen } from "../../net/listen.ts";
import { wireHandlers } from "../../net/wire-handlers.ts";
import type { ClientSocket, Listener, ListenerContext, ProxyProtocol, Remote } from "./listener.ts";
import { PendingSockets } from "./pending-sockets.ts";
import { readProxyHeader } from "./proxy-header.ts";

const HEADER_DEADLINE_MS = 10_000;

/** The start of a connection, while it may still turn out to be a PROXY header. */
interface Start {
  readonly peer: string;
  bytes: Buffer;
}

export function proxyProtocol(trustedProxies: AddressRanges, context: ListenerContext): ProxyProtocol {
  const refuse = ({ peer }: Start, detail: string): void => context.reportDrop("proxy-header", { peer, detail });

  return (address: Address, begin): Listener => {
    const starts = new PendingSockets<Start>(context, HEADER_DEADLINE_MS, (start) => {
      if (start.bytes.length > 0) refuse(start, "it did not arrive in time");
    });

    function read(socket: ClientSocket, start: Start, bytes: Buffer): void {
      start.bytes = start.bytes.length === 0 ? bytes : Buffer.concat([start.bytes, bytes]);
      const header = readProxyHeader(start.bytes);
      if (header.kind === "incomplete") return;
      starts.forget(socket);
      const trusted = trustedProxies.has(start.peer);
      if (header.kind === "absent") begin(socket, { address: start.peer }, start.bytes);
      else if (header.kind === "header" && trusted) {
        const { source, length } = header;
        const remote: Remote = { address: source ?? start.peer, unknownClient: source === undefined };
        begin(socket, remote, start.bytes.subarray(length));
      } else {
        refuse(start, header.kind === "invalid" && trusted ? header.why : "the peer is not in --trusted-proxies");
        socket.terminate();
      }
    }

    // Once a socket has been upgraded to TLS, these handlers still hear of it. It then has no wire and no start.
    const handlers = {
      ...wireHandlers,
      open(socket: ClientSocket): void {
        const peer = socket.remoteAddress;
        // A socket has no address if its peer has already reset it, as health checks do.
        if (peer) starts.add(socket, { peer, bytes: NO_BYTES });
        else socket.terminate();
      },
      data(socket: ClientSocket, bytes: Buffer): void {
        const start = socket.data ? undefined : starts.get(socket);
        if (start) read(socket, start, bytes);
        else wireHandlers.data(socket, bytes);
      },
      end(socket: ClientSocket): void {
        // A health check that only connects ends here, and could take a reset for a failure.
        if (starts.forget(socket)) socket.close();
        else wireHandlers.end(socket);
      },
      close(socket: ClientSocket, error?: Error): void {
        starts.forget(socket);
        wireHandlers.close(socket, error);
      },
      error(socket: ClientSocket, error: Error): void {
        wireHandlers.error(socket, error);
        // If `begin` has thrown, nothing else would ever close the socket.
        if (!socket.data) starts.drop(socket);
      },
    };
    const listener = listen(address, handlers, context);
    return {
      port: listener.port,
      stop(): void {
        listener.stop();
        starts.dropAll();
      },
    };
  };
}
