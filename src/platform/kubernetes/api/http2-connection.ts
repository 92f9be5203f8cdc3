import { once } from "node:events";
import http2, { type ClientHttp2Session, type ClientHttp2Stream, type OutgoingHttpHeaders } from "node:http2";
import { isIP } from "node:net";
import { type ConnectionOptions, connect, type TLSSocket } from "node:tls";
import { urlToHttpOptions } from "node:url";
import type { Cancel, Clock } from "../../../model/clock.ts";
import { type Answer, type Attempt, StaleConnection } from "./transport.ts";

const { NGHTTP2_CANCEL, NGHTTP2_REFUSED_STREAM } = http2.constants;

const HANDSHAKE_TIMEOUT_MS = 10_000;
/** A new connection that has not opened after this long may lead to a server that is down, so calls stop waiting. */
const STUCK_AFTER_MS = 2_000;
/** After a call has waited this long the server is pinged, and it has as long again to answer the ping. */
const PING_AFTER_MS = 1_000;
/** With the protocol's default of 64 KiB, a page of a list would take many round trips, and hold up other answers. */
const STREAM_WINDOW_BYTES = 4 * 1024 * 1024;
const CONNECTION_WINDOW_BYTES = 1024 * 1024 * 1024;
/** TCP keep-alives stop a NAT or a load balancer from forgetting an idle connection. */
const KEEP_ALIVE_MS = 15_000;

/** One HTTP/2 connection to the API server. */
export class Http2Connection {
  /**
   * The protocol that the server chose. The connection is closed again unless that is `h2`. A `stuck` handshake goes on,
   * because the network may only be slow.
   */
  readonly negotiated: Promise<"h2" | "http/1.1" | "stuck">;
  readonly tls: ConnectionOptions;
  /** A retired connection takes no more calls, and closes when it has none. */
  #state: "connecting" | "stuck" | "open" | "retired" | "closed" = "connecting";
  readonly #clock: Clock;
  readonly #socket: TLSSocket;
  #session: ClientHttp2Session | undefined;
  #calls = 0;
  #streamLimit = 1;
  #hasAnswered = false;
  #cancelPingDeadline: Cancel | undefined;

