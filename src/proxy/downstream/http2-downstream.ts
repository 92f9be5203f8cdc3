import { Connection, MAX_STREAMS } from "../../http/http2/connection.ts";
import { ConnectionError, ErrorCode, MAX_STREAM_ID } from "../../http/http2/frames.ts";
import type { HeaderList } from "../../http/http2/header-list.ts";
import type { StreamTable } from "../../http/http2/stream-table.ts";
import type { Wire } from "../../net/wire.ts";
import { ORDINARY_HEAD_BYTES } from "../limits.ts";
import { DownstreamStream } from "./http2-stream.ts";
import type { ConnectionMemory, Downstream, DownstreamProtocol } from "./protocol.ts";

/**
 * A stream that is reset costs us work but does not count against the client's stream limit, so resets are rate-limited
 * (CVE-2023-44487). Each new stream earns half a reset.
 */
const RESET_BURST = 1_000;
const RESETS_PER_SECOND = 100;
const RESETS_PER_STREAM = 0.5;
/** Heads are outside flow control, so a client that reads nothing is not read either once this much waits for it. */
const MAX_BACKLOG_BYTES = 1024 * 1024;
/** How long the first GOAWAY may take to arrive, if the client does not answer the PING that follows it. */
const GOAWAY_ROUND_TRIP_MS = 2_000;
const GOAWAY_PING = Buffer.from("shutdown");

/** Closing takes two GOAWAYs, so that requests already on their way are still served (RFC 9113 §6.8). */
type Phase = { kind: "serving" } | { kind: "warned"; atMs: number } | { kind: "closing"; acceptedStreamId: number };

/** Serves HTTP/2 on one client connection. */
export class Http2Downstream extends Connection implements DownstreamProtocol {
  declare readonly wire: Wire;
  declare readonly streams: StreamTable<DownstreamStream>;
  readonly #downstream: Downstream;
  #phase: Phase = { kind: "serving" };
  #resetsLeft = RESET_BURST;
  #sweptAtMs = 0;
  #inHeadSinceMs = 0;

  constructor(downstream: Downstream) {
    super(downstream.wire, "server");
    this.#downstream = downstream;
  }

  /** What finished responses have left waiting for the client's flow control, large heads, and input not yet parsed. */
  get leftoverBytes(): number {
    let bytes = this.#inputBytes;
    for (const { leftoverBytes, largeHeadBytes } of this.streams.values()) bytes += leftoverBytes + largeHeadBytes;
    return bytes;
  }

  memoryParts(): ConnectionMemory[] {
    return [{ bytes: this.#inputBytes }, ...[...this.streams.values()].flatMap((stream) => stream.memoryParts())];
  }

  get #inputBytes(): number {
    const bytes = this.reader.heldBytes + this.wire.postponedBytes;
    return bytes > ORDINARY_HEAD_BYTES ? bytes : 0;
  }

  override received(bytes: Buffer, start?: number): void {
    super.received(bytes, start);
    if (this.wire.backlogBytes > MAX_BACKLOG_BYTES) this.wire.pause();
  }

  override drained(): void {
    this.wire.resume();
    super.drained();
  }

  drain(): void {
    if (this.#phase.kind !== "serving" || this.finished) return;
    this.#phase = { kind: "warned", atMs: this.#downstream.clock.nowMs() };
    this.writer.goAway(MAX_STREAM_ID, ErrorCode.none);
    this.writer.ping(GOAWAY_PING, false);
  }

  sweep(nowMs: number): void {
    if (this.finished) {
      this.linger(nowMs);
      return;
    }
    const { headMs, idleConnectionMs } = this.#downstream.limits;
    this.#earnResets(((nowMs - (this.#sweptAtMs || nowMs)) / 1000) * RESETS_PER_SECOND);
    this.#sweptAtMs = nowMs;

    this.#inHeadSinceMs = this.reader.inHead ? this.#inHeadSinceMs || nowMs : 0;
    if (this.#inHeadSinceMs > 0 && nowMs - this.#inHeadSinceMs >= headMs) {
      this.fail(new ConnectionError(ErrorCode.enhanceYourCalm, "head timeout"));
      return;
    }
    for (const stream of this.streams.values()) stream.sweep(nowMs, this.#downstream);
    if (this.idleMs(nowMs) >= idleConnectionMs) this.drain();
    if (this.#phase.kind === "warned" && nowMs - this.#phase.atMs >= GOAWAY_ROUND_TRIP_MS) this.#stopAccepting();
  }

  override onPing(isAck: boolean, payload: Buffer): void {
    super.onPing(isAck, payload);
    if (isAck && this.#phase.kind === "warned" && payload.equals(GOAWAY_PING)) this.#stopAccepting();
  }

  /** We open no streams, so there is nothing to stop. The client closes when it is done. */
  onGoAway(): void {}

  override peerWastedStream(): void {
    if (--this.#resetsLeft < 0) throw new ConnectionError(ErrorCode.enhanceYourCalm, "too many reset streams");
  }

  protected onOtherHeaders(id: number, list: HeaderList, endStream: boolean, dependsOnItself: boolean): void {
    this.#inHeadSinceMs = 0;
    if (id % 2 === 0) throw new ConnectionError(ErrorCode.protocol, "even stream identifier");
    if (id <= this.lastStreamId) {
      if (id > this.highestResetId) throw new ConnectionError(ErrorCode.protocol, "HEADERS on a closed stream");
      return;
    }
    this.lastStreamId = id;
    if (dependsOnItself || this.retired || this.streams.size >= MAX_STREAMS) {
      this.resetStream(id, dependsOnItself ? ErrorCode.protocol : ErrorCode.refusedStream);
      if (this.streams.size >= MAX_STREAMS) this.#downstream.report?.("stream-limit");
      this.peerWastedStream();
      return;
    }
    this.#earnResets(RESETS_PER_STREAM);
    new DownstreamStream().start(this, id, this.#downstream, list, endStream);
  }

  protected override fail(error: ConnectionError): void {
    if (!this.finished && error.code === ErrorCode.enhanceYourCalm)
      this.#downstream.report?.("http2-limit", error.message);
    super.fail(error);
  }

  protected get retired(): boolean {
    return this.#phase.kind === "closing";
  }

  protected override get acceptedStreamId(): number {
    return this.#phase.kind === "closing" ? this.#phase.acceptedStreamId : this.lastStreamId;
  }

  #earnResets(count: number): void {
    this.#resetsLeft = Math.min(RESET_BURST, this.#resetsLeft + count);
  }

  #stopAccepting(): void {
    this.#phase = { kind: "closing", acceptedStreamId: this.lastStreamId };
    this.writer.goAway(this.lastStreamId, ErrorCode.none);
    this.finishIfDone();
  }
}
