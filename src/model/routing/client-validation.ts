// The certificates that a Gateway asks its clients for, under `tls.frontend`.

/** How a client's certificate is verified. */
export interface ClientValidation {
  /** The Gateway that asks, as `NAMESPACE/NAME`. */
  gateway: string;
  /** The only certificates that are trusted, in PEM. */
  ca: string;
  /** The objects that `ca` comes from, each as `KIND NAMESPACE/NAME`. */
  references: string[];
  /** A hash of `ca`, short enough to compare for each request. */
  caDigest: string;
  /** A client without a valid certificate is served too. */
  optional: boolean;
}

/** Adding a CA to the bundle is the way to replace one without a gap, so that must leave open connections valid. */
export function trustsAllOf({ ca, caDigest }: ClientValidation, other: ClientValidation | undefined): boolean {
  return other !== undefined && (other.caDigest === caDigest || ca.includes(other.ca));
}
