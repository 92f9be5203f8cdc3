import { InvalidArgumentError } from "commander";

/** An empty host stands for all addresses, and port 0 for any free port. */
export interface Address {
  host: string;
  port: number;
}

const ADDRESS = /^(?:\[(?<ipv6>[0-9a-f:.]+)\]|(?<name>[\w.-]*)):(?<port>\d{1,5})$/i;

/** Reads a flag's `HOST:PORT`, `[IPV6]:PORT` or `:PORT`. */
export function parseAddress(text: string): Address {
  const parts = ADDRESS.exec(text)?.groups;
  if (!parts || Number(parts.port) > 65_535) {
    throw new InvalidArgumentError("Expected HOST:PORT with a port up to 65535, such as 127.0.0.1:8080 or :8080.");
  }
  return { host: parts.ipv6 ?? parts.name ?? "", port: Number(parts.port) };
}

/** Where this machine reaches a listener, which may be on all addresses. */
export function reachable({ host, port }: Address): Address {
  return { host: ["", "0.0.0.0", "::"].includes(host) ? "127.0.0.1" : host, port };
}
