// The kinds of value that several commands' flags take.
import { InvalidArgumentError, Option } from "commander";
import { parseDuration } from "../../manifest/duration.ts";
import type { Address } from "../../model/addresses/address.ts";
import { isDnsLabel } from "../../model/addresses/dns.ts";

const HIGHEST_PORT = 65_535;
const ADDRESS = /^(?:\[(?<ipv6>[0-9a-f:.]+)\]|(?<name>[\w.-]*)):(?<port>\d{1,5})$/i;

/** Reads a flag's `HOST:PORT`, `[IPV6]:PORT` or `:PORT`. */
export function parseAddress(text: string): Address {
  const parts = ADDRESS.exec(text)?.groups;
  if (!parts || Number(parts.port) > HIGHEST_PORT) {
    throw new InvalidArgumentError("Expected HOST:PORT with a port up to 65535, such as 127.0.0.1:8080 or :8080.");
  }
  return { host: parts.ipv6 ?? parts.name ?? "", port: Number(parts.port) };
}

/** An option whose default is written as a user would write it, and shown so in the help. */
export function parsed<T>(flags: string, description: string, parse: (text: string) => T, fallback?: string): Option {
  const option = new Option(flags, description).argParser(parse);
  return fallback === undefined ? option : option.default(parse(fallback), fallback);
}

export function parseTime(text: string): number {
  const durationMs = parseDuration(text);
  if (durationMs === undefined || durationMs < 0)
    throw new InvalidArgumentError("Expected a duration such as 90s or 5m.");
  return durationMs;
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Expected a whole number from 1.");
  return Number(text);
}

export function parseDomain(text: string): string {
  const domain = text.toLowerCase().replace(/\.$/, "");
  if (!domain.split(".").every(isDnsLabel)) {
    throw new InvalidArgumentError("Expected a DNS name such as example.com, with no scheme or port.");
  }
  return domain;
}

export function parseNamespace(text: string): string {
  if (isDnsLabel(text)) return text;
  throw new InvalidArgumentError("A namespace's name has up to 63 lower-case letters, digits and inner dashes.");
}

/** An empty list is refused: it would mean every namespace. */
export function parseNamespaces(text: string, earlier: string[] = []): string[] {
  return [...new Set([...earlier, ...text.split(",").map((name) => parseNamespace(name.trim()))])];
}

export function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= HIGHEST_PORT) return Number(text);
  throw new InvalidArgumentError("Expected a port up to 65535.");
}

/** Clients disagree on how to encode other characters in a header. Spaces around a token do not count. */
export function tokenProblem(token: string): string | undefined {
  return /[^ -~]/.test(token.trim()) ? "the admin token must be printable ASCII" : undefined;
}

export function outputOption(description: string): Option {
  return new Option("-o, --output <format>", description).choices(["text", "json"]).default("text");
}
