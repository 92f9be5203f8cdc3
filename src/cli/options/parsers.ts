import { InvalidArgumentError } from "commander";
import type { Address } from "../../model/address.ts";

const ADDRESS = /^(?:\[(?<ipv6>[0-9a-f:.]+)\]|(?<name>[\w.-]*)):(?<port>\d{1,5})$/i;

/** Reads a flag's `HOST:PORT`, `[IPV6]:PORT` or `:PORT`. */
export function parseAddress(text: string): Address {
  const parts = ADDRESS.exec(text)?.groups;
  if (!parts || Number(parts.port) > 65_535) {
    throw new InvalidArgumentError("Expected HOST:PORT with a port up to 65535, such as 127.0.0.1:8080 or :8080.");
  }
  return { host: parts.ipv6 ?? parts.name ?? "", port: Number(parts.port) };
}
