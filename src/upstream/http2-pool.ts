import type { AbortCause, AbortReason, RequestSink, ResponseSink } from "../http/exchange.ts";
import { type Field, findField, Name } from "../http/field.ts";
import { type RequestHead, UNKNOWN_LENGTH } from "../http/head.ts";
import { MAX_STREAMS } from "../http/http2/connection.ts";
import type { Clock } from "../model/clock.ts";
import type { Endpoint } from "../model/workload/endpoint.ts";
import type { Wire } from "../net/wire.ts";
import type { Dial } from "./dial.ts";
import { type ConnectionOwner, Http2Connection } from "./http2-connection.ts";
import { ServerLimits } from "./http2-limits.ts";
import { type Dispatcher, UpstreamStream } from "./http2-stream.ts";
import type { Pool } from "./pool.ts";

function ignore(): void {}

/**
 * Fills each connection to its stream limit before it opens another: fewer connections mean fewer system calls.
 * A request that might make the server end its connection has one to itself for as long as it is open.
 */
export class Http2Pool implements Pool, Dispatcher, ConnectionOwner {
  /** A healthy server recycles a connection by refusing streams, which may each have sent a window or two. */
  readonly replayBytes = 1024 * 1024;
  readonly #endpoint: Endpoint;
  readonly #clock: Clock;
  readonly #dial: Dial;
  #connections: Http2Connection[] = [];
  readonly #limits = new ServerLimits();
  /** The fields of requests that were on a connection when it broke off. Copies of a head share its fields. */
  #suspects: WeakSet<Field[]> | undefined;
  /** The requests that wait for a connection, in order of arrival. */
  readonly #waiting = new Set<UpstreamStream>();
  readonly #waitingExclusive = new Set<UpstreamStream>();
  /** Connections that are being dialled, or await their SETTINGS. */
  #opening = 0;
  /** The stream limit of the latest connection, which the next one will probably have too. */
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
    stream.needsOwnConnection = this.#isRisky(stream.request);
    const connection = this.#withRoomFor(stream);
    if (connection) stream.send(connection, connection.nextStreamId());
    else {
      (stream.needsOwnConnection ? this.#waitingExclusive : this.#waiting).add(stream);
      this.#dialEnough();
    }
    return connection !== undefined;
  }

  withdraw(stream: UpstreamStream): void {
    this.#waiting.delete(stream);
    this.#waitingExclusive.delete(stream);
  }

  suspect({ fields }: RequestHead): void {
    this.#suspects = (this.#suspects ?? new WeakSet()).add(fields);
  }

  settled(connection: Http2Connection, failure?: AbortReason, cause?: AbortCause): void {
    if (failure) {
      this.#failedToOpen(failure, cause, connection.wire.handshakeError);
      return;
    }
    this.#opening--;
    this.#expectedStreamLimit = connection.streamLimit;
    // The connection's SETTINGS may have named a lower limit on heads.
    for (const stream of this.#waiting) {
      stream.needsOwnConnection = this.#isRisky(stream.request);
      if (stream.needsOwnConnection && this.#waiting.delete(stream)) this.#waitingExclusive.add(stream);
    }
    this.hasRoom();
    this.#dialEnough();
  }

  hasRoom(): void {
    // Sending one request may end another, which calls this again.
    if (this.#waiting.size + this.#waitingExclusive.size === 0 || this.#serving) return;
    this.#serving = true;
    try {
      this.#serve(this.#waiting);
      this.#serve(this.#waitingExclusive);
    } finally {
      this.#serving = false;
    }
  }

  forget(connection: Http2Connection): void {
    this.#connections = this.#connections.filter((other) => other !== connection);
  }

  /** Whether the request might make the server end its connection. Announced trailers might, being of any size. */
  #isRisky(request: RequestHead): boolean {
    const { bodyLength, fields } = request;
    if (bodyLength === UNKNOWN_LENGTH && findField(fields, Name.Trailer)) return true;
    return !this.#limits.takesHead(request) || this.#suspects?.has(fields) === true;
  }

  #serve(waiting: Set<UpstreamStream>): void {
    for (const stream of waiting) {
      const connection = this.#withRoomFor(stream);
      if (!connection) return;
      waiting.delete(stream);
      stream.sendAfterWait(connection, connection.nextStreamId());
    }
  }

  #withRoomFor(stream: UpstreamStream): Http2Connection | undefined {
    const connections = this.#connections;
    for (let index = 0; index < connections.length; index++)
      if (connections[index]?.takes(stream)) return connections[index];
    return undefined;
  }

  #dialEnough(): void {
    while ((this.#opening - this.#waitingExclusive.size) * this.#expectedStreamLimit < this.#waiting.size) {
      this.#opening++;
      this.#dial({
        connected: (wire) => this.#connected(wire),
        connectFailed: (reason, cause, detail) => this.#failedToOpen(reason, cause, detail),
        received: ignore,
        ended: ignore,
        drained: ignore,
        closed: ignore,
      });
    }
  }

  #connected(wire: Wire): void {
    const connection = new Http2Connection(wire, this, this.#clock.nowMs(), this.#limits);
    connection.writer.secure = this.#endpoint.tls !== undefined;
    wire.reader = connection;
    this.#connections.push(connection);
    if (this.#closed) wire.reset();
  }

  #failedToOpen(reason: AbortReason, cause?: AbortCause, detail?: string): void {
    this.#opening--;
    this.#giveUp(reason, this.#opening, cause, detail);
  }

  /**
   * Fails the waiting requests that this many connections cannot take. All are withdrawn before any is told, because
   * each may be sent again at once.
   */
  #giveUp(reason: AbortReason, connections: number, cause?: AbortCause, detail?: string): void {
    const shared = Math.ceil(this.#waiting.size / this.#expectedStreamLimit);
    const streams = [
      ...[...this.#waiting].slice(connections * this.#expectedStreamLimit),
      ...[...this.#waitingExclusive].slice(Math.max(0, connections - shared)),
    ];
    for (const stream of streams) this.withdraw(stream);
    for (const stream of streams) stream.giveUp(reason, cause, detail);
  }
}
