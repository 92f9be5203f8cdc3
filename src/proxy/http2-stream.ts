import type { AbortReason, RequestSink, ResponseSink } from "../http/exchange.ts";
import { Field } from "../http/field.ts";
import { isGrpc, type RequestHead, type ResponseHead, UNKNOWN_LENGTH } from "../http/head.ts";
import type { Connection } from "../http/http2/connection.ts";
import { ErrorCode } from "../http/http2/frames.ts";
import type { HeaderList } from "../http/http2/header-list.ts";
import { Stream } from "../http/http2/stream.ts";
import type { Client } from "./client.ts";

const GRPC_UNAVAILABLE = [Field.of("grpc-status", "14"), Field.of("grpc-message", "The stream was cut.")];

/** A client's request, and the way back for its response. */
export class ClientStream extends Stream<RequestSink> implements ResponseSink {
  #malformed = false;
  #request: RequestHead | undefined;
  /** A 200 has started, and trailers may end it at any point. */
  #streaming = false;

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
    this.#request = head;
    this.other = client.open(this);
    this.other.head(head);
    if (endStream) this.receivedAll(undefined);
  }

  head(head: ResponseHead): void {
    this.#streaming = head.status === 200 && head.bodyLength === UNKNOWN_LENGTH;
    this.sentEnd = head.status >= 200 && head.bodyLength === 0;
    this.connection?.writer.response(this.id, head, this.sentEnd);
  }

  override end(trailers?: Field[]): void {
    this.detach();
    super.end(trailers);
    // A client may finish its upload before it reads, so take the rest while the response is queued.
    this.resume();
  }

  abort(_: AbortReason, resetCode?: number): void {
    // gRPC reads a reset as INTERNAL. A lost connection is UNAVAILABLE, on which clients call again.
    if (resetCode === undefined && this.#streaming && !this.blocked && isGrpc(this.#request as RequestHead)) {
      this.end(GRPC_UNAVAILABLE);
      return;
    }
    this.detach();
    // Neither code may pass: one would make a cut response look whole, the other a request look unprocessed.
    const misleads = resetCode === ErrorCode.none || resetCode === ErrorCode.refusedStream;
    this.reset(resetCode === undefined || misleads ? ErrorCode.internal : resetCode);
  }

  onHeaders(list: HeaderList, endStream: boolean): void {
    this.onTrailers(list, endStream);
  }

  protected receivedAll(trailers: Field[] | undefined): void {
    this.other?.end(this.#request?.bodyLength === 0 ? undefined : trailers);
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
