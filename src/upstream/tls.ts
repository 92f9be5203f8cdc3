// What a connection to an instance does differently when it uses TLS.
import type { DetailedPeerCertificate } from "node:tls";
import type { Socket, SocketHandler } from "bun";
import type { AbortCause, AbortReason } from "../http/exchange.ts";
import { describeTlsError } from "../model/tls/tls-client.ts";
import { printable } from "../model/util/printable.ts";
import { acceptedNames, type Verification } from "../model/workload/backend-tls.ts";
import type { Wire } from "../net/wire.ts";
import { wireHandlers } from "../net/wire-handlers.ts";
import { isCertificateFor } from "./certificate-names.ts";

type TlsSocket = Socket<Wire | undefined>;

/** `getPeerCertificate` of Bun's sockets gives the chain when it is told not to abbreviate. Its types omit that. */
type WithChain = { getPeerCertificate(abbreviated: false): DetailedPeerCertificate };

export interface HandshakeWatcher {
  /** The TCP connection is made. */
  began(socket: TlsSocket): void;
  succeeded(socket: TlsSocket): void;
  failed(cause: AbortCause, reason: AbortReason, detail: string): void;
}

const MAX_DETAIL_LENGTH = 300;

/** The socket handlers that take the place of a plain connection's. */
export function tlsHandlers(
  verify: Verification | undefined,
  watcher: HandshakeWatcher,
): SocketHandler<Wire | undefined> {
  let hasReceived = false;
  return {
    open: watcher.began,
    handshake(socket, _, error: NodeJS.ErrnoException | null): void {
      // An instance that is stopping cuts a handshake off, so the request should try another. Any other failure comes
      // from settings or certificates, and would be the same again.
      if (error?.code === "ECONNRESET") watcher.failed("tls-handshake-failed", "unreachable", "connection closed");
      else if (error?.code === "EPROTO") watcher.failed("tls-handshake-failed", "failed", detailOf(error));
      else {
        const fault = verify && verificationFault(socket, verify, error);
        if (fault === undefined) watcher.succeeded(socket);
        else watcher.failed("tls-verification-failed", "failed", printable(fault.slice(0, MAX_DETAIL_LENGTH)));
      }
    },
    data(socket, bytes): void {
      hasReceived = true;
      wireHandlers.data(socket, bytes);
    },
    error(socket, error: NodeJS.ErrnoException): void {
      // In TLS 1.3 a server refuses the client's certificate after the client has finished its handshake.
      if (socket.data && error.code === "EPROTO" && !hasReceived) socket.data.handshakeError = detailOf(error);
      wireHandlers.error(socket, error);
    },
  };
}

function detailOf(error: Error): string {
  return describeTlsError(error) ?? error.message;
}

/** `error` is the library's verdict. It looks at the name only if the chain is good, and then at the wrong one. */
function verificationFault(
  socket: TlsSocket,
  verify: Verification,
  error: NodeJS.ErrnoException | null,
): string | undefined {
  if (error && error.code !== "ERR_TLS_CERT_ALTNAME_INVALID") return error.message;
  const certificate = (socket as unknown as WithChain).getPeerCertificate(false);
  if (!isCertificateFor(certificate, verify)) {
    const own = certificate.subjectaltname ?? `CN=${certificate.subject?.CN ?? ""}`;
    return `the certificate is not for ${acceptedNames(verify).join(" or ")}, but for ${own}`;
  }
  const { depth } = verify;
  const intermediates = countIntermediates(certificate);
  if (depth === undefined || intermediates <= depth) return undefined;
  return `the chain has ${intermediates} intermediate certificates, and the verification depth is ${depth}`;
}

/** The root is its own issuer, which ends the chain. */
function countIntermediates(leaf: DetailedPeerCertificate): number {
  const chain = new Set<DetailedPeerCertificate>();
  for (let each = leaf; each && !chain.has(each); each = each.issuerCertificate) chain.add(each);
  return Math.max(0, chain.size - 2);
}
