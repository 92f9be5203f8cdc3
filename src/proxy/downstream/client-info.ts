import { Field, findField, Name } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";
import { isPeerOnly, isRewrittenByGateway, isTrustedProxyOnly } from "../../http/protected-fields.ts";
import { type AddressRanges, type Ip, parseIp } from "../../model/addresses/address-ranges.ts";
import type { Entrance } from "../../model/routing/route.ts";
import type { Handshake, ServedPort } from "../listeners/listener.ts";
import type { VerifyHandoff } from "../routing/handoff.ts";
import { firstHopFields, viaOf } from "./first-hop.ts";
import { addressOf, forwardingHeaders, readForwarded } from "./forwarded.ts";

/** A listener on `::` sees IPv4 clients with this before their address. */
const MAPPED_PREFIX = "::ffff:";

const removedFrom = new WeakMap<RequestHead, Field[]>();

/** Who one connection's client is, and the fields that tell the workload so. */
export class ClientInfo {
  readonly address: string;
  /** The connection comes from one of `--trusted-proxies`. */
  readonly trusted: boolean;
  openExchanges = 0;
  /** The connection has closed. */
  closed = false;
  /** Present on a port that was opened for a Gateway's listeners. */
  port: ServedPort | undefined;
  readonly #trustedProxies: AddressRanges;
  /** The forwarding fields are cached for the latest host and version, which seldom change on a connection. */
  #fields: Field[] | undefined;
  #authority = "";
  #version = "";
  #parsedAddress = "";
  #ip: Ip | undefined;

  constructor(
    remoteAddress: string,
    readonly entrance: Entrance,
    trustedProxies: AddressRanges,
    /** Present on the listener for other replicas, whose requests are not routed again. */
    readonly verifyHandoff?: VerifyHandoff,
    /** Absent on a plain connection. */
    readonly tls?: Handshake,
  ) {
    this.address =
      remoteAddress.startsWith(MAPPED_PREFIX) && remoteAddress.includes(".")
        ? remoteAddress.slice(MAPPED_PREFIX.length)
        : remoteAddress;
    this.#trustedProxies = trustedProxies;
    this.trusted = trustedProxies.has(this.address);
  }

  /** Removes the fields that this sender may not set. */
  removeUntrustedFields(head: RequestHead): void {
    const { fields } = head;
    let removed: Field[] | undefined;
    let kept = 0;
    for (let index = 0; index < fields.length; index++) {
      const field = fields[index] as Field;
      if (!isPeerOnly(field.id) && (this.trusted || !isTrustedProxyOnly(field.id))) fields[kept++] = field;
      else if (removed === undefined) removed = [field];
      else removed.push(field);
    }
    if (removed === undefined) return;
    fields.length = kept;
    removedFrom.set(head, removed);
  }

  /** What `removeUntrustedFields` took from the request, if anything. */
  removedFields(head: RequestHead): readonly Field[] | undefined {
    return removedFrom.get(head);
  }

  /** Whether the client used TLS, to the gateway or to a trusted proxy in front. */
  usedTls(head: RequestHead): boolean {
    return head.secure || this.usedTlsToProxy(head);
  }

  /** Whether a trusted proxy in front says that the client used TLS. */
  usedTlsToProxy(head: RequestHead): boolean {
    return this.trusted && readForwarded(head.fields).schemes[0] === "https";
  }

  /** Adds this hop to `X-Forwarded-*`, `Forwarded` and `Via`. */
  addForwardingFields(head: RequestHead): void {
    if (this.trusted && head.fields.some(isRewrittenByGateway)) {
      const own = this.#fieldsAfterProxy(head);
      head.fields = head.fields.filter((field) => !isRewrittenByGateway(field));
      for (const field of own) head.fields.push(field);
      return;
    }
    if (this.#fields === undefined || head.authority !== this.#authority || head.version !== this.#version) {
      this.#fields = firstHopFields(this.address, head);
      this.#authority = head.authority;
      this.#version = head.version;
    }
    const own = this.#fields;
    for (let index = 0; index < own.length; index++) head.fields.push(own[index] as Field);
  }

  /** The nearest address that is not a trusted proxy. Call it after `addForwardingFields`. */
  clientOf(head: RequestHead | undefined): string {
    if (!this.trusted || head === undefined) return this.address;
    const chain = findField(head.fields, Name.XForwardedFor)?.value.split(",");
    const addresses = chain?.map((item) => addressOf(item.trim()) ?? "") ?? [];
    return (addresses.findLast((address) => !this.#trustedProxies.has(address)) ?? addresses[0]) || this.address;
  }

  /** Parses an address that `clientOf` gave. The latest is kept, since it seldom changes on a connection. */
  ipOf(address: string): Ip | undefined {
    if (address !== this.#parsedAddress) {
      this.#parsedAddress = address;
      this.#ip = parseIp(address);
    }
    return this.#ip;
  }

  #fieldsAfterProxy({ authority, secure, version, fields }: RequestHead): Field[] {
    const headers = forwardingHeaders(readForwarded(fields), this.address, authority, secure ? "https" : "http");
    headers.push(["Via", viaOf(version)]);
    return Field.list(headers);
  }
}
