import type { RequestSink, ResponseSink } from "../http/exchange.ts";
import { KEEP_ALIVE_PROBE_MS, type Transport, Wire, type WireReader } from "../http/wire.ts";
import type { Clock } from "../model/clock.ts";
import { type Cause, failureOf } from "../model/failure.ts";
import type { Client, ClientProtocol, Leftover } from "./client.ts";
import { Exchange } from "./exchange.ts";
import { Http1Client } from "./http1-client.ts";
import { Http2Client } from "./http2-client.ts";
import type { Limits } from "./limits.ts";
import type { Origin } from "./origin.ts";
import type { Shared } from "./shared.ts";
import type { Holding } from "./shedding.ts";

/** Enough of the HTTP/2 preface to tell it from any HTTP/1 request. */
const PREFACE_START = Buffer.from("PRI * HTTP/2.0");
/** How long a connection that has sent nothing may delay a shutdown. */
const DRAIN_SILENCE_MS = 1_000;

/** One accepted connection: finds out which protocol it speaks, and then hands its bytes to that. */
export class ClientConnection implements Client, WireReader {
  readonly wire: Wire;
  readonly secure: boolean;
  readonly clock: Clock;
  readonly limits: Limits;
  readonly #shared: Shared;
  readonly #origin: Origin;
  readonly #onClosed: (connection: ClientConnection) => void;
  readonly #openedAtMs: number;
  #protocol: ClientProtocol | undefined;
  #firstBytes: Buffer | undefined;
  #draining = false;
  #probed = false;
  #sentBytes = 0;
  #sentAtMs = 0;

  constructor(transport: Transport, origin: Origin, shared: Shared, onClosed: (connection: ClientConnection) => void) {
    this.wire = new Wire(transport, this);
    this.secure = origin.entrance === "https";
    this.clock = shared.clock;
    this.limits = shared.limits;
    this.#shared = shared;
    this.#origin = origin;
    this.#onClosed = onClosed;
    this.#openedAtMs = shared.clock.nowMs();
  }

  /** Bytes in memory that no open exchange counts: what finished responses left, large heads, and read-ahead. */
  get leftoverBytes(): number {
    return this.#leftOnWire + (this.#protocol?.leftoverBytes ?? 0);
  }

  get #leftOnWire(): number {
    return this.#origin.openExchanges === 0 ? this.wire.backlogBytes : 0;
  }

  /** The parts of `leftoverBytes`. A request's head counts against its revision. */
  holdings(): Holding[] {
    const leftovers: Leftover[] = [
      { bytes: this.#leftOnWire, isResponse: true },
      ...(this.#protocol?.leftovers() ?? []),
    ];
    return leftovers
      .filter(({ bytes }) => bytes > 0)
      .map((leftover) => {
        const { bytes, exchange, isResponse } = leftover;
        const cause = isResponse ? "buffer-budget" : "head-budget";
        const queue = exchange instanceof Exchange ? exchange.queue : undefined;
        return { bytes, owner: queue ?? cause, drop: () => this.#drop(leftover, cause) };
      });
  }

  report(cause: Cause, detail?: string): void {
    this.#shared.failures.report(failureOf(cause, "unsent", detail), {}, this.clock.nowMs());
  }

  open(response: ResponseSink): RequestSink {
    return new Exchange(this.#shared, this.#origin, response);
  }

  refuse(response: ResponseSink, cause: Cause): void {
    new Exchange(this.#shared, this.#origin, response).fail(cause);
  }

  speak(protocol: "http/1.1" | "h2"): ClientProtocol {
    this.#protocol = protocol === "h2" ? new Http2Client(this) : new Http1Client(this);
    if (this.#draining) this.#protocol.drain();
    return this.#protocol;
  }

  received(bytes: Buffer, start?: number): void {
    if (this.#protocol !== undefined) {
      this.#protocol.received(bytes, start);
      return;
    }
    const first = this.#firstBytes === undefined ? bytes : Buffer.concat([this.#firstBytes, bytes]);
    const length = Math.min(first.length, PREFACE_START.length);
    const likePreface = PREFACE_START.compare(first, 0, length, 0, length) === 0;
    this.#firstBytes = likePreface && length < PREFACE_START.length ? first : undefined;
    if (this.#firstBytes === undefined) this.speak(likePreface ? "h2" : "http/1.1").received(first);
  }

  ended(): void {
    if (this.#protocol === undefined) this.wire.close();
    else this.#protocol.ended();
  }

  drained(): void {
    this.#protocol?.drained();
  }

  closed(failed: boolean): void {
    try {
      this.#protocol?.closed(failed);
    } finally {
      this.#onClosed(this);
    }
  }

  drain(): void {
    this.#draining = true;
    this.#protocol?.drain();
  }

  sweep(nowMs: number): void {
    const { wire } = this;
    const ageMs = nowMs - this.#openedAtMs;
    // Most connections end sooner, and are spared the system calls.
    if (!this.#probed && ageMs >= KEEP_ALIVE_PROBE_MS) {
      this.#probed = true;
      wire.transport.setKeepAlive?.(true, KEEP_ALIVE_PROBE_MS);
    }
    // A slow reader makes room in the socket long before the socket reports that it has drained.
    if (this.#leftOnWire > 0 && nowMs - this.#sentAtMs >= this.limits.stalledClientMs) wire.transportDrained();
    if (this.#leftOnWire === 0 || wire.sentBytes !== this.#sentBytes) this.#sentAtMs = nowMs;
    this.#sentBytes = wire.sentBytes;
    if (nowMs - this.#sentAtMs >= this.limits.stalledClientMs) {
      this.report("client-stalled");
      wire.reset();
    } else if (this.#protocol !== undefined) this.#protocol.sweep(nowMs);
    else if (ageMs >= (this.#draining ? DRAIN_SILENCE_MS : this.limits.headMs)) wire.close();
  }

  #drop({ exchange, cut }: Leftover, cause: Cause): void {
    try {
      if (exchange instanceof Exchange) exchange.fail(cause);
      else {
        this.report(cause);
        if (cut) cut();
        else this.wire.reset();
      }
    } catch (error) {
      this.wire.fault(error);
    }
  }
}
