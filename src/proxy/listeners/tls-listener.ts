import { createSecureContext } from "node:tls";
import type { SocketHandler } from "bun";
import type { Address } from "../../model/addresses/address.ts";
import { ANY_HOST, canonicalHost } from "../../model/routing/hostname.ts";
import type { PortEntrance } from "../../model/routing/listener.ts";
import { listen } from "../../net/listen.ts";
import { acknowledgeNow } from "../../net/socket-options.ts";
import type { Wire } from "../../net/wire.ts";
import { wireHandlers } from "../../net/wire-handlers.ts";
import type { Bind, ClientSocket, Listener, ProxyProtocol, Remote } from "./listener.ts";
import { PendingSockets } from "./pending-sockets.ts";
import type { CertificateStore } from "./tls-certificates.ts";
import { FinishedHandshake, type Offer, type ValidationTable } from "./tls-handshake.ts";

const ALPN_PROTOCOLS = Buffer.from("\x02h2\x08http/1.1\x08http/1.0");
/**
 * For TLS 1.2: forward secrecy and authenticated encryption only, as HTTP/2 demands (RFC 9113 §9.2.2). The listener's
 * list holds for every certificate.
 */
const CIPHERS = "ECDHE+AESGCM:ECDHE+CHACHA20";

/**
 * `setKeyCert` and the `serverName` handler are what Bun builds `node:tls` on. They are missing from its types, but
 * are the only way to change a raw listener's certificates: `reload({ tls })` keeps the old ones.
 */
type TlsSocket = ClientSocket & { setKeyCert(context: unknown): void };

interface Handshaking extends Offer {
  /** Present with the PROXY protocol. */
  readonly remote: Remote | undefined;
}

/**
 * Listens for TLS with the store's certificates for `portEntrance`, offering HTTP/2 and HTTP/1 by ALPN. The router
 * says which clients are asked for a certificate.
 */
export function bindTls(certificates: CertificateStore, router: ValidationTable, portEntrance?: PortEntrance): Bind {
  const entrance = portEntrance ?? "https";
  return (address, accept, context, proxyProtocol) => {
    const { clock, limits, reportDrop } = context;
    // The deadline is long because, in a crowd, a handshake also waits for those of all the other clients.
    const handshakes = new PendingSockets<Handshaking>(context, limits.headMs);
    /** Updates the socket's offer only if it returns a context, so the offer always names the CA that is in use. */
    function contextFor(socket: ClientSocket, serverName: string): unknown {
      const offer = handshakes.get(socket);
      const validation = router.clientValidation(entrance, serverName);
      const secureContext = certificates.contextFor(serverName, portEntrance, validation)?.context;
      if (offer === undefined || secureContext === undefined) return undefined;
      if (validation ?? offer.validation)
        socket.setVerifyMode(validation !== undefined, validation?.optional === false);
      offer.serverName = serverName;
      offer.validation = validation;
      return secureContext;
    }
    function finish(socket: ClientSocket, offer: Handshaking): void {
      // In TLS 1.3 the client speaks last. With Nagle's algorithm on, it holds its request back until that is acknowledged.
      acknowledgeNow(socket);
      const client = offer.remote?.address ?? socket.remoteAddress ?? "";
      const tls = new FinishedHandshake(socket, offer, router, entrance, clock.wallMs());
      if (offer.validation?.optional === false && tls.identity === undefined) {
        // The library accepts a resumed session whose certificate has expired since, and so has no error for it.
        const detail = socket.getAuthorizationError()?.message ?? "certificate has expired";
        reportDrop("client-certificate", { host: offer.serverName, client, detail });
        socket.close();
      } else socket.data = accept(socket, client, tls, offer.remote?.unknownClient);
    }

    function begin(socket: ClientSocket, remote: Remote | undefined): void {
      handshakes.add(socket, { serverName: ANY_HOST, validation: undefined, remote });
      // A client that names no host never reaches `serverName`.
      const fallback = contextFor(socket, ANY_HOST);
      if (fallback) (socket as TlsSocket).setKeyCert(fallback);
    }

    const handlers = {
      ...wireHandlers,
      open: (socket: ClientSocket): void => begin(socket, undefined),
      serverName: (_: unknown, name: string, socket: ClientSocket): unknown => contextFor(socket, canonicalHost(name)),
      handshake(socket: ClientSocket, succeeded: boolean, error: Error | null): void {
        const offer = handshakes.forget(socket);
        if (offer === undefined) return;
        if (succeeded) finish(socket, offer);
        else {
          // This is not logged: every scanner would cause it, and the client gets an alert.
          if (error?.message.endsWith("PEER_DID_NOT_RETURN_A_CERTIFICATE")) reportDrop("client-certificate");
          socket.close();
        }
      },
      end(socket: ClientSocket): void {
        if (socket.data) wireHandlers.end(socket);
        else handshakes.drop(socket);
      },
      close(socket: ClientSocket, error?: Error): void {
        handshakes.forget(socket);
        wireHandlers.close(socket, error);
      },
    };
    const listener = proxyProtocol
      ? upgradingListener(proxyProtocol, address, (remote) => ({
          ...handlers,
          open: (socket) => begin(socket, remote),
        }))
      : listen(address, handlers, context, { ALPNProtocols: ALPN_PROTOCOLS, ciphers: CIPHERS });
    return {
      port: listener.port,
      stop(): void {
        listener.stop();
        handshakes.dropAll();
      },
    };
  };
}

/**
 * A PROXY header comes before the handshake, so the socket begins as a plain one. Bun's types lack `isServer`,
 * `initialData` and `secureContext` too.
 */
function upgradingListener(
  proxyProtocol: ProxyProtocol,
  address: Address,
  handlersFor: (remote: Remote) => SocketHandler<Wire | undefined>,
): Listener {
  // The context holds the keys of session tickets, so all connections must share it for a session to be resumed.
  const tls = { ALPNProtocols: ALPN_PROTOCOLS, secureContext: createSecureContext({ ciphers: CIPHERS }).context };
  return proxyProtocol(address, (socket, remote, initialData) => {
    const options = { isServer: true, initialData, tls, socket: handlersFor(remote) };
    socket.upgradeTLS(options);
  });
}