  constructor(server: URL, tls: ConnectionOptions, clock: Clock) {
    const host = urlToHttpOptions(server).hostname ?? "";
    const servername = tls.servername ?? (isIP(host) ? undefined : host);
    this.tls = tls;
    this.#clock = clock;
    const port = Number(server.port || 443);
    this.#socket = connect({ ...tls, host, port, servername, ALPNProtocols: ["h2", "http/1.1"] });
    this.#socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
    // An idle connection must not keep a command from ending. A call's deadline keeps the process running.
    this.#socket.unref();
    this.negotiated = new Promise((resolve, reject) => {
      const cancel = clock.after(STUCK_AFTER_MS, () => {
        if (this.#state === "connecting") this.#state = "stuck";
        resolve("stuck");
      });
      void this.#negotiate(server).finally(cancel).then(resolve, reject);
    });
  }

  get open(): boolean {
    // The session's events come a little after its state has changed.
    return this.#state === "open" && !this.#session?.closed && !this.#session?.destroyed;
  }

  get closed(): boolean {
    return this.#state === "closed";
  }

  /** Whether a call can be sent now, or may be once the connection is open. */
  get hasRoom(): boolean {
    return this.#state === "connecting" || (this.open && this.#calls < this.#streamLimit);
  }

  /** Call only while the connection is open and has room. */
  send(attempt: Attempt): Promise<Answer> {
    attempt.beforeSend();
    const { body, signal } = attempt;
    const reused = this.#hasAnswered;
    const stream = (this.#session as ClientHttp2Session).request(headersOf(attempt), { endStream: body === undefined });
    if (body !== undefined) stream.end(body);
    this.#calls++;
    const cancelPing = this.#clock.after(PING_AFTER_MS, () => this.#ping());
    signal.addEventListener("abort", () => stream.close(NGHTTP2_CANCEL));
    return new Promise((resolve, reject) => {
      let failure: Error | undefined;
      stream.on("response", (headers) => {
        cancelPing();
        this.#hasAnswered = true;
        resolve({ status: headers[":status"] ?? 0, headers, body: bodyOf(stream) });
      });
      stream.on("error", (error) => {
        failure = error;
      });
      stream.on("close", () => {
        cancelPing();
        this.#calls--;
        if (this.#state === "retired") this.retire();
        const message = failure?.message ?? "the connection closed before the answer";
        // A server refuses only streams that it has not acted on (RFC 9113, section 8.7).
        const stale = stream.rstCode === NGHTTP2_REFUSED_STREAM || (reused && this.#session?.destroyed);
        reject(stale ? new StaleConnection(message) : new Error(message));
      });
    });
  }

  retire(): void {
    if (this.#state !== "open" && this.#state !== "retired") return;
    this.#state = "retired";
    if (this.#calls === 0) this.destroy();
  }

  destroy(): void {
    this.#state = "closed";
    this.#cancelPingDeadline?.();
    this.#session?.destroy();
    this.#socket.destroy();
  }

  async #negotiate(server: URL): Promise<"h2" | "http/1.1"> {
    const failed = Promise.withResolvers<never>();
    const cancel = this.#clock.after(HANDSHAKE_TIMEOUT_MS, () =>
      failed.reject(new Error(`no connection after ${HANDSHAKE_TIMEOUT_MS} ms`)),
    );
    const end = (error?: unknown): void => {
      failed.reject(error instanceof Error ? error : new Error("the connection closed during its handshake"));
      this.destroy();
    };
    this.#socket.on("error", end).on("close", end);
    try {
      await Promise.race([once(this.#socket, "secureConnect"), failed.promise]);
      if (this.#socket.alpnProtocol !== "h2") return "http/1.1";
      const settings = { enablePush: false, initialWindowSize: STREAM_WINDOW_BYTES };
      const session = http2.connect(server.origin, { createConnection: () => this.#socket, settings });
      this.#session = session;
      // An API server sends GOAWAY when it stops, when the connection is idle, and at random to spread its clients.
      session.on("error", end).on("close", end);
      session.on("goaway", () => this.retire());
      session.on("remoteSettings", ({ maxConcurrentStreams = Number.POSITIVE_INFINITY }) => {
        // A server may allow no streams for a while. A call is then refused, which is better than connecting without end.
        this.#streamLimit = Math.max(1, maxConcurrentStreams);
      });
      await Promise.race([once(session, "remoteSettings"), failed.promise]);
      session.setLocalWindowSize(CONNECTION_WINDOW_BYTES);
      this.#state = "open";
      return "h2";
    } finally {
      cancel();
      if (!this.open) this.destroy();
    }
  }

  /**
   * A connection can die without a sign, and every call would then follow the others into it. It is retired and not
   * destroyed, because a server that is only slow may yet answer the calls that it has.
   */
  #ping(): void {
    if (!this.open || this.#cancelPingDeadline) return;
    this.#cancelPingDeadline = this.#clock.after(PING_AFTER_MS, () => this.retire());
    this.#session?.ping(() => {
      this.#cancelPingDeadline?.();
      this.#cancelPingDeadline = undefined;
    });
  }
}

function headersOf({ url, options, body }: Attempt): OutgoingHttpHeaders {
  return {
    ":method": options.method,
    ":path": url.pathname + url.search,
    ...(options.headers as OutgoingHttpHeaders),
    ...(body !== undefined && { "content-length": Buffer.byteLength(body) }),
  };
}

/** `node:http2` ends a cancelled stream as if it were whole. */
async function* bodyOf(stream: ClientHttp2Stream): AsyncGenerator<Buffer> {
  yield* stream;
  if (stream.rstCode === NGHTTP2_CANCEL) throw new Error("the answer was cut short");
}
