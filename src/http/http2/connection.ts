import type { ByteStream, ByteStreamReader } from "../byte-stream.ts";
import type { AbortCause } from "../exchange.ts";
import { MAX_HEAD_BYTES } from "../head.ts";
import { HEAD_WORK } from "../work.ts";
import { type FrameHandler, FrameReader, type PeerSettings } from "./frame-reader.ts";
import { FrameWriter } from "./frame-writer.ts";
import { ConnectionError, DEFAULT_WINDOW_BYTES, ErrorCode, MAX_WINDOW_BYTES, PREFACE, Setting } from "./frames.ts";
import { HeaderList } from "./header-list.ts";
import { HpackDecoder } from "./hpack-decoder.ts";
import type { Stream, StreamConnection } from "./stream.ts";
import { StreamTable } from "./stream-table.ts";

/** Streams that are open at once on one connection, on either side. */
export const MAX_STREAMS = 256;
/** PING and SETTINGS acknowledgements that the peer has asked for and not read. */
const MAX_QUEUED_REPLIES = 1_000;
/** This window is refilled as soon as DATA arrives, so only the streams' own windows hold a sender back. */
const CONNECTION_WINDOW_BYTES = 16 * 1024 * 1024;
/** What a connection's streams may add to their receive windows, all together. */
const WINDOW_GROWTH_BYTES = 8 * 1024 * 1024;
/** Connections to workloads are few and fast, so their streams start with a larger window than a client's. */
const UPSTREAM_WINDOW_BYTES = 128 * 1024;
/** Closing a socket with unread input resets it, which can destroy the GOAWAY on its way. */
const LINGER_MS = 2_000;

/** What both ends of an HTTP/2 connection do alike (RFC 9113 §5 and §6). Only clients open streams. */
export abstract class Connection implements ByteStreamReader, FrameHandler, StreamConnection {
  readonly streams = new StreamTable<Stream>();
  readonly blocked = new Set<Stream>();
  readonly writer: FrameWriter;
  readonly initialReceiveWindow: number;
  initialSendWindow = DEFAULT_WINDOW_BYTES;
  sendWindow = DEFAULT_WINDOW_BYTES;
  spareWindowBytes = WINDOW_GROWTH_BYTES;
  protected readonly reader: FrameReader;
  protected lastStreamId = 0;
  /** Frames may still arrive for streams up to this one, sent before the peer saw our reset. */
  protected highestResetId = 0;
  /** No more frames are read or written. */
  protected finished = false;
  /** Why the connection is ending, if that is more than a close. */
  protected lossCause: AbortCause | undefined;
  readonly #decoder = new HpackDecoder();
  /** DATA that has arrived since the connection's receive window was last refilled. */
  #receivedBytes = 0;
  #queuedReplies = 0;
  #readIsKept = false;
  #sweptStreamId = 0;
  #idleSinceMs = 0;
  #finishedAtMs = 0;

  constructor(
    readonly wire: ByteStream,
    readonly side: "server" | "client",
  ) {
    const isServer = side === "server";
    this.reader = new FrameReader(this, isServer);
    this.writer = new FrameWriter(wire);
    this.initialReceiveWindow = isServer ? DEFAULT_WINDOW_BYTES : UPSTREAM_WINDOW_BYTES;
    if (!isServer) wire.write(PREFACE, 0, PREFACE.length);
    this.writer.settings([
      isServer ? [Setting.maxConcurrentStreams, MAX_STREAMS] : [Setting.enablePush, 0],
      [Setting.initialWindowSize, this.initialReceiveWindow],
      [Setting.maxHeaderListSize, MAX_HEAD_BYTES],
    ]);
    this.writer.windowUpdate(0, CONNECTION_WINDOW_BYTES - DEFAULT_WINDOW_BYTES);
  }

  abstract onGoAway(lastStreamId: number, code: number): void;
  /** A header block for a stream that is not open. */
  protected abstract onOtherHeaders(id: number, list: HeaderList, endStream: boolean, dependsOnItself: boolean): void;
  /** Whether the connection takes no more streams, and closes after the last. */
  protected abstract get retired(): boolean;

