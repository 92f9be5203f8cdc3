import type { RequestSink, ResponseSink } from "../http/exchange.ts";
import type { Clock } from "../model/clock.ts";
import type { Endpoint } from "../model/workload/endpoint.ts";
import type { Dial } from "./dial.ts";
import { type ConnectionOwner, Http1Connection } from "./http1-connection.ts";
import type { Pool } from "./pool.ts";

/** Shorter than any common server's own limit (gunicorn's is 2 s), so a request seldom meets a closing connection. */
const IDLE_MS = 1_500;

export class Http1Pool implements Pool, ConnectionOwner {
  readonly replayBytes = 64 * 1024;
  readonly #endpoint: Endpoint;
  readonly #dial: Dial;
  readonly #all = new Set<Http1Connection>();
  /** The most recently used is last and is taken first, so connections that are not needed grow old and are closed. */
  readonly #idle: Http1Connection[] = [];
  /** A connection counts as idle from the sweep before its release, which spares each request a reading of the clock. */
  #sweptAtMs: number;

  constructor(endpoint: Endpoint, clock: Clock, dial: Dial) {
    this.#dial = dial;
    this.#endpoint = endpoint;
    this.#sweptAtMs = clock.nowMs();
  }

  get hasIdle(): boolean {
    return this.#idle.length > 0;
  }

  open(response: ResponseSink): RequestSink {
    const connection = (this.#endpoint.retired ? undefined : this.#idle.pop()) ?? new Http1Connection(this);
    connection.response = response;
    return connection;
  }

  sweep(nowMs: number): boolean {
    const fresh = this.#endpoint.retired ? -1 : this.#idle.findIndex((idle) => nowMs - idle.idleSinceMs < IDLE_MS);
    for (const connection of this.#idle.splice(0, fresh < 0 ? this.#idle.length : fresh)) connection.abort();
    this.#sweptAtMs = nowMs;
    return this.#all.size > 0;
  }

  close(): void {
    for (const connection of this.#all) this.#abandon(connection);
  }

  dial(connection: Http1Connection): void {
    this.#all.add(connection);
    this.#dial(connection, () => this.#abandon(connection));
  }

  release(connection: Http1Connection): void {
    connection.idleSinceMs = this.#sweptAtMs;
    this.#idle.push(connection);
  }

  forget(connection: Http1Connection): void {
    this.#all.delete(connection);
    const index = this.#idle.indexOf(connection);
    if (index >= 0) this.#idle.splice(index, 1);
  }

  /** A connection that still has an exchange is abandoned only after an exception, so the instance is not blamed. */
  #abandon(connection: Http1Connection): void {
    const { response } = connection;
    this.forget(connection);
    connection.abort();
    response?.abort("failed", undefined, "internal-error");
  }
}
