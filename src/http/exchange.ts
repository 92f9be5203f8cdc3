// An exchange is one request and its response, between a `RequestSink` and a `ResponseSink` that call each other.
// Any client protocol joins any upstream protocol through this pair.
//
//   request:   head, data*, end
//   response:  head (1xx)*, head, data*, end
//
// The response's `end` ends the exchange, even in mid-request; so does `abort` from either side. Each side then tidies
// its own connection, and neither calls the other again. After a 101 the exchange is a tunnel: both directions
// start anew, `data` is raw bytes, `end` closes one direction, and it is over when both are closed.
//
// Any call may call back before it returns, so check your own state after each.

import type { Field } from "./field.ts";
import type { RequestHead, ResponseHead } from "./head.ts";

/** Why an exchange ended early. For an instance, it says how far the request had got. */
export type AbortReason =
  /** The client left, or the gateway gave up. */
  | "cancelled"
  /** The time for the whole response has run out. Only a client is told this. */
  | "timed-out"
  /** The client's body broke the framing rules. Unlike other aborts, this one may still be followed by a response. */
  | "malformed"
  /** No connection could be made, so nothing was sent. */
  | "unreachable"
  /** This process has no descriptor or port left for a connection, which is not the instance's fault. */
  | "exhausted"
  /** The instance says that it did not process the request (RFC 9113 §8.7). */
  | "refused"
  /** A reused connection closed before any byte of the response. */
  | "stale"
  /** The instance broke off, or broke the protocol. */
  | "failed";

/** What happened on the way to an instance. All but `closed` are causes in `model/status/failure.ts`. */
export type AbortCause =
  | "connection-refused"
  | "connect-timeout"
  | "connect-failed"
  | "invalid-address"
  | "tls-handshake-failed"
  | "tls-handshake-timeout"
  | "tls-verification-failed"
  | "descriptor-share"
  | "descriptors-exhausted"
  | "head-too-large"
  | "connection-reset"
  | "closed"
  | "invalid-response"
  | "stream-reset"
  | "goaway"
  | "internal-error";

interface Sink {
  /**
   * The range is not empty. Returns true if it is sent or copied, and the caller may then free `bytes`.
   * Otherwise the sink may keep them, and they never change.
   */
  data(bytes: Buffer, start: number, end: number): boolean;
  end(trailers?: Field[]): void;
  /** `resetCode` carries the code of an HTTP/2 RST_STREAM across. `detail` is for the log. */
  abort(reason: AbortReason, resetCode?: number, cause?: AbortCause, detail?: string): void;
  /** Asks this side to stop calling `data` on the caller. What it has already read may still come. May be repeated. */
  pause(): void;
  resume(): void;
  /**
   * For a sink that has paused its caller: a number that changes whenever the far end takes some of what waits for it.
   * `resume` alone would not tell a slow reader from a stalled one, because it comes only when all has been taken.
   */
  progress?(): number;
}

/** Takes a request, and produces its response. */
export interface RequestSink extends Sink {
  head(head: RequestHead): void;
}

/** Takes a response, and produces its request's body. */
export interface ResponseSink extends Sink {
  head(head: ResponseHead): void;
  /** The instance has taken the request, and will not refuse it any more. */
  accepted?(): void;
  /** Present if the exchange has the client's connection to itself: closes that after the response. */
  drain?(): void;
}
