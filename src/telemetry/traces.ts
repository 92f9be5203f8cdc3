import {
  type Attributes,
  DiagLogLevel,
  diag,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  TraceFlags,
  trace,
} from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import {
  AlwaysOnSampler,
  BatchSpanProcessor,
  type IdGenerator,
  RandomIdGenerator,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import type { Logger } from "../model/logger.ts";
import type { RequestObserver, RequestRecord } from "../model/status/request-record.ts";
import { messageOf, UsageError } from "../model/util/errors.ts";
import { VERSION } from "../version.ts";
import { parseTraceparent, type Traceparent } from "./traceparent.ts";

/** This is also the longest that a collector which is down can delay the gateway's exit. */
const EXPORT_TIMEOUT_MS = 5_000;
/** Spans beyond this are dropped, so a slow collector costs bounded memory. */
const MAX_QUEUED_SPANS = 8_192;
const KNOWN_METHODS = new Set([
  "GET",
  "HEAD",
  "POST",
  "PUT",
  "DELETE",
  "CONNECT",
  "OPTIONS",
  "TRACE",
  "PATCH",
  "QUERY",
]);

/** A request's span is made after the request has ended, and must reuse the IDs that the workload was already sent. */
class PresetIds implements IdGenerator {
  readonly #random = new RandomIdGenerator();
  preset: Traceparent | undefined;

  generateTraceId(): string {
    return this.preset?.traceId ?? this.#random.generateTraceId();
  }

  generateSpanId(): string {
    return this.preset?.spanId ?? this.#random.generateSpanId();
  }
}

/** Sends a span for each sampled request to an OTLP/HTTP collector, with any wait in the queue as a child span. */
export function exportTraces(endpoint: string, logger: Logger): RequestObserver & { stop(): Promise<void> } {
  const exporter = new OTLPTraceExporter({ url: tracesUrl(endpoint), timeoutMillis: EXPORT_TIMEOUT_MS });
  const warn = (error: unknown): void => logger.warn("trace export failed", { error: causeOf(error) });
  diag.setLogger(
    { error: warn, warn, info: warn, debug: warn, verbose: warn },
    { logLevel: DiagLogLevel.WARN, suppressOverrideMessage: true },
  );

  const ids = new PresetIds();
  const provider = new TracerProvider({
    resource: resourceFromAttributes({ "service.name": "rouse", "service.version": VERSION }).merge(
      detectResources({ detectors: [envDetector] }),
    ),
    idGenerator: ids,
    // Whether to sample was decided when the request was forwarded. `finished` reads that from its `traceparent`.
    sampler: new AlwaysOnSampler(),
    spanProcessors: [new BatchSpanProcessor({ exporter, maxQueueSize: MAX_QUEUED_SPANS })],
  });
  const tracer = provider.getTracer("rouse", VERSION);

  function finished(record: RequestRecord): void {
    const own = parseTraceparent(record.traceparent);
    if (!own || !(own.traceFlags & TraceFlags.SAMPLED)) return;
    const caller = parseTraceparent(record.clientTraceparent);
    const parent =
      caller?.traceId === own.traceId
        ? trace.setSpanContext(ROOT_CONTEXT, { ...caller, isRemote: true })
        : ROOT_CONTEXT;
    const { arrivedAtMs: startTime, method } = record;

    ids.preset = own;
    const name = KNOWN_METHODS.has(method) ? method : "HTTP";
    const span = tracer.startSpan(name, { kind: SpanKind.SERVER, startTime, attributes: attributesOf(record) }, parent);
    ids.preset = undefined;

    if (record.coldStart || record.queueMs > 0) {
      tracer
        .startSpan(record.coldStart ? "cold start" : "queue", { startTime }, trace.setSpan(ROOT_CONTEXT, span))
        .end(startTime + record.queueMs);
    }
    const intended = record.error === "asleep" || record.error === "waking";
    if (record.status >= 500 && !intended) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end(startTime + record.durationMs);
  }

  return { tracing: true, finished, stop: () => provider.shutdown().catch(warn) };
}

/** Like `OTEL_EXPORTER_OTLP_ENDPOINT`, the flag names the collector; the full path is accepted too. */
function tracesUrl(endpoint: string): string {
  const url = URL.parse(endpoint);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new UsageError(
      `--otlp-endpoint must be an http or https URL, such as http://collector:4318, not "${endpoint}"`,
    );
  }
  url.pathname = url.pathname.replace(/(\/v1\/traces)?\/?$/, "/v1/traces");
  return url.href;
}

/** The SDK reports an error as JSON of all its properties, the stack included. Only the message is wanted. */
function causeOf(error: unknown): string {
  const text = messageOf(error);
  return /"message":"([^"]+)"/.exec(text)?.[1] ?? text;
}

function attributesOf(record: RequestRecord): Attributes {
  const port = /:(\d+)$/.exec(record.host)?.[1];
  return {
    "http.request.method": record.method,
    "http.response.status_code": record.status || undefined,
    "server.address": record.host.replace(/:\d+$/, ""),
    "server.port": Number(port ?? (record.secure ? 443 : 80)),
    "url.scheme": record.secure ? "https" : "http",
    "url.path": record.path,
    "client.address": record.client,
    "error.type": record.error,
    "rouse.cause": record.cause,
    "rouse.request_id": record.requestId,
    "rouse.revision": record.revision,
    "rouse.instance": record.instance,
    "rouse.cold_start": record.coldStart,
    "rouse.upstream_ms": record.upstreamMs,
  };
}
