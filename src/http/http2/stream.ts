// Flow control is backpressure. Received DATA goes straight to the other side of the exchange; while that side is
// paused the stream's window is not refilled, so the sender stops within one window and no other stream notices.
// DATA that may not be sent yet is queued, and the other side is paused until the queue is empty.

import type { ByteStream } from "../byte-stream.ts";
import type { AbortCause, AbortReason, RequestSink, ResponseSink } from "../exchange.ts";
import type { Field } from "../field.ts";
import { UNKNOWN_LENGTH } from "../head.ts";
import type { FrameWriter } from "./frame-writer.ts";
import { ErrorCode, MAX_FRAME_BYTES, MAX_WINDOW_BYTES } from "./frames.ts";
import type { HeaderList } from "./header-list.ts";
import { SendQueue } from "./send-queue.ts";
import type { StreamTable } from "./stream-table.ts";

/** A receive window doubles up to this while its stream keeps flowing, so that distance does not limit speed. */
const LARGEST_WINDOW_BYTES = 1024 * 1024;

/** What a stream needs of the connection that carries it. */
export interface StreamConnection {
  readonly wire: ByteStream;
  readonly writer: FrameWriter;
  readonly streams: StreamTable<Stream>;
  /** The streams with queued data. */
  readonly blocked: Set<Stream>;
  readonly initialSendWindow: number;
  readonly initialReceiveWindow: number;
  sendWindow: number;
  /** What the streams may still add to their receive windows, all together. */
  spareWindowBytes: number;
  /** How much of the send window a stream may use, given what it has sent and the peer has not acknowledged. */
  usableWindow(unacknowledgedBytes: number): number;
  /** Something still refers to the bytes being read, so they must not be freed. */
  keepRead(): void;
  resetStream(id: number, code: number): void;
  /** The peer reset a stream, or made us reset it. Called only while reading, so it may throw a `ConnectionError`. */
  peerWastedStream(): void;
  remove(stream: Stream): void;
}

/** One HTTP/2 stream as one side of an exchange. Subclasses add the heads, which differ by direction. */
export abstract class Stream<Other extends RequestSink | ResponseSink = RequestSink | ResponseSink> {
  id = 0;
  /** When a sweep first saw queued data that has not moved since, or 0. */
  protected stalledSinceMs = 0;
  /** The other side of the exchange, until the exchange is over. */
  protected other: Other | undefined;
  /** Set while the stream is open. */
  protected connection: StreamConnection | undefined;
  /** Our side of the stream has ended. */
  sentEnd = false;
  protected receivedEnd = false;
  /** What the body being received still lacks of its declared length. */
  protected expectedBytes = UNKNOWN_LENGTH;
  /** Whether the body may end short of that. The subclass then sees `expectedBytes` above 0 in `receivedAll`. */
  protected mayEndShort = false;
  #sendWindow = 0;
  #unacknowledgedBytes = 0;
  #receiveWindow = 0;
  #receiveWindowSize = 0;
  #paused = false;
  #queue: SendQueue | undefined;
  #endsAfterQueue = false;
  #trailers: Field[] | undefined;

  abstract onHeaders(list: HeaderList, endStream: boolean): void;
  /** The peer's message is complete. */
  protected abstract receivedAll(trailers: Field[] | undefined): void;
  /** Our message is complete. */
  protected abstract sentAll(): void;
  /** Why the exchange ends, given the peer's reset code, or none if the connection was lost. */
  protected abstract reasonFor(resetCode: number | undefined): AbortReason;

  protected get blocked(): boolean {
    return this.#queue !== undefined;
  }

  /** What is still queued of a message that has ended. */
  get leftoverBytes(): number {
    return this.#endsAfterQueue ? (this.#queue?.length ?? 0) : 0;
  }

  data(bytes: Buffer, start: number, end: number): boolean {
    const { connection } = this;
    if (!connection || this.sentEnd) return true;
    while (start < end && !this.#queue) {
      const sent = this.#sendFrame(connection, bytes, start, end);
      if (sent === 0) break;
      start += sent;
    }
    if (start === end) return true;
    this.#queue ??= new SendQueue();
    const copied = this.#queue.push(bytes, start, end);
    connection.blocked.add(this);
    this.other?.pause();
    return copied;
  }

  end(trailers?: Field[]): void {
    const { connection } = this;
    if (!connection) return;
    if (this.#queue) {
      this.#endsAfterQueue = true;
      this.#trailers = trailers;
      return;
    }
    if (!this.sentEnd) connection.writer.endStream(this.id, trailers);
    this.sentEnd = true;
    this.sentAll();
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    this.#paused = false;
    this.#refillWindow();
  }

  progress(): number {
    const { connection } = this;
    if (!connection) return 0;
    connection.wire.sendBacklog();
    // With both windows open the queue waits only for the socket, which all streams share.
    return this.#usableWindow(connection) > 0 ? connection.wire.sentBytes : (this.#queue?.length ?? 0);
  }

