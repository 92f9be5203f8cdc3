/** TLS from the gateway to an instance. With no field set, any certificate is accepted. */
export interface BackendTls {
  /** Sent as SNI, and never an IP address. It plays no part in verification. */
  serverName?: string;
  verify?: Verification;
  /** The certificate that the gateway presents, and its key, in PEM. */
  client?: { cert: string; key: string };
  /** Absent if either version will do. */
  version?: "TLSv1.2" | "TLSv1.3";
  /** The cipher suites for TLS 1.2, in OpenSSL's notation. */
  ciphers?: string;
}

export interface Verification {
  /** The trusted certificates, in PEM. Without them, the runtime's public roots are trusted. */
  ca?: string;
  /** Host names or IP addresses. The certificate must be for one of them. */
  names: string[];
  /** It may be for one of these instead, such as a SPIFFE ID. They count only with `altNamesOnly`. */
  uris?: string[];
  /** Only subject alternative names count, and never the common name. `names` may then have wildcards. */
  altNamesOnly?: boolean;
  /** An intermediate certificate in `ca` is trusted too, though its root is not there. */
  partialChain?: boolean;
  /** How many intermediate certificates the chain may have. */
  depth?: number;
}

/** Everything that the certificate may be for, for messages and reports. */
export function acceptedNames({ names, uris = [] }: Verification): string[] {
  return [...names, ...uris];
}
