import type { ByteStreamReader } from "../../http/byte-stream.ts";
import type { RequestSink, ResponseSink } from "../../http/exchange.ts";
import type { Clock } from "../../model/clock.ts";
import type { Cause } from "../../model/status/failure.ts";
import type { Wire } from "../../net/wire.ts";
import type { Limits } from "../limits.ts";

/** What the proxy gives the protocol that serves one client connection. */
export interface Downstream {
  readonly wire: Wire;
  readonly secure: boolean;
  readonly clock: Clock;
  readonly limits: Limits;
  /** While this holds, a connection that is draining is not closed early for being idle. */
  readonly inShutdownDelay?: boolean;
  /** Starts an exchange; the caller then calls `head` on the result, and hears nothing before that. */
  open(response: ResponseSink): RequestSink;
  /** Answers, counts and ends a request whose head could not be read. */
  refuse(response: ResponseSink, error: "bad-request" | "head-timeout" | "head-too-large"): void;
  /** Counts and logs that a limit has cost the client a stream or its connection. */
  report?(cause: Cause, detail?: string): void;
}

/** Memory that a connection holds beside the bodies that its open exchanges count. */
export interface ConnectionMemory {
  readonly bytes: number;
  /** True for the unsent end of a finished response. Otherwise the bytes are heads or other input. */
  readonly isResponse?: boolean;
  /** The open exchange whose head this is. Ending that exchange gets the memory back. */
  readonly exchange?: RequestSink;
  /** Gets the memory back if there is no exchange. Without either, the connection is reset. */
  readonly cut?: () => void;
}

/** A protocol serving one client connection. It gets every byte from the first, a preface included. */
export interface DownstreamProtocol extends ByteStreamReader {
  /** The bytes that the protocol keeps in memory, other than open exchanges' bodies and the wire's backlog. */
  readonly leftoverBytes: number;
  /** The parts of `leftoverBytes`. Some may be empty. */
  memoryParts(): ConnectionMemory[];
  /** Called a few times a second, to enforce the connection's time limits. Exchanges have their own. */
  sweep(nowMs: number): void;
  /** The gateway is stopping: tell the client to go elsewhere, and close once its requests are done. */
  drain(): void;
}
