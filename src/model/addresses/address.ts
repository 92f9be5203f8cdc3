/** For a listener, an empty host stands for all addresses, and port 0 for any free port. */
export interface Address {
  host: string;
  port: number;
}

/** `HOST:PORT`, with an IPv6 address in brackets. */
export function formatAddress({ host, port }: Address): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}
