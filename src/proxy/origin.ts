import { isIP } from "node:net";
import { Field, findField, Name } from "../http/field.ts";
import type { RequestHead } from "../http/head.ts";
import type { Entrance, Header } from "../model/route.ts";
import type { OpenHandoff } from "./handoff.ts";
import type { TrustedProxies } from "./trusted-proxies.ts";

function isOriginClaim(id: Name): boolean {
  return id >= Name.Forwarded && id <= Name.XRealIp;
}

/** Where one connection's requests come from, and the fields that tell the workload so. */
export class Origin {
  readonly address: string;
  openExchanges = 0;
  readonly #trustedProxies: TrustedProxies;
  readonly #trusted: boolean;
  /** The fields for the latest host and version, which seldom change on a connection. */
  #fields: Field[] | undefined;
  #authority = "";
  #version = "";

  constructor(
    remoteAddress: string,
    readonly entrance: Entrance,
    trustedProxies: TrustedProxies,
    /** Present on the listener for other replicas, whose requests are not routed again. */
    readonly openHandoff?: OpenHandoff,
  ) {
    // A listener on `::` sees IPv4 clients in this form.
    this.address = remoteAddress.replace(/^::ffff:(?=\d+\.)/, "");
    this.#trustedProxies = trustedProxies;
    this.#trusted = trustedProxies.has(this.address);
  }

  /** Removes the fields that this sender may not set. */
  screen({ fields }: RequestHead): void {
    let kept = 0;
    for (let index = 0; index < fields.length; index++) {
      const field = fields[index] as Field;
      if (field.id !== Name.Peer && (this.#trusted || !isOriginClaim(field.id))) fields[kept++] = field;
    }
    if (kept < fields.length) fields.length = kept;
  }

  /** Whether a trusted proxy in front says that the client used TLS. */
  vouchesForTls(head: RequestHead): boolean {
    return this.#trusted && findField(head.fields, Name.XForwardedProto)?.hasValue("https") === true;
  }

  /** Adds this hop to `X-Forwarded-*`, `Forwarded` and `Via`. */
  describe(head: RequestHead): void {
    if (this.#fields === undefined || head.authority !== this.#authority || head.version !== this.#version) {
      this.#fields = Field.list(this.#headersFor(head));
      this.#authority = head.authority;
      this.#version = head.version;
    }
    const own = this.#fields;
    for (let index = 0; index < own.length; index++) {
      if (this.#trusted) continueChain(head, own[index] as Field);
      else head.fields.push(own[index] as Field);
    }
  }

  /** The nearest address that is not a trusted proxy. */
  clientOf(head: RequestHead | undefined): string {
    const chain = this.#trusted && head ? findField(head.fields, Name.XForwardedFor)?.value.split(",") : undefined;
    const addresses = chain?.map((item) => item.trim()) ?? [];
    const client = addresses.findLast((address) => !this.#trustedProxies.has(address)) ?? addresses[0];
    return client !== undefined && isIP(client) !== 0 ? client : this.address;
  }

  #headersFor({ authority, secure, version }: RequestHead): Header[] {
    const scheme = secure ? "https" : "http";
    const node = this.address.includes(":") ? `"[${this.address}]"` : this.address;
    const host: Header[] = authority === "" ? [] : [["X-Forwarded-Host", authority]];
    return [
      ["X-Forwarded-For", this.address],
      ...host,
      ["X-Forwarded-Proto", scheme],
      ["Forwarded", `for=${node}${authority === "" ? "" : `;host="${authority}"`};proto=${scheme}`],
      ["Via", `${version} rouse`],
    ];
  }
}

/** A list gets this hop appended, in one field. For the host and the scheme, the first proxy's word stands. */
function continueChain(head: RequestHead, own: Field): void {
  const { id } = own;
  if (id === Name.Other || findField(head.fields, id) === undefined) head.fields.push(own);
  else if (id === Name.XForwardedFor || id === Name.Forwarded) {
    const chain = [...head.fields.filter((field) => field.id === id), own].map((field) => field.value).join(", ");
    head.fields = [...head.fields.filter((field) => field.id !== id), Field.of(own.name, chain)];
  }
}
