import { isIP } from "node:net";

const HIGHEST_PORT = 65_535;
/** Matches a host that is meant as an IP address. Any other host is a name, which is looked up in the DNS. */
const NUMERIC = /^[\d.]*$|:/;

/** Why no connection can ever be made to this address. The API server does not check an EndpointSlice's ports. */
export function addressError(host: string, port: number): string | undefined {
  if (!Number.isInteger(port) || port < 1 || port > HIGHEST_PORT)
    return `port ${port} is not between 1 and ${HIGHEST_PORT}`;
  return NUMERIC.test(host) && isIP(host) === 0 ? `"${host}" is not a valid IP address` : undefined;
}
