import type { RevisionKey } from "../workload/revision.ts";
import type { Cause, ErrorCode } from "./failure.ts";

/** One finished request, for the access log and traces. */
export interface RequestRecord {
  arrivedAtMs: number;
  durationMs: number;
  /** Time spent waiting for an instance. */
  queueMs: number;
  /** Whether it waited for an instance to start, and not just for a free slot. */
  coldStart: boolean;
  /** From being sent to an instance until the response started. */
  upstreamMs?: number;
  client: string;
  protocol: string;
  /** The client used TLS, to the gateway or to a trusted proxy. */
  secure?: boolean;
  method: string;
  host: string;
  /** Without the query, which may hold secrets. */
  path: string;
  /** 0 if the client left before any response. */
  status: number;
  error?: ErrorCode;
  cause?: Cause;
  revision?: RevisionKey;
  instance?: string;
  requestId: string;
  /** The `traceparent` header as the client sent it. */
  clientTraceparent?: string;
  /** The `traceparent` header as the workload got it. With tracing on, its span ID is the gateway's span. */
  traceparent: string;
}

/** Hears of each finished request. When there is no observer, the proxy builds no record. */
export interface RequestObserver {
  /** Whether the gateway is a span of its own, and so replaces the parent ID in `traceparent`. */
  readonly tracing: boolean;
  finished(record: RequestRecord): void;
}
