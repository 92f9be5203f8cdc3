import type { RequestSink, ResponseSink } from "../http/exchange.ts";

/** The connections to one endpoint, in one protocol. */
export interface Pool {
  /** A body up to this size is kept after it is sent, in case it must be sent again. */
  readonly replayBytes: number;
  /** Whether a connection is waiting for a request. Absent where requests share connections. */
  readonly hasIdle?: boolean;
  /**
   * Starts an exchange; the caller then calls `head` on the result, and hears nothing before that.
   * A sink that has to wait for a connection calls `response.pause()` from inside `head`, and `resume()` once it has
   * sent the head. It gets no `data` or `end` in between, so it need not buffer a body.
   */
  open(response: ResponseSink): RequestSink;
  /** Called a few times a second to close the connections that are idle or retired. Returns whether any is left. */
  sweep(nowMs: number): boolean;
  /** Closes every connection now. */
  close(): void;
}