  onData(endStream: boolean, bytes: Buffer, start: number, end: number, windowBytes: number): void {
    const fault = this.#countData(endStream, end - start, windowBytes);
    if (fault !== ErrorCode.none) {
      this.reject(fault);
      return;
    }
    this.receivedEnd = endStream;
    const { connection, other } = this;
    if (start < end && other && !other.data(bytes, start, end)) connection?.keepRead();
    if (endStream) this.receivedAll(undefined);
    else this.#refillWindow();
  }

  /** Also for a change of the peer's initial window, which may be negative. Returns false on overflow. */
  growSendWindow(increment: number): boolean {
    this.#sendWindow += increment;
    if (increment > 0) this.#unacknowledgedBytes = Math.max(0, this.#unacknowledgedBytes - increment);
    return this.#sendWindow <= MAX_WINDOW_BYTES;
  }

  /** Sends one frame of the queue, if the windows allow. Returns whether it did. */
  sendQueued(): boolean {
    const { connection } = this;
    const queue = this.#queue;
    if (!connection || !queue) return false;
    const { bytes, start, end } = queue.first;
    const sent = this.#sendFrame(connection, bytes, start, end);
    if (sent === 0) return false;
    this.stalledSinceMs = 0;
    queue.consume(sent);
    if (queue.length > 0) return true;
    this.#queue = undefined;
    connection.blocked.delete(this);
    if (this.#endsAfterQueue) this.end(this.#trailers);
    else this.other?.resume();
    return true;
  }

  /** The peer reset the stream, or with no code, the connection is gone. */
  lost(resetCode?: number, cause?: AbortCause): void {
    this.close();
    this.detach()?.abort(this.reasonFor(resetCode), resetCode, cause);
  }

  /** Resets the stream and ends its exchange. */
  cut(code: number): void {
    this.reset(code);
    this.detach()?.abort(this.reasonFor(ErrorCode.internal), undefined, "invalid-response");
  }

  /** Cuts the stream for a frame that breaks the rules. */
  reject(code: number): void {
    const { connection } = this;
    this.cut(code);
    connection?.peerWastedStream();
  }

  protected open(connection: StreamConnection, id: number): void {
    this.connection = connection;
    this.id = id;
    this.#sendWindow = connection.initialSendWindow;
    this.#receiveWindow = connection.initialReceiveWindow;
    this.#receiveWindowSize = connection.initialReceiveWindow;
    connection.streams.add(this);
  }

  protected onTrailers(list: HeaderList, endStream: boolean): void {
    const trailers = list.asTrailers();
    if (this.receivedEnd) this.reject(ErrorCode.streamClosed);
    else if (!trailers || !endStream || this.expectedBytes > 0) this.reject(ErrorCode.protocol);
    else {
      this.receivedEnd = true;
      this.receivedAll(trailers);
    }
  }

  /** Ends the exchange, and returns its other side for one last call. */
  protected detach(): Other | undefined {
    const { other } = this;
    this.other = undefined;
    return other;
  }

  protected reset(code: number): void {
    this.connection?.resetStream(this.id, code);
    this.close();
  }

  protected close(): void {
    const { connection } = this;
    if (!connection) return;
    if (this.#queue) connection.blocked.delete(this);
    this.#queue = undefined;
    this.connection = undefined;
    connection.spareWindowBytes += this.#receiveWindowSize - connection.initialReceiveWindow;
    connection.remove(this);
  }

  /** Charges a DATA frame to the window and the declared length. Returns the code of any rule that it breaks. */
  #countData(endStream: boolean, bodyBytes: number, windowBytes: number): number {
    if (this.receivedEnd) return ErrorCode.streamClosed;
    this.#receiveWindow -= windowBytes;
    if (this.#receiveWindow < 0) return ErrorCode.flowControl;
    if (this.expectedBytes === UNKNOWN_LENGTH) return ErrorCode.none;
    this.expectedBytes -= bodyBytes;
    const short = endStream && this.expectedBytes > 0 && !this.mayEndShort;
    return this.expectedBytes < 0 || short ? ErrorCode.protocol : ErrorCode.none;
  }

  #usableWindow(connection: StreamConnection): number {
    return Math.min(this.#sendWindow, connection.usableWindow(this.#unacknowledgedBytes));
  }

  /** Returns how many bytes it sent. */
  #sendFrame(connection: StreamConnection, bytes: Buffer, start: number, end: number): number {
    const count = Math.min(end - start, MAX_FRAME_BYTES, this.#usableWindow(connection));
    if (count <= 0 || connection.wire.congested) return 0;
    this.#sendWindow -= count;
    this.#unacknowledgedBytes += count;
    connection.sendWindow -= count;
    connection.writer.data(this.id, bytes, start, start + count);
    return count;
  }

  #refillWindow(): void {
    const { connection } = this;
    const size = this.#receiveWindowSize;
    if (!connection || this.#paused || this.receivedEnd || this.#receiveWindow > size / 2) return;
    const growth = this.other ? Math.min(size, LARGEST_WINDOW_BYTES - size, connection.spareWindowBytes) : 0;
    connection.spareWindowBytes -= growth;
    this.#receiveWindowSize += growth;
    connection.writer.windowUpdate(this.id, this.#receiveWindowSize - this.#receiveWindow);
    this.#receiveWindow = this.#receiveWindowSize;
  }
}
