import type { Clock } from "../../../model/clock.ts";
import { Http2Connection } from "./http2-connection.ts";
import { type Answer, type Attempt, StaleConnection, type Transport } from "./transport.ts";

/**
 * Sends many calls on one connection, so that a crowd of wake-ups does not wait for a TLS handshake each. When the
 * server's limit of streams is reached it opens another connection, since a call must never wait for another's answer.
 */
export class Http2Transport implements Transport {
  readonly #clock: Clock;
  readonly #fallback: Transport;
  #connections: Http2Connection[] = [];
  /** The server, or a load balancer in front of it, chose HTTP/1.1 in the latest handshake. */
  #declined = false;

  constructor(clock: Clock, fallback: Transport) {
    this.#clock = clock;
    this.#fallback = fallback;
  }

  async send(attempt: Attempt): Promise<Answer> {
    while (!this.#declined) {
      attempt.signal.throwIfAborted();
      const connection = this.#connectionFor(attempt);
      const outcome = connection.open ? "h2" : await connection.negotiated;
      if (outcome === "http/1.1") this.#declined = true;
      // On a connection of its own, the call may reach another server.
      if (outcome !== "h2") break;
      if (!connection.open) throw new StaleConnection("the server closed a new connection at once");
      if (connection.hasRoom) return connection.send(attempt);
    }
    return this.#fallback.send(attempt);
  }

  renewConnections(): void {
    for (const connection of this.#connections) connection.retire();
    // The next connection may reach another server.
    this.#declined = false;
  }

  close(): void {
    for (const connection of this.#connections) connection.destroy();
  }

  #connectionFor({ url, options }: Attempt): Http2Connection {
    const { ca, cert, key, servername, rejectUnauthorized } = options;
    const tls = { ca, cert, key, servername, ...(rejectUnauthorized === false && { rejectUnauthorized }) };
    // A client certificate belongs to the connection, so a renewed one needs a new connection.
    for (const known of this.#connections) {
      if (!Bun.deepEquals(known.tls, tls)) known.retire();
      else if (known.hasRoom) return known;
    }
    const connection = new Http2Connection(url, tls, this.#clock);
    this.#connections = [...this.#connections.filter(({ closed }) => !closed), connection];
    return connection;
  }
}
