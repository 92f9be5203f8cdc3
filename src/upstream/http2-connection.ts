import type { AbortCause } from "../http/exchange.ts";
import { Connection, MAX_STREAMS } from "../http/http2/connection.ts";
import type { PeerSettings } from "../http/http2/frame-reader.ts";
import { ConnectionError, ErrorCode, MAX_STREAM_ID } from "../http/http2/frames.ts";
import type { Stream } from "../http/http2/stream.ts";
import type { Wire } from "../http/wire.ts";

const IDLE_MS = 30_000;
const HANDSHAKE_MS = 10_000;
/**
 * Servers end a connection that resets too many streams (nghttp2: 1,000), with every client's requests on it.
 * Retiring it earlier keeps one client's cancellations from hurting the others.
 */
const MAX_RESETS = 500;

export interface ConnectionOwner {
  /** Its handshake is over, with a failure if it will never take a stream. Called once. */
  settled(connection: Http2Connection, failure?: "refused" | "unreachable" | "failed", cause?: AbortCause): void;
  /** It may have room for a stream. */
  hasRoom(): void;
  forget(connection: Http2Connection): void;
}

/** A connection to an instance. It takes no stream before the server's SETTINGS tell how many it may. */
export class Http2Connection extends Connection {
  streamLimit = 0;
  readonly #owner: ConnectionOwner;
  readonly #openedAtMs: number;
  #settled = false;
  #retired = false;
  #resets = 0;

  constructor(wire: Wire, owner: ConnectionOwner, nowMs: number) {
    super(wire, "client");
    this.#owner = owner;
    this.#openedAtMs = nowMs;
  }

  /** Some servers (Go's) let one unread upload use up the connection's window. New requests then go elsewhere. */
  get hasRoom(): boolean {
    return this.streams.size < this.streamLimit && this.sendWindow > 0 && !this.#retired && !this.finished;
  }

  nextStreamId(): number {
    this.lastStreamId += this.lastStreamId === 0 ? 1 : 2;
    if (this.lastStreamId === MAX_STREAM_ID) this.#retired = true;
    return this.lastStreamId;
  }

  retire(): void {
    this.#retired = true;
    this.#settle("unreachable", "connect-timeout");
    this.finishIfDone();
  }

  sweep(nowMs: number): void {
    if (this.finished) this.linger(nowMs);
    else if (this.#settled ? this.idleMs(nowMs) >= IDLE_MS : nowMs - this.#openedAtMs >= HANDSHAKE_MS) this.retire();
  }

  override closed(failed: boolean): void {
    super.closed(failed);
    this.#owner.forget(this);
    this.#settle("refused");
  }

  override onSettings(settings: PeerSettings): void {
    super.onSettings(settings);
    const limit = settings.maxConcurrentStreams ?? (this.#settled ? this.streamLimit : MAX_STREAMS);
    this.streamLimit = Math.min(limit, MAX_STREAMS);
    if (this.#settled) this.#owner.hasRoom();
    else if (limit > 0) this.#settle();
  }

  onGoAway(lastStreamId: number): void {
    this.lossCause = "goaway";
    this.#retired = true;
    this.#settle("refused");
    for (const stream of this.streams.values())
      if (stream.id > lastStreamId) stream.lost(ErrorCode.refusedStream, "goaway");
    this.finishIfDone();
  }

  override resetStream(id: number, code: number): void {
    super.resetStream(id, code);
    if (++this.#resets >= MAX_RESETS) this.#retired = true;
  }

  override remove(stream: Stream): void {
    super.remove(stream);
    this.#owner.hasRoom();
  }

  protected override fail(error: ConnectionError): void {
    super.fail(error);
    this.#settle("failed");
  }

  protected onOtherHeaders(id: number): void {
    if (id > this.lastStreamId || id % 2 === 0) throw new ConnectionError(ErrorCode.protocol, "unrequested response");
  }

  protected get retired(): boolean {
    return this.#retired;
  }

  #settle(failure?: "refused" | "unreachable" | "failed", cause = this.lossCause): void {
    if (this.#settled) return;
    this.#settled = true;
    this.#owner.settled(this, failure, cause);
  }
}
