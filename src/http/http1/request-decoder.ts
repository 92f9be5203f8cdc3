import type { Field } from "../field.ts";
import { isAuthority, SPACE, TARGET, TOKEN } from "../grammar.ts";
import { type RequestHead, UNKNOWN_LENGTH } from "../head.ts";
import { ConnectionFields, listOf } from "./connection-fields.ts";
import {
  afterLineEnd,
  CHUNKED,
  type Framing,
  INVALID,
  MessageDecoder,
  type MessageListener,
  NO_LINE,
  skip,
  UNTIL_CLOSE,
} from "./message-decoder.ts";
import { minorVersionAt, spells, VERSION_LENGTH } from "./start-line.ts";

const COMMON_METHODS = ["GET", "POST", "PUT", "HEAD", "DELETE", "PATCH", "OPTIONS"];
const ABSOLUTE_TARGET = /^https?:\/\/([^/?#]*)(.*)$/is;
/** Upgrades to these are dropped, because a client could send requests through the tunnel that bypass the routes. */
const HTTP_ITSELF = /^(?:h2c?|http|tls)(?:$|[/-])/i;

export class RequestDecoder extends MessageDecoder<RequestHead> {
  /** Whether the latest request lets the connection be used again. */
  keepAlive = false;
  protected readonly keepsHead = true;
  readonly #secure: boolean;
  #method = "";
  #target = "";
  #minorVersion = 1;
  /** The latest Host. While it repeats, the same string is used, so it is checked and hashed once a connection. */
  #host = "";

  constructor(listener: MessageListener<RequestHead>, secure: boolean) {
    super(listener);
    this.#secure = secure;
  }

  protected startLine(bytes: Buffer, at: number, end: number): number {
    const methodEnd = skip(TOKEN, bytes, at, end);
    if (methodEnd === at || methodEnd === end || bytes[methodEnd] !== SPACE) return NO_LINE;
    const targetEnd = skip(TARGET, bytes, methodEnd + 1, end);
    if (targetEnd === methodEnd + 1 || targetEnd === end || bytes[targetEnd] !== SPACE) return NO_LINE;
    this.#minorVersion = minorVersionAt(bytes, targetEnd + 1, end);
    if (this.#minorVersion < 0) return NO_LINE;
    this.#method = methodAt(bytes, at, methodEnd);
    this.#target = bytes.toString("latin1", methodEnd + 1, targetEnd);
    return afterLineEnd(bytes, targetEnd + 1 + VERSION_LENGTH, end);
  }

  protected finishHead(fields: Field[], listener: MessageListener<RequestHead>): Framing {
    const connection = new ConnectionFields(fields);
    const { host, hostCount, upgrade } = connection;
    const modern = this.#minorVersion === 1;
    const framing = connection.framing === UNTIL_CLOSE ? 0 : connection.framing;
    if (framing === INVALID || (framing === CHUNKED && !modern)) return INVALID;
    if (hostCount > 1 || (host ? !this.#readHost(host) : modern)) return INVALID;
    const head: RequestHead = {
      version: modern ? "1.1" : "1.0",
      method: this.#method,
      target: this.#target,
      authority: host ? this.#host : "",
      secure: this.#secure,
      acceptsTrailers: connection.acceptsTrailers,
      fields,
      bodyLength: framing === CHUNKED ? UNKNOWN_LENGTH : framing,
      upgrade: upgrade !== undefined && modern && framing === 0 ? tunnelledProtocols(upgrade) : undefined,
    };
    if (head.method === "CONNECT" || !(head.target.startsWith("/") || resolveTarget(head))) return INVALID;
    this.keepAlive = !connection.close && (modern || connection.keepAlive);
    listener.onHead(head);
    return framing;
  }

  #readHost(field: Field): boolean {
    if (this.#host !== "" && spells(field.bytes, field.valueStart, field.valueEnd, this.#host)) return true;
    if (!isAuthority(field.value)) return false;
    this.#host = field.value;
    return true;
  }
}

function methodAt(bytes: Buffer, start: number, end: number): string {
  for (const method of COMMON_METHODS) if (spells(bytes, start, end, method)) return method;
  return bytes.toString("latin1", start, end);
}

/** Accepts `*` for OPTIONS, and an absolute target, whose host overrides the Host field (RFC 9112 §3.2.2). */
function resolveTarget(head: RequestHead): boolean {
  if (head.target === "*") return head.method === "OPTIONS";
  const [, authority = "", rest = ""] = ABSOLUTE_TARGET.exec(head.target) ?? [];
  head.authority = authority;
  head.target = rest.startsWith("/") ? rest : `/${rest}`;
  return isAuthority(authority);
}

function tunnelledProtocols(offer: string): string | undefined {
  const protocols = listOf(offer).filter((protocol) => !HTTP_ITSELF.test(protocol));
  return protocols.length > 0 ? protocols.join(", ") : undefined;
}
