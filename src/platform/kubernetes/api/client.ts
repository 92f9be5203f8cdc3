import type { RequestOptions } from "node:https";
import { StringDecoder } from "node:string_decoder";
import { type Clock, sleep } from "../../../model/clock.ts";
import type { Logger } from "../../../model/logger.ts";
import { FIELD_MANAGER } from "../../../model/object.ts";
import { messageOf } from "../../../model/util/errors.ts";
import type { Credentials } from "./credentials.ts";
import { Http1Transport } from "./http1-transport.ts";
import { Http2Transport } from "./http2-transport.ts";
import { type Answer, StaleConnection, type Transport } from "./transport.ts";

const CALL_TIMEOUT_MS = 10_000;
/** Getting the credentials reads files, which a crowd of wake-ups should not do for each call. */
const REUSE_CREDENTIALS_MS = 1_000;
const THROTTLED_RETRIES = 3;
const LONGEST_RETRY_AFTER_MS = 5_000;

export const MERGE_PATCH = "application/merge-patch+json";
export const APPLY_PATCH = "application/apply-patch+yaml";
export const JSON_PATCH = "application/json-patch+json";

export type Query = Record<string, string | number | boolean | undefined>;

export interface Call {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Query;
  body?: unknown;
  contentType?: string;
  /** The deadline for sending the request and reading all of the response. */
  timeoutMs?: number;
  /** The call is expected to fail at times, so a missing answer does not mark the API server as unreachable. */
  optional?: boolean;
  signal?: AbortSignal;
  /** Runs just before each attempt is sent. If it throws, the attempt is not sent. */
  guard?: () => void;
}

/** A failed call. The status is 0 when no whole answer came. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** How long to wait before making the same call again. Absent if the client should not retry it. */
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

/** The call's result, or undefined if it fails with one of these statuses. */
export function unlessStatus<T>(statuses: number[], call: Promise<T>): Promise<T | undefined> {
  return call.catch((error) => (hasStatus(error, ...statuses) ? undefined : Promise.reject(error)));
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof ApiError && statuses.includes(error.status);
}

/**
 * Plain JSON calls to the API server, each with a deadline. The library's generated client cannot do TLS under Bun,
 * drops fields that it does not know, and takes over a second to type a large list.
 */
export class ApiClient {
  /** Counts failed calls. The answers "not found", "conflict" and "gone" are part of normal work, and do not count. */
  errors = 0;
  readonly #credentials: Credentials;
  /**
   * For watches. Each has a connection to itself, so that they use up none of the streams that wake-ups need, and one
   * connection that dies does not silence them all.
   */
  readonly #http1: Http1Transport;
  /** For all other calls. */
  readonly #calls: Transport;
  #reachable = true;
  #recent: { options: RequestOptions; untilMs: number } | undefined;

  constructor(
    credentials: Credentials,
    readonly clock: Clock,
    readonly logger: Logger,
    readonly fieldManager = FIELD_MANAGER,
  ) {
    this.#credentials = credentials;
    const { server, proxied } = credentials;
    this.#http1 = new Http1Transport(server);
    this.#calls = server.protocol === "https:" && !proxied ? new Http2Transport(clock, this.#http1) : this.#http1;
  }

  async json<T>(call: Call): Promise<T> {
    const text = await this.text(call);
    try {
      return JSON.parse(text);
    } catch {
      // `node:http2` ends a stream that is reset with NO_ERROR as if it were whole, so only the JSON shows the cut.
      this.errors++;
      throw new ApiError(0, "the answer was cut short, or is not JSON");
    }
  }

