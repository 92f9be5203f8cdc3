import type { AbortReason, RequestSink, ResponseSink } from "../http/exchange.ts";
import type { Field } from "../http/field.ts";
import type { ResponseHead } from "../http/head.ts";
import type { Connection } from "../http/http2/connection.ts";
import { ErrorCode } from "../http/http2/frames.ts";
import type { HeaderList } from "../http/http2/header-list.ts";
import { Stream } from "../http/http2/stream.ts";
import type { Client } from "./client.ts";

/** A client's request, and the way back for its response. */
export class ClientStream extends Stream<RequestSink> implements ResponseSink {
  #malformed = false;
  #hasBody = false;

  start(connection: Connection, id: number, client: Client, list: HeaderList, endStream: boolean): void {
    this.open(connection, id);
    this.receivedEnd = endStream;
    const head = list.asRequest(endStream, client.secure);
    if (!head) {
      this.#malformed = !list.tooLarge;
      client.refuse(this, list.tooLarge ? "head-too-large" : "bad-request");
      connection.peerWastedStream();
      return;
    }
    this.expectedBytes = head.bodyLength;
    this.#hasBody = head.bodyLength !== 0;
    this.other = client.open(this);
    this.other.head(head);
    if (endStream) this.receivedAll(undefined);
  }

  head(head: ResponseHead): void {
    this.sentEnd = head.status >= 200 && head.bodyLength === 0;
    this.connection?.writer.response(this.id, head, this.sentEnd);
  }

  override end(trailers?: Field[]): void {
    this.detach();
    // A client may finish its upload before it reads, so take the rest while the response is queued.
    if (this.queuedBytes > 0) this.resume();
    super.end(trailers);
  }

  abort(_: AbortReason, resetCode?: number): void {
    this.detach();
    // Neither code may pass: one would make a cut response look whole, the other a request look unprocessed.
    const misleads = resetCode === ErrorCode.none || resetCode === ErrorCode.refusedStream;
    this.reset(resetCode === undefined || misleads ? ErrorCode.internal : resetCode);
  }

  onHeaders(list: HeaderList, endStream: boolean): void {
    this.onTrailers(list, endStream);
  }

  protected receivedAll(trailers: Field[] | undefined): void {
    this.other?.end(this.#hasBody ? trailers : undefined);
  }

  /** RFC 9113 §8.1: a reset with no error asks the client to stop sending, and keep the response. */
  protected sentAll(): void {
    if (this.#malformed) this.reset(ErrorCode.protocol);
    else if (this.receivedEnd) this.close();
    else this.reset(ErrorCode.none);
  }

  protected reasonFor(): AbortReason {
    return "cancelled";
  }
}
