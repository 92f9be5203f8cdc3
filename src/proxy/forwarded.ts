// A trusted proxy may describe the client in `X-Forwarded-*`, in `Forwarded` (RFC 7239) or in both. Frameworks differ
// in which form they believe, so the workload gets both, saying the same.

import { isIP } from "node:net";
import { type Field, Name } from "../http/field.ts";
import type { Header } from "../model/route.ts";
import { splitHost } from "../router/request.ts";

/** One element of `Forwarded`: its parameters by lower-case name, without quotes. */
type Hop = Map<string, string>;

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
/** Some proxies leave out the quotes that a port or an IPv6 address needs. */
const PARAMETER = /[ \t]*(?:([\w-]+)=(?:"((?:[^"\\]|\\.)*)"|([^\s",;]*))[ \t]*)?([,;]|$)/gy;
const SCHEME = /^[a-z][a-z\d+.-]*$/i;
const HOST = /^(?:[\w.~%-]+|\[[\da-f:.]+\])(?::\d+)?$/i;
/** A client can make up the start of any list, and each item takes time to rewrite, so only the last are kept. */
const MAX_HOPS = 64;
const DEFAULT_PORTS = new Map(Object.entries({ http: "80", https: "443", ws: "80", wss: "443" }));

/** What the proxies in front say of the client. */
export interface Claims {
  /** The client first. Each is an IP address, `unknown` or whatever else the proxy wrote. */
  chain: string[];
  /** The client's first. Usually there is no other, but some proxies append theirs. */
  schemes: string[];
  hosts: string[];
  port: string | undefined;
  hops: Hop[];
}

/** `X-Forwarded-*` comes first: a proxy that writes only those passes a client's own `Forwarded` on unchecked. */
export function readClaims(fields: readonly Field[]): Claims {
  const listOf = (wanted: (field: Field) => boolean): string[] =>
    fields
      .filter(wanted)
      .map(({ value }) => value)
      .join()
      .split(",")
      .slice(-MAX_HOPS)
      .flatMap((item) => item.trim() || []);
  const chain = listOf(({ id }) => id === Name.XForwardedFor);
  const schemes = listOf(({ id }) => id === Name.XForwardedProto);
  const hosts = listOf(({ id }) => id === Name.XForwardedHost);
  const [port] = listOf((field) => field.id === Name.XForwardedOther && field.hasName("x-forwarded-port"));
  const hops = fields
    .filter(({ id }) => id === Name.Forwarded)
    .flatMap(({ value }) => parseHops(value))
    .slice(-MAX_HOPS);
  const told = (values: string[], name: string): string[] => {
    if (values.length > 0 || (chain.length > 0 && schemes.length > 0)) return values;
    return hops.flatMap((hop) => hop.get(name) ?? []).slice(0, 1);
  };
  return {
    chain: chain.length > 0 ? chain : hops.some((hop) => hop.has("for")) ? hops.map(addressOfHop) : [],
    schemes: told(schemes, "proto").flatMap((scheme) => (SCHEME.test(scheme) ? scheme.toLowerCase() : [])),
    hosts: told(hosts, "host").filter((host) => HOST.test(host)),
    port: /^\d{1,5}$/.test(port ?? "") ? port : undefined,
    hops,
  };
}

/** The IP address in a node such as `192.0.2.1:4711` or `[2001:db8::1]`, if there is one. */
export function addressOf(node: string): string | undefined {
  const address = isIP(node) ? node : splitHost(node).name.replace(/^\[(.*)\]$/, "$1");
  return isIP(address) ? address : undefined;
}

/** Both forms, for a request that came from `peer` with this authority and scheme. */
export function forwardingHeaders(claims: Claims, peer: string, authority: string, ownScheme: string): Header[] {
  const chain = [...claims.chain, peer];
  const schemes = claims.schemes.length > 0 ? claims.schemes : [ownScheme];
  const hosts = claims.hosts.length > 0 || authority === "" ? claims.hosts : [authority];
  const hops = chain.map((node, index) => hopOf(node, claims.hops[index]));
  const port = claims.port === DEFAULT_PORTS.get(schemes[0] as string) ? undefined : claims.port;
  // Spring reads the first `proto` and `host` and Rack the last, so no element has one that `X-Forwarded-*` lacks.
  const hopAt = (index: number): Hop => (hops[index] ?? hops.at(-1)) as Hop;
  for (const [index, host] of hosts.entries()) {
    hopAt(index).set("host", port !== undefined && splitHost(host).port === "" ? `${host}:${port}` : host);
  }
  for (const [index, scheme] of schemes.entries()) hopAt(index).set("proto", scheme);
  return [
    ["X-Forwarded-For", chain.join(", ")],
    ...(hosts.length === 0 ? [] : [["X-Forwarded-Host", hosts.join(", ")] as const]),
    ["X-Forwarded-Proto", schemes.join(", ")],
    ["Forwarded", hops.map(formatHop).join(", ")],
  ];
}

/** Nothing of a malformed value is believed. */
function parseHops(value: string): Hop[] {
  const hops: Hop[] = [new Map()];
  for (const [, name, quoted, plain = "", separator] of value.matchAll(PARAMETER)) {
    if (name !== undefined) hops.at(-1)?.set(name.toLowerCase(), quoted?.replace(/\\(.)/g, "$1") ?? plain);
    if (separator === "") return hops.filter((hop) => hop.size > 0);
    if (separator === ",") hops.push(new Map());
  }
  return [];
}

function addressOfHop(hop: Hop): string {
  return addressOf(hop.get("for") ?? "") ?? "unknown";
}

/** An element that the proxy wrote for the same node keeps its other parameters, such as `by`. */
function hopOf(node: string, written: Hop | undefined): Hop {
  const address = addressOf(node) ?? "unknown";
  if (written === undefined || addressOfHop(written) !== address) {
    return new Map([["for", address.includes(":") ? `[${address}]` : address]]);
  }
  return new Map([...written].filter(([name]) => name !== "host" && name !== "proto"));
}

function formatHop(hop: Hop): string {
  const pairs = Array.from(hop, ([name, value]) =>
    name !== "host" && TOKEN.test(value) ? `${name}=${value}` : `${name}="${value.replace(/["\\]/g, "\\$&")}"`,
  );
  return pairs.join(";");
}