  received(bytes: Buffer, start = 0): void {
    if (this.finished) return;
    if (!this.wire.congested) this.#queuedReplies = 0;
    if (start === 0) this.#readIsKept = false;
    try {
      const reached = this.reader.feed(bytes, start, this.wire);
      if (reached < bytes.length) this.wire.postpone(bytes, reached);
      else if (!this.#readIsKept) this.wire.freeRead(bytes);
    } catch (error) {
      if (!(error instanceof ConnectionError)) throw error;
      this.fail(error);
    }
  }

  ended(): void {
    this.#loseStreams();
    this.wire.close();
  }

  drained(): void {
    this.#queuedReplies = 0;
    this.sendBlocked();
  }

  closed(failed: boolean): void {
    if (failed) this.lossCause ??= "connection-reset";
    this.#loseStreams();
  }

  onData(id: number, endStream: boolean, bytes: Buffer, start: number, end: number, windowBytes: number): void {
    this.#receivedBytes += windowBytes;
    if (this.#receivedBytes >= CONNECTION_WINDOW_BYTES / 4) {
      this.writer.windowUpdate(0, this.#receivedBytes);
      this.#receivedBytes = 0;
    }
    const stream = this.#stream(id);
    if (stream) stream.onData(endStream, bytes, start, end, windowBytes);
    else if (id > this.highestResetId) {
      this.resetStream(id, ErrorCode.streamClosed);
      this.peerWastedStream();
    }
  }

  onHeaders(id: number, endStream: boolean, dependsOnItself: boolean, bytes: Buffer, start: number, end: number): void {
    // A block is decoded even if it will be dropped, because it changes the HPACK table.
    const list = new HeaderList(this.side === "client");
    this.#decoder.decode(bytes, start, end, list);
    // Both sizes count as work, because a few bytes can stand for many fields, and many bytes for none.
    this.wire.work -= HEAD_WORK + ((end - start + list.sizeBytes) >> 6);
    const stream = this.streams.get(id);
    if (stream && dependsOnItself) stream.reject(ErrorCode.protocol);
    else if (stream) stream.onHeaders(list, endStream);
    else if (!this.finished) this.onOtherHeaders(id, list, endStream, dependsOnItself);
  }

  /** If the stream was never opened it cannot be reset, so the whole connection fails. */
  onSelfDependency(id: number): void {
    this.#stream(id)?.reject(ErrorCode.protocol);
  }

  onReset(id: number, code: number): void {
    const stream = this.#stream(id);
    if (!stream) return;
    this.wire.work -= HEAD_WORK;
    const wasted = !stream.sentEnd;
    stream.lost(code);
    if (wasted) this.peerWastedStream();
  }

  onSettings({ headerTableSize, initialWindowSize }: PeerSettings): void {
    this.#countReply();
    this.writer.settingsAck();
    if (headerTableSize !== undefined) this.writer.owesTableUpdate = true;
    if (initialWindowSize === undefined) return;
    const change = initialWindowSize - this.initialSendWindow;
    this.initialSendWindow = initialWindowSize;
    this.wire.work -= this.streams.size;
    for (const stream of this.streams.values()) {
      if (!stream.growSendWindow(change)) throw new ConnectionError(ErrorCode.flowControl, "window too large");
    }
    this.sendBlocked();
  }

  onPing(isAck: boolean, payload: Buffer): void {
    if (isAck) return;
    this.#countReply();
    this.writer.ping(payload, true);
  }

  onWindowUpdate(id: number, increment: number): void {
    if (id === 0) {
      const wasShut = this.usableWindow(MAX_WINDOW_BYTES) <= 0;
      this.sendWindow += increment;
      if (increment === 0) throw new ConnectionError(ErrorCode.protocol, "empty window update");
      if (this.sendWindow > MAX_WINDOW_BYTES) throw new ConnectionError(ErrorCode.flowControl, "window too large");
      if (wasShut) this.sendBlocked();
      return;
    }
    const stream = this.#stream(id);
    if (!stream) return;
    if (increment === 0) stream.reject(ErrorCode.protocol);
    else if (!stream.growSendWindow(increment)) stream.reject(ErrorCode.flowControl);
    else while (stream.sendQueued());
  }

  usableWindow(_unacknowledgedBytes: number): number {
    return this.sendWindow;
  }

  keepRead(): void {
    this.#readIsKept = true;
  }

  resetStream(id: number, code: number): void {
    this.highestResetId = Math.max(this.highestResetId, id);
    this.writer.reset(id, code);
  }

  peerWastedStream(): void {}

  remove(stream: Stream): void {
    this.streams.remove(stream);
    this.finishIfDone();
  }

  protected finishIfDone(): void {
    if (this.streams.size > 0 || this.finished || !this.retired) return;
    this.finished = true;
    if (this.side === "client") this.writer.goAway(0, ErrorCode.none);
    this.wire.shutdown();
  }

  protected fail({ code, message }: ConnectionError): void {
    if (this.finished) return;
    this.lossCause = "invalid-response";
    this.writer.goAway(this.side === "server" ? this.acceptedStreamId : 0, code, message);
    this.#loseStreams();
    this.wire.shutdown();
  }

  /** The last stream that may have been processed. */
  protected get acceptedStreamId(): number {
    return this.lastStreamId;
  }

  /** How long the connection has had no stream, as far as the sweeps that call this have seen. */
  protected idleMs(nowMs: number): number {
    if (this.streams.size > 0 || this.lastStreamId !== this.#sweptStreamId) this.#idleSinceMs = 0;
    this.#sweptStreamId = this.lastStreamId;
    this.#idleSinceMs ||= nowMs;
    return nowMs - this.#idleSinceMs;
  }

  /** Sweeps call this on a finished connection. It closes the socket if the peer has not done so in time. */
  protected linger(nowMs: number): void {
    if (this.wire.congested && this.side === "server") return;
    this.#finishedAtMs ||= nowMs;
    if (nowMs - this.#finishedAtMs < LINGER_MS) return;
    if (this.wire.congested) this.wire.reset();
    else this.wire.close();
  }

  /** The open stream, or nothing for one that has closed. */
  #stream(id: number): Stream | undefined {
    const stream = this.streams.get(id);
    if (!stream && (id > this.lastStreamId || id % 2 === 0)) {
      throw new ConnectionError(ErrorCode.protocol, "frame on a stream that was never opened");
    }
    return stream;
  }

  #countReply(): void {
    if (++this.#queuedReplies > MAX_QUEUED_REPLIES) {
      throw new ConnectionError(ErrorCode.enhanceYourCalm, "too many control frames");
    }
  }

  /** Sends one frame of each blocked stream in turn, so that a large body starves no other. */
  protected sendBlocked(): void {
    for (const stream of this.blocked) {
      if (this.sendWindow <= 0 || this.wire.congested) return;
      this.wire.work--;
      // A set's iteration also visits what is added to it meanwhile.
      if (stream.sendQueued() && this.blocked.delete(stream)) this.blocked.add(stream);
    }
  }

  #loseStreams(): void {
    this.finished = true;
    for (const stream of this.streams.values()) stream.lost(undefined, this.lossCause);
  }
}
