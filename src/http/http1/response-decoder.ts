import type { Field } from "../field.ts";
import { FIELD_VALUE, SPACE } from "../grammar.ts";
import { isBodiless, type RequestHead, type ResponseHead, UNKNOWN_LENGTH, withoutFalseLength } from "../head.ts";
import { ConnectionFields, listOf } from "./connection-fields.ts";
import {
  afterLineEnd,
  CHUNKED,
  type Framing,
  INTERIM,
  INVALID,
  MessageDecoder,
  type MessageListener,
  NO_LINE,
  skip,
  UNTIL_CLOSE,
} from "./message-decoder.ts";
import { minorVersionAt, spells, VERSION_LENGTH } from "./start-line.ts";

/** After a 101, everything that follows is the body. */
export class ResponseDecoder extends MessageDecoder<ResponseHead> {
  /** Whether the latest response lets the connection be used again. */
  keepAlive = false;
  protected readonly keepsHead = false;
  #method = "GET";
  #offer: string | undefined;
  #status = 0;
  #reason = "";
  #minorVersion = 1;

  /** A response's framing depends on its request. */
  expect(request: Pick<RequestHead, "method" | "upgrade">): void {
    this.#method = request.method;
    this.#offer = request.upgrade;
  }

  protected startLine(bytes: Buffer, at: number, end: number): number {
    this.#minorVersion = minorVersionAt(bytes, at, end);
    const statusEnd = at + VERSION_LENGTH + 4;
    if (this.#minorVersion < 0 || statusEnd >= end || bytes[statusEnd - 4] !== SPACE) return NO_LINE;
    let status = 0;
    for (let next = statusEnd - 3; next < statusEnd; next++) {
      const digit = (bytes[next] as number) - 0x30;
      if (digit < 0 || digit > 9) return NO_LINE;
      status = status * 10 + digit;
    }
    if (status < 100) return NO_LINE;
    this.#status = status;
    const hasReason = bytes[statusEnd] === SPACE;
    const reasonStart = hasReason ? statusEnd + 1 : statusEnd;
    const reasonEnd = hasReason ? skip(FIELD_VALUE, bytes, reasonStart, end) : statusEnd;
    if (!spells(bytes, reasonStart, reasonEnd, this.#reason)) {
      this.#reason = bytes.toString("latin1", reasonStart, reasonEnd);
    }
    return afterLineEnd(bytes, reasonEnd, end);
  }

  protected finishHead(fields: Field[], listener: MessageListener<ResponseHead>): Framing {
    const connection = new ConnectionFields(fields);
    const status = this.#status;
    const modern = this.#minorVersion === 1;
    let framing = connection.framing;
    if (framing === INVALID || (framing === CHUNKED && !modern)) return INVALID;
    if (status === 101 && !this.#offered(connection.upgrade)) return INVALID;
    if (status === 101) framing = UNTIL_CLOSE;
    else if (status < 200) framing = INTERIM;
    else if (isBodiless(this.#method, status)) framing = 0;
    this.keepAlive = framing !== UNTIL_CLOSE && !connection.close && (modern || connection.keepAlive);
    listener.onHead({
      status,
      reason: this.#reason,
      fields: withoutFalseLength(status, fields),
      bodyLength: framing === CHUNKED || framing === UNTIL_CLOSE ? UNKNOWN_LENGTH : Math.max(0, framing),
      upgrade: status === 101 ? connection.upgrade : undefined,
    });
    return framing;
  }

  /** A server may switch only to what the client offered (RFC 9110 §7.8). */
  #offered(upgrade: string | undefined): boolean {
    const offers = listOf(this.#offer?.toLowerCase() ?? "");
    const chosen = listOf(upgrade?.toLowerCase() ?? "");
    return chosen.length > 0 && chosen.every((protocol) => offers.includes(protocol));
  }
}
