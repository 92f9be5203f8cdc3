// A trusted proxy may describe the client in `X-Forwarded-*`, in `Forwarded` (RFC 7239) or in both. Frameworks differ
// in which form they believe, so the workload gets both, saying the same.

import { isIP } from "node:net";
import { type Field, Name } from "../../http/field.ts";
import type { Header } from "../../model/routing/route.ts";
import { splitHost } from "../../router/request.ts";

/** One element of `Forwarded`: its parameters by lower-case name, without quotes. */
type Hop = Map<string, string>;

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
/** Some proxies leave out the quotes that a port or an IPv6 address needs. */
const PARAMETER = /[ \t]*(?:([\w-]+)=(?:"((?:[^"\\]|\\.)*)"|([^\s",;]*))[ \t]*)?([,;]|$)/gy;
const SCHEME = /^[a-z][a-z\d+.-]*$/i;
const HOST = /^(?:[\w.~%-]+|\[[\da-f:.]+\])(?::\d+)?$/i;
const PORT = /^\d{1,5}$/;
/** A client can make up the start of any list, and each item takes time to rewrite, so only the last are kept. */
const MAX_HOPS = 64;
const NONE: readonly string[] = [];
const DEFAULT_PORTS = new Map(Object.entries({ http: "80", https: "443", ws: "80", wss: "443" }));

/** What the proxies in front say of the client. */
export interface ForwardedInfo {
  /** The client, then each proxy. Each is an IP address, `unknown` or whatever else a proxy wrote. */
  chain: readonly string[];
  /** The client's scheme comes first. Usually there is no other, but some proxies append theirs. */
  schemes: readonly string[];
  hosts: readonly string[];
  port: string | undefined;
  hops: Hop[];
}

/** `X-Forwarded-*` comes first: a proxy that writes only those passes a client's own `Forwarded` on unchecked. */
export function readForwarded(fields: readonly Field[]): ForwardedInfo {
  let chain = NONE;
  let schemes = NONE;
  let hosts = NONE;
  let ports = NONE;
  let hops: Hop[] = [];
  for (const field of fields) {
    const { id } = field;
    if (id === Name.XForwardedFor) chain = extend(chain, field);
    else if (id === Name.XForwardedProto) schemes = extend(schemes, field);
    else if (id === Name.XForwardedHost) hosts = extend(hosts, field);
    else if (id === Name.XForwardedOther && field.hasName("x-forwarded-port")) ports = extend(ports, field);
    else if (id === Name.Forwarded) hops = hops.concat(parseHops(field.value)).slice(-MAX_HOPS);
  }
  if (hops.length > 0 && (chain.length === 0 || schemes.length === 0)) {
    const first = (name: string): string[] => hops.flatMap((hop) => hop.get(name) ?? []).slice(0, 1);
    if (chain.length === 0 && hops.some((hop) => hop.has("for"))) chain = hops.map(addressOfHop);
    if (schemes.length === 0) schemes = first("proto");
    if (hosts.length === 0) hosts = first("host");
  }
  return {
    chain,
    schemes: schemes.filter((scheme) => SCHEME.test(scheme)).map((scheme) => scheme.toLowerCase()),
    hosts: hosts.filter((host) => HOST.test(host)),
    port: PORT.test(ports[0] ?? "") ? ports[0] : undefined,
    hops,
  };
}

/** The IP address in a node such as `192.0.2.1:4711` or `[2001:db8::1]`, if there is one. */
export function addressOf(node: string): string | undefined {
  if (isIP(node)) return node;
  const address = splitHost(node).name.replace(/^\[(.*)\]$/, "$1");
  return isIP(address) ? address : undefined;
}

/** `X-Forwarded-*` and `Forwarded`, for a request that came from `peer` with this authority and scheme. */
export function forwardingHeaders(
  forwarded: ForwardedInfo,
  peer: string,
  authority: string,
  ownScheme: string,
): Header[] {
  const { chain, hops } = forwarded;
  const schemes = forwarded.schemes.length > 0 ? forwarded.schemes : [ownScheme];
  const hosts = forwarded.hosts.length > 0 || authority === "" ? forwarded.hosts : [authority];
  const port = forwarded.port === DEFAULT_PORTS.get(schemes[0] as string) ? undefined : forwarded.port;
  let nodes = "";
  let elements = "";
  for (let index = 0; index <= chain.length; index++) {
    const node = chain[index] ?? peer;
    const separator = index === 0 ? "" : ", ";
    // Spring reads the first `proto` and `host` and Rack the last, so both ends agree with `X-Forwarded-*`.
    const isLast = index === chain.length;
    const host = hosts[isLast ? Math.max(index, hosts.length - 1) : index];
    const scheme = schemes[isLast ? Math.max(index, schemes.length - 1) : index];
    nodes += separator + node;
    elements += separator + elementOf(node, hops[index]);
    if (host !== undefined) elements += `;host="${port && splitHost(host).port === "" ? `${host}:${port}` : host}"`;
    if (scheme !== undefined) elements += `;proto=${scheme}`;
  }
  const headers: Header[] = [["X-Forwarded-For", nodes]];
  if (hosts.length > 0) headers.push(["X-Forwarded-Host", hosts.join(", ")]);
  headers.push(["X-Forwarded-Proto", schemes.join(", ")], ["Forwarded", elements]);
  return headers;
}

/** Adds the items of a field's list to those of the earlier fields with its name. */
function extend(earlier: readonly string[], { value }: Field): readonly string[] {
  if (earlier.length === 0 && !value.includes(",")) return value === "" ? NONE : [value];
  const items = value
    .split(",")
    .slice(-MAX_HOPS)
    .map((item) => item.trim());
  return earlier.concat(items.filter((item) => item !== "")).slice(-MAX_HOPS);
}

/** Parses `Forwarded`. A malformed value gives no hops at all. */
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

export function forParameter(address: string): string {
  return address.includes(":") ? `for="[${address}]"` : `for=${address}`;
}

/** An element that the proxy wrote for the same node keeps its other parameters, such as `by`. */
function elementOf(node: string, written: Hop | undefined): string {
  const address = addressOf(node) ?? "unknown";
  if (!written?.has("for") || addressOfHop(written) !== address) return forParameter(address);
  return [...written]
    .filter(([name]) => name !== "host" && name !== "proto")
    .map(([name, value]) => (TOKEN.test(value) ? `${name}=${value}` : `${name}="${value.replace(/["\\]/g, "\\$&")}"`))
    .join(";");
}
