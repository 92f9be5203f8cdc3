import type { RequestSink, ResponseSink } from "../../http/exchange.ts";
import { Field, findField, Name } from "../../http/field.ts";
import { isBodiless, type RequestHead, type ResponseHead, UNKNOWN_LENGTH } from "../../http/head.ts";
import { encodeChunk, encodeLastChunk, encodeResponseHead } from "../../http/http1/encoder.ts";
import type { DecodeError, MessageListener } from "../../http/http1/message-decoder.ts";
import { RequestDecoder } from "../../http/http1/request-decoder.ts";
import { NO_BYTES } from "../../http/output.ts";
import { freeRead } from "../../net/reads.ts";
import type { Wire } from "../../net/wire.ts";
import { ORDINARY_HEAD_BYTES } from "../limits.ts";
import type { ConnectionMemory, Downstream, DownstreamProtocol } from "./protocol.ts";
import { ReadAhead } from "./read-ahead.ts";

/** Closing with bytes unread would reset the connection, and the client could lose the response (RFC 9112 §9.6). */
const LINGER_MS = 2_000;
/** TCP sends this much without waiting for the client: its initial window is ten segments (RFC 6928). */
const INITIAL_WINDOW_BYTES = 12 * 1024;
/**
 * While the gateway stops, an idle connection is closed after this long. A busy client is told with its next response
 * instead, which cannot race with a request. Another replica's pool gives an idle connection up sooner than this.
 */
const DRAIN_IDLE_MS = 2_000;
/** An HTTP/2 instance ends an empty body without stating its length, which an HTTP/1 client needs. */
const NO_CONTENT = Field.of("Content-Length", "0");

/** What the bytes that arrive next are. */
enum Reading {
  /** Nothing of the next request has come. */
  Idle,
  Head,
  Body,
  /** The request is complete and its response is not: more bytes must wait their turn. */
  Ahead,
  Tunnel,
  /** The connection is closing, so further bytes are dropped. */
  Nothing,
}

/** Serves HTTP/1.1 and HTTP/1.0 on one connection, one request at a time and in order. */
export class Http1Downstream implements DownstreamProtocol, ResponseSink, MessageListener<RequestHead> {
  readonly #downstream: Downstream;
  readonly #wire: Wire;
  readonly #decoder: RequestDecoder;
  readonly #unread = new ReadAhead();
  #reading = Reading.Idle;
  /** When a sweep first saw the connection in its present state. */
  #sinceMs: number | undefined;
  #exchange: RequestSink | undefined;
  #method = "";
  #isHttp11 = true;
  #awaitsContinue = false;
  #framing: "none" | "length" | "chunked" | "close" | "tunnel" = "length";
  #lastResponse = false;
  /** The client has said that this request is its last, and has no body that it could follow with a stray CRLF. */
  #sendsNoMore = false;
  #tunnelEnds = 0;
  #draining = false;
  #paused = false;
  #decoding = false;
  /** Whether the current read held only body bytes, and the other side has sent or copied them all. */
  #canFreeRead = false;

  constructor(downstream: Downstream) {
    this.#downstream = downstream;
    this.#wire = downstream.wire;
    this.#decoder = new RequestDecoder(this, downstream.secure);
  }

  // From the wire.

