import type { AbortCause, AbortReason, RequestSink, ResponseSink } from "../http/exchange.ts";
import { MAX_STREAMS } from "../http/http2/connection.ts";
import type { Wire } from "../http/wire.ts";
import type { Clock } from "../model/clock.ts";
import type { Endpoint } from "../model/endpoint.ts";
import type { Dial } from "./dial.ts";
import { type ConnectionOwner, Http2Connection } from "./http2-connection.ts";
import { type Dispatcher, UpstreamStream } from "./http2-stream.ts";
import type { Pool } from "./pool.ts";

function ignore(): void {}

/** Fills each connection to its stream limit before it opens another: fewer connections mean fewer system calls. */
export class Http2Pool implements Pool, Dispatcher, ConnectionOwner {
  /** Refusing streams is how a healthy server recycles a connection, and by then a window or two of each has gone. */
  readonly replayBytes = 1024 * 1024;
  readonly #endpoint: Endpoint;
  readonly #clock: Clock;
  readonly #dial: Dial;
  #connections: Http2Connection[] = [];
  /** In order of arrival. */
  readonly #waiting = new Set<UpstreamStream>();
  /** Connections that are being dialled, or await their SETTINGS. */
  #opening = 0;
  /** What the last connection allowed. */
  #expectedStreamLimit = MAX_STREAMS;
  #serving = false;
  #closed = false;

  constructor(endpoint: Endpoint, clock: Clock, dial: Dial) {
    this.#dial = dial;
    this.#endpoint = endpoint;
    this.#clock = clock;
  }

  open(response: ResponseSink): RequestSink {
    return new UpstreamStream(this, response);
  }

  sweep(nowMs: number): boolean {
    for (const connection of this.#connections) {
      if (this.#endpoint.retired) connection.retire();
      connection.sweep(nowMs);
    }
    return this.#connections.length + this.#opening > 0;
  }

  close(): void {
    this.#closed = true;
    this.#giveUp("failed", 0);
    for (const connection of this.#connections) connection.wire.reset();
  }

  dispatch(stream: UpstreamStream): boolean {
    const connection = this.#withRoom();
    if (connection) stream.send(connection, connection.nextStreamId());
    else {
      this.#waiting.add(stream);
      this.#dialEnough();
    }
    return connection !== undefined;
  }

  withdraw(stream: UpstreamStream): void {
    this.#waiting.delete(stream);
  }

  settled(connection: Http2Connection, failure?: AbortReason, cause?: AbortCause): void {
    if (failure) {
      this.#failedToOpen(failure, cause);
      return;
    }
    this.#opening--;
    this.#expectedStreamLimit = connection.streamLimit;
    this.hasRoom();
    this.#dialEnough();
  }

  hasRoom(): void {
    // Sending one request may end another, which calls this again.
    if (this.#waiting.size === 0 || this.#serving) return;
    this.#serving = true;
    try {
      for (const stream of this.#waiting) {
        const connection = this.#withRoom();
        if (!connection) break;
        this.#waiting.delete(stream);
        stream.sendAfterWait(connection, connection.nextStreamId());
      }
    } finally {
      this.#serving = false;
    }
  }

  forget(connection: Http2Connection): void {
    this.#connections = this.#connections.filter((other) => other !== connection);
  }

  #withRoom(): Http2Connection | undefined {
    const connections = this.#connections;
    for (let index = 0; index < connections.length; index++) if (connections[index]?.hasRoom) return connections[index];
    return undefined;
  }

  #dialEnough(): void {
    while (this.#opening * this.#expectedStreamLimit < this.#waiting.size) {
      this.#opening++;
      this.#dial({
        connected: (wire) => this.#connected(wire),
        connectFailed: (reason, cause) => this.#failedToOpen(reason, cause),
        received: ignore,
        ended: ignore,
        drained: ignore,
        closed: ignore,
      });
    }
  }

  #connected(wire: Wire): void {
    const connection = new Http2Connection(wire, this, this.#clock.nowMs());
    wire.reader = connection;
    this.#connections.push(connection);
    if (this.#closed) wire.reset();
  }

  #failedToOpen(reason: AbortReason, cause?: AbortCause): void {
    this.#opening--;
    this.#giveUp(reason, this.#opening * this.#expectedStreamLimit, cause);
  }

  /** Fails all waiting requests but the first `kept`. They leave the list first, since each may come straight back. */
  #giveUp(reason: AbortReason, kept: number, cause?: AbortCause): void {
    const streams = [...this.#waiting].slice(kept);
    for (const stream of streams) this.#waiting.delete(stream);
    for (const stream of streams) stream.giveUp(reason, cause);
  }
}
