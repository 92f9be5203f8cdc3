// How the TLS library is used towards instances. Requests and probes both take their options from here.

import { constants } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext } from "node:tls";
import { messageOf } from "../util/errors.ts";
import type { BackendTls } from "../workload/backend-tls.ts";
import type { Protocol } from "../workload/revision.ts";
import type { KeyPair } from "./certificate.ts";

/** The options that Bun's sockets and `node:tls` have in common. */
export interface TlsClientOptions extends Partial<KeyPair> {
  servername: string;
  ca: string | undefined;
  allowPartialTrustChain: boolean;
  ciphers: string | undefined;
  secureOptions: number | undefined;
  ALPNProtocols: Buffer;
  rejectUnauthorized: false;
}

const ALPN: Record<Protocol, Buffer> = { http1: Buffer.from("\x08http/1.1"), h2c: Buffer.from("\x02h2") };
const OTHER_VERSION_OFF = { "TLSv1.2": constants.SSL_OP_NO_TLSv1_3, "TLSv1.3": constants.SSL_OP_NO_TLSv1_2 };

/** Advice for the TLS library's errors that have one usual cause. */
const HINTS: Record<string, string> = {
  WRONG_VERSION_NUMBER: "the port does not speak TLS",
  TLSV1_ALERT_CERTIFICATE_REQUIRED: "the server requires a client certificate",
  TLSV1_ALERT_UNKNOWN_CA: "the server does not trust the client certificate",
  TLSV1_ALERT_PROTOCOL_VERSION: "the server takes none of the allowed TLS versions",
  TLSV1_ALERT_NO_APPLICATION_PROTOCOL: "the server does not speak this version of HTTP",
  TLSV1_ALERT_UNRECOGNIZED_NAME: "the server does not know the name sent as SNI, or needs one",
  SSLV3_ALERT_HANDSHAKE_FAILURE: "the server wants a client certificate, a name as SNI, or other ciphers",
};

/**
 * These options make the library accept any certificate, because it would check the name sent as SNI and no other.
 * Whoever needs `tls.verify` must check the certificate before sending a byte.
 */
export function tlsClientOptions(tls: BackendTls, protocol: Protocol): TlsClientOptions {
  return {
    // Without a name Bun would send the IP address, which RFC 6066 §3 forbids and some servers refuse.
    servername: tls.serverName ?? "",
    ca: tls.verify?.ca,
    allowPartialTrustChain: tls.verify?.partialChain ?? false,
    ...tls.client,
    ciphers: tls.ciphers,
    secureOptions: tls.version && OTHER_VERSION_OFF[tls.version],
    ALPNProtocols: ALPN[protocol],
    rejectUnauthorized: false,
  };
}

/** Whether the library has any of the cipher suites in this list. */
export function offersCiphers(ciphers: string): boolean {
  try {
    createSecureContext({ ciphers });
    return true;
  } catch {
    return false;
  }
}

/** Words an error of the TLS library, such as `error:100000f7:SSL routines:OPENSSL_internal:WRONG_VERSION_NUMBER`. */
export function describeTlsError(error: unknown): string | undefined {
  const name = /OPENSSL_internal:(\w+)/.exec(messageOf(error))?.[1];
  return name !== undefined && Object.hasOwn(HINTS, name) ? `${HINTS[name]} (${name})` : name;
}

/** TLS to the host of an https URL. */
export function tlsTo(host: string, verify: boolean): BackendTls {
  return { serverName: isIP(host) ? undefined : host, verify: verify ? { names: [host] } : undefined };
}