  received(bytes: Buffer): void {
    if (this.#reading === Reading.Nothing) return;
    if (bytes !== NO_BYTES) this.#unread.add(bytes);
    this.#read();
  }

  /** Outside a tunnel, a client that stops sending cannot be told from one that has left. */
  ended(): void {
    if (this.#reading === Reading.Tunnel) this.#endTunnel("request");
    else {
      const cutsUnframedBody = this.#exchange !== undefined && this.#framing === "close";
      this.#cancel();
      if (cutsUnframedBody) this.#wire.reset();
      else this.#wire.close();
    }
  }

  drained(): void {
    this.#exchange?.resume();
    this.#read();
  }

  closed(failed: boolean): void {
    if (!failed && this.#reading === Reading.Tunnel) this.#endTunnel("request");
    this.#cancel();
  }

  // From the proxy.

  get leftoverBytes(): number {
    const bytes = this.#unread.length + this.#headBytes;
    return bytes > ORDINARY_HEAD_BYTES ? bytes : 0;
  }

  memoryParts(): ConnectionMemory[] {
    if (this.leftoverBytes === 0) return [];
    return [{ bytes: this.#headBytes, exchange: this.#exchange }, { bytes: this.#unread.length }];
  }

  get #headBytes(): number {
    return this.#reading === Reading.Idle || this.#reading === Reading.Nothing ? 0 : this.#decoder.heldBytes;
  }

  sweep(nowMs: number): void {
    if (this.#exchange !== undefined || this.#wire.congested) return;
    this.#sinceMs ??= nowMs;
    const elapsedMs = nowMs - this.#sinceMs;
    const { headMs, idleConnectionMs } = this.#downstream.limits;
    if (this.#reading === Reading.Idle) {
      const closesEarly = this.#draining && !this.#downstream.inShutdownDelay;
      if (elapsedMs >= (closesEarly ? DRAIN_IDLE_MS : idleConnectionMs)) this.#wire.close();
    } else if (this.#reading === Reading.Nothing) {
      if (elapsedMs >= LINGER_MS) this.#wire.close();
    } else if (elapsedMs >= headMs) {
      if (this.#reading === Reading.Head) this.#refuse("head-timeout");
      else this.#linger();
    }
  }

  drain(): void {
    this.#draining = true;
  }

  // From the decoder.

  onHead(head: RequestHead): void {
    this.#reading = Reading.Body;
    this.#method = head.method;
    this.#isHttp11 = head.version === "1.1";
    this.#awaitsContinue = head.bodyLength !== 0 && findField(head.fields, Name.Expect) !== undefined;
    this.#lastResponse = !this.#decoder.keepAlive;
    this.#sendsNoMore = this.#lastResponse && head.bodyLength === 0 && head.upgrade === undefined;
    this.#exchange = this.#downstream.open(this);
    this.#exchange.head(head);
  }

  /** With no exchange, the response came early and the rest of the body is dropped. */
  onData(bytes: Buffer, start: number, end: number): void {
    this.#awaitsContinue = false;
    this.#canFreeRead = this.#exchange?.data(bytes, start, end) === true && end - start === bytes.length;
  }

  onEnd(trailers: Field[] | undefined): void {
    this.#enter(this.#exchange === undefined ? Reading.Idle : Reading.Ahead);
    this.#exchange?.end(trailers);
  }

  onInvalid(error: DecodeError): void {
    this.#lastResponse = true;
    if (this.#exchange !== undefined) this.#exchange.abort("malformed");
    else if (this.#reading === Reading.Head) this.#refuse(error);
    else this.#linger();
  }

  // From the exchange.

  head(head: ResponseHead): void {
    if (head.status === 101) {
      this.#framing = "tunnel";
      encodeResponseHead(this.#wire, head, false);
      this.#enter(Reading.Tunnel);
      this.#read();
    } else if (head.status >= 200) this.#finalHead(head);
    else if (this.#isHttp11 && !this.#wire.congested) {
      if (head.status === 100) this.#awaitsContinue = false;
      encodeResponseHead(this.#wire, head, false);
    }
  }

  data(bytes: Buffer, start: number, end: number): boolean {
    if (this.#framing === "none") return true;
    const wire = this.#wire;
    const done = this.#framing === "chunked" ? encodeChunk(wire, bytes, start, end) : wire.write(bytes, start, end);
    if (wire.congested) this.#exchange?.pause();
    return done;
  }

  end(trailers?: Field[]): void {
    if (this.#framing === "tunnel") {
      this.#endTunnel("response");
      return;
    }
    if (this.#framing === "chunked") encodeLastChunk(this.#wire, trailers);
    this.#exchange = undefined;
    this.#paused = false;
    if (this.#lastResponse) this.#closeAfterResponse();
    else {
      this.#enter(this.#reading === Reading.Body ? Reading.Body : Reading.Idle);
      this.#read();
    }
  }

  /** A client sees from the length or a missing last chunk that a body was cut. With neither, it needs a reset. */
  abort(): void {
    this.#exchange = undefined;
    if (this.#framing !== "close" && this.#framing !== "tunnel") this.#linger();
    else {
      this.#wire.flush();
      this.#wire.reset();
    }
  }

  pause(): void {
    this.#paused = true;
    this.#throttle();
  }

  resume(): void {
    this.#paused = false;
    this.#throttle();
  }

  progress(): number {
    // A socket can take more bytes long before it reports that it has drained, so offer them now.
    this.#wire.sendBacklog();
    return this.#wire.sentBytes;
  }

  #finalHead(head: ResponseHead): void {
    const bodiless = isBodiless(this.#method, head.status);
    if (bodiless) this.#framing = "none";
    else if (head.bodyLength !== UNKNOWN_LENGTH) this.#framing = "length";
    else this.#framing = this.#isHttp11 ? "chunked" : "close";
    // A client that was never told to continue may or may not send its body, so the connection cannot be reused.
    this.#lastResponse ||= this.#draining || this.#awaitsContinue || this.#framing === "close";
    const connection = this.#lastResponse ? "close" : this.#isHttp11 ? undefined : "keep-alive";
    if (head.bodyLength === 0 && !bodiless && !findField(head.fields, Name.ContentLength)) head.fields.push(NO_CONTENT);
    encodeResponseHead(this.#wire, head, this.#framing === "chunked", connection);
  }

  /** Parses what has been read. A nested call returns at once, so many pipelined requests cannot overflow the stack. */
  #read(): void {
    if (this.#decoding) return;
    this.#decoding = true;
    const unread = this.#unread;
    const wire = this.#wire;
    for (let bytes = unread.bytes; bytes !== undefined && this.#mayRead(); bytes = unread.bytes) {
      if (wire.work <= 0) {
        // Unparsed bytes stay in the read-ahead, so an empty read is postponed, just to be called again in a later turn.
        wire.postpone(NO_BYTES, 0);
        break;
      }
      if (this.#reading === Reading.Idle) this.#enter(Reading.Head);
      if (this.#reading !== Reading.Tunnel) unread.advanceTo(this.#decoder.decode(bytes, unread.start, wire));
      else {
        this.onData(bytes, unread.start, bytes.length);
        unread.advanceTo(bytes.length);
      }
      if (this.#canFreeRead) freeRead(bytes);
      this.#canFreeRead = false;
    }
    this.#decoding = false;
    unread.shrink();
    this.#throttle();
  }

  #mayRead(): boolean {
    if (this.#reading === Reading.Idle) return !this.#wire.congested;
    return this.#reading !== Reading.Ahead && this.#reading !== Reading.Nothing;
  }

  /** Once a request is complete there is no body to hold back, and reading on shows if the client leaves. */
  #throttle(): void {
    const paused = this.#paused && this.#reading !== Reading.Ahead;
    if (this.#reading !== Reading.Nothing && (paused || this.#unread.full)) this.#wire.pause();
    else this.#wire.resume();
  }

  #enter(reading: Reading): void {
    this.#reading = reading;
    this.#sinceMs = undefined;
  }

  #refuse(error: DecodeError | "head-timeout"): void {
    this.#method = "";
    this.#lastResponse = true;
    this.#downstream.refuse(this, error);
  }

  #endTunnel(direction: "request" | "response"): void {
    const exchange = this.#exchange;
    const bothEnded = ++this.#tunnelEnds === 2;
    if (bothEnded) this.#exchange = undefined;
    if (direction === "request") {
      this.#enter(Reading.Nothing);
      exchange?.end();
    }
    if (bothEnded) this.#wire.close();
    else if (direction === "response") this.#wire.shutdown();
  }

  #cancel(): void {
    const exchange = this.#exchange;
    this.#exchange = undefined;
    this.#stopReading();
    exchange?.abort("cancelled");
  }

  /**
   * Lingering takes several system calls, so a small response to a client that has finished goes without. Of a larger
   * one the kernel may still hold a part, which it would discard if a stray byte came after the close. Lingering also
   * sends TLS's `close_notify` alert, and keeps a stopping gateway alive until the client has read its response.
   */
  #closeAfterResponse(): void {
    const nothingMayCome = this.#sendsNoMore && this.#reading === Reading.Ahead && this.#unread.length === 0;
    const wire = this.#wire;
    const isSmall = wire.sentBytes + wire.backlogBytes + wire.length <= INITIAL_WINDOW_BYTES;
    if (!nothingMayCome || !isSmall || this.#downstream.secure || this.#draining) this.#linger();
    else {
      this.#stopReading();
      wire.close();
    }
  }

  #linger(): void {
    this.#stopReading();
    this.#wire.shutdown();
    this.#wire.resume();
  }

  #stopReading(): void {
    this.#decoder.stop();
    this.#enter(Reading.Nothing);
  }
}
