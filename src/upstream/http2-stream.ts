import type { AbortCause, AbortReason, RequestSink, ResponseSink } from "../http/exchange.ts";
import type { Field } from "../http/field.ts";
import type { RequestHead } from "../http/head.ts";
import type { Connection } from "../http/http2/connection.ts";
import { ErrorCode } from "../http/http2/frames.ts";
import type { HeaderList } from "../http/http2/header-list.ts";
import { Stream } from "../http/http2/stream.ts";

/** Interim responses are outside flow control. */
const MAX_INTERIM_RESPONSES = 32;

/** Finds requests a place on a connection. */
export interface Dispatcher {
  /** Calls `send` now and returns true, or calls `sendAfterWait` or `giveUp` later. */
  dispatch(stream: UpstreamStream): boolean;
  withdraw(stream: UpstreamStream): void;
}

/** A request to an instance, and the source of its response. */
export class UpstreamStream extends Stream<ResponseSink> implements RequestSink {
  readonly #dispatcher: Dispatcher;
  #request: RequestHead | undefined;
  #method = "";
  #interimResponses = 0;
  #responding = false;
  #hasBody = false;

  constructor(dispatcher: Dispatcher, response: ResponseSink) {
    super();
    this.#dispatcher = dispatcher;
    this.other = response;
  }

  head(head: RequestHead): void {
    this.#request = head;
    this.#method = head.method;
    if (!this.#dispatcher.dispatch(this)) this.other?.pause();
  }

  send(connection: Connection, id: number): void {
    const request = this.#request as RequestHead;
    this.#request = undefined;
    this.open(connection, id);
    this.sentEnd = request.bodyLength === 0;
    connection.writer.request(id, request);
  }

  sendAfterWait(connection: Connection, id: number): void {
    this.send(connection, id);
    this.other?.resume();
  }

  giveUp(reason: AbortReason, cause?: AbortCause): void {
    this.detach()?.abort(reason, undefined, cause);
  }

  abort(): void {
    this.detach();
    if (this.#request) this.#dispatcher.withdraw(this);
    this.reset(ErrorCode.cancel);
  }

  override onData(endStream: boolean, bytes: Buffer, start: number, end: number, windowBytes: number): void {
    if (this.#responding) super.onData(endStream, bytes, start, end, windowBytes);
    else this.reject(ErrorCode.protocol);
  }

  onHeaders(list: HeaderList, endStream: boolean): void {
    if (this.#responding) {
      this.onTrailers(list, endStream);
      return;
    }
    const head = list.asResponse(endStream, this.#method);
    if (!head || (head.status < 200 && ++this.#interimResponses > MAX_INTERIM_RESPONSES)) {
      this.reject(ErrorCode.protocol);
      return;
    }
    this.#responding = head.status >= 200;
    this.#hasBody = head.bodyLength !== 0;
    this.expectedBytes = this.#hasBody ? list.contentLength : 0;
    this.receivedEnd = endStream;
    this.other?.head(head);
    if (endStream) this.receivedAll(undefined);
  }

  protected receivedAll(trailers: Field[] | undefined): void {
    if (this.sentEnd) this.close();
    else this.reset(ErrorCode.cancel);
    this.detach()?.end(this.#hasBody ? trailers : undefined);
  }

  protected sentAll(): void {}

  protected reasonFor(resetCode: number | undefined): AbortReason {
    if (this.#responding || this.#interimResponses > 0) return "failed";
    if (resetCode === ErrorCode.refusedStream) return "refused";
    return resetCode === undefined && this.id > 1 ? "stale" : "failed";
  }
}
