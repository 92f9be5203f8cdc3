import type { ByteStreamReader } from "../../http/byte-stream.ts";
import type { RequestSink, ResponseSink } from "../../http/exchange.ts";
import type { Clock } from "../../model/clock.ts";
import type { Cause } from "../../model/failure.ts";
import type { Wire } from "../../net/wire.ts";
import type { Limits } from "../limits.ts";

/** What the proxy gives the protocol that serves one client connection. */
export interface Downstream {
  readonly wire: Wire;
  readonly secure: boolean;
  readonly clock: Clock;
  readonly limits: Limits;
  /** Starts an exchange; the caller then calls `head` on the result, and hears nothing before that. */
  open(response: ResponseSink): RequestSink;
  /** Answers, counts and ends a request whose head could not be read. */
  refuse(response: ResponseSink, error: "bad-request" | "head-timeout" | "head-too-large"): void;
  /** Counts and logs that a limit has cost the client a stream or its connection. */
  report?(cause: Cause, detail?: string): void;
}

/** Memory that no open exchange counts as body. */
export interface Leftover {
  readonly bytes: number;
  /** The end of a finished response, or else heads and other input. */
  readonly isResponse?: boolean;
  /** The open exchange whose head it is. Ending that gets the memory back. */
  readonly exchange?: RequestSink;
  /** Otherwise this does, and without it, a reset of the connection. */
  readonly cut?: () => void;
}

/** A protocol serving one client connection. It gets every byte from the first, a preface included. */
export interface DownstreamProtocol extends ByteStreamReader {
  /** What it keeps in memory that no open exchange counts as body, beside the wire's backlog. */
  readonly leftoverBytes: number;
  /** The parts of `leftoverBytes`. Some may be empty. */
  leftovers(): Leftover[];
  /** Called a few times a second, to enforce the connection's time limits. Exchanges have their own. */
  sweep(nowMs: number): void;
  /** The gateway is stopping: tell the client to go elsewhere, and close once its requests are done. */
  drain(): void;
}