  async text(call: Call): Promise<string> {
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#exchange(this.#calls, call, readText);
      } catch (error) {
        if (!(error instanceof ApiError) || error.retryAfterMs === undefined || attempt === THROTTLED_RETRIES)
          throw error;
        if (error.retryAfterMs > 0) await sleep(this.clock, error.retryAfterMs);
      }
    }
  }

  /** Reads a streamed response that has one JSON value on each line, such as a watch, until the stream ends. */
  lines<T>(call: Call, opened: () => void, each: (value: T) => void): Promise<void> {
    return this.#exchange(this.#http1, call, async ({ body }) => {
      opened();
      const decoder = new StringDecoder();
      let rest = "";
      for await (const chunk of body) {
        const lines = (rest + decoder.write(chunk)).split("\n");
        rest = lines.pop() ?? "";
        for (const line of lines) if (line) each(JSON.parse(line));
      }
    });
  }

  close(): void {
    this.#http1.close();
    this.#calls.close();
  }

  async #exchange<T>(transport: Transport, call: Call, read: (answer: Answer) => Promise<T>): Promise<T> {
    const { url, options } = await this.prepare(call);
    call.signal?.throwIfAborted();
    const body = call.body === undefined ? undefined : JSON.stringify(call.body);
    const timeoutMs = call.timeoutMs ?? CALL_TIMEOUT_MS;
    const outcome = Promise.withResolvers<T>();
    const cancelDeadline = this.clock.after(timeoutMs, () =>
      outcome.reject(new Error(`timed out after ${timeoutMs} ms`)),
    );
    const abort = (): void => outcome.reject(call.signal?.reason);
    call.signal?.addEventListener("abort", abort);
    const attempt = new AbortController();
    let stoppedByGuard = false;
    const beforeSend = (): void => {
      attempt.signal.throwIfAborted();
      stoppedByGuard = true;
      call.guard?.();
      stoppedByGuard = false;
    };
    transport
      .send({ url, options, body, signal: attempt.signal, beforeSend })
      .then((answer) => {
        this.#noteReachable();
        return answer.status < 300 ? read(answer) : this.throwStatus(answer);
      })
      .then(outcome.resolve, outcome.reject);
    try {
      return await outcome.promise;
    } catch (error) {
      attempt.abort();
      if (error instanceof ApiError || stoppedByGuard || call.signal?.aborted || call.optional) throw error;
      // Whatever silenced or cut this connection has probably done the same to the others.
      this.#http1.renewConnections();
      if (error instanceof StaleConnection) throw new ApiError(0, error.message, 0);
      this.#calls.renewConnections();
      throw this.#noteUnreachable(messageOf(error));
    } finally {
      cancelDeadline();
      call.signal?.removeEventListener("abort", abort);
    }
  }

  /** Where to send a call, and with what credentials. A WebSocket's handshake takes the same. */
  async prepare(call: Call): Promise<{ url: URL; options: RequestOptions }> {
    const { method = "GET", path, query, body, contentType } = call;
    const recent = this.#recent;
    const options = recent && this.clock.nowMs() < recent.untilMs ? recent.options : await this.#readCredentials();
    const { server, proxied } = this.#credentials;
    const url = new URL(server.href.replace(/\/$/, "") + path);
    for (const [name, value] of Object.entries(query ?? {})) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    // The API server takes the field manager's name from the user agent.
    const headers = {
      ...options.headers,
      "user-agent": this.fieldManager,
      accept: "application/json, */*",
      ...(body !== undefined && { "content-type": contentType ?? "application/json" }),
    };
    return { url, options: { ...options, method, headers, agent: proxied ? options.agent : this.#http1.agent } };
  }

  /** Turns a refusal into an `ApiError`. */
  async throwStatus(answer: Answer): Promise<never> {
    const { status, headers } = answer;
    if (![404, 409, 410].includes(status)) this.errors++;
    if (status === 401) {
      this.#recent = undefined;
      this.#credentials.forget();
    }
    const retryAfterMs = Math.min(LONGEST_RETRY_AFTER_MS, 1_000 * (Number(headers["retry-after"]) || 1));
    throw new ApiError(status, explanation(status, await readText(answer)), status === 429 ? retryAfterMs : undefined);
  }

  async #readCredentials(): Promise<RequestOptions> {
    const options = await this.#credentials.options().catch((error) => {
      throw this.#noteUnreachable(`cannot get credentials: ${messageOf(error)}`);
    });
    this.#recent = { options, untilMs: this.clock.nowMs() + REUSE_CREDENTIALS_MS };
    return options;
  }

  #noteUnreachable(message: string): ApiError {
    this.errors++;
    const server = this.#credentials.server.origin;
    if (this.#reachable) this.logger.warn("cannot reach the Kubernetes API; trying again", { server, error: message });
    this.#reachable = false;
    return new ApiError(0, message);
  }

  #noteReachable(): void {
    if (!this.#reachable) this.logger.info("reached the Kubernetes API again");
    this.#reachable = true;
  }
}

async function readText({ body }: Answer): Promise<string> {
  const chunks: Buffer[] = [];
  for await (const chunk of body) chunks.push(chunk);
  return Buffer.concat(chunks).toString();
}

/** The API server explains itself in a Status object; a load balancer in front of it does not. */
function explanation(status: number, body: string): string {
  try {
    return JSON.parse(body).message ?? `status ${status}`;
  } catch {
    return `status ${status}: ${body.slice(0, 200).trim()}`;
  }
}
