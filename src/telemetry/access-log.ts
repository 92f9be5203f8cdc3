import type { Logger } from "../model/logger.ts";
import type { RequestObserver } from "../model/status/request-record.ts";
import { parseTraceparent } from "./traceparent.ts";

/** Logs one line for each finished request. */
export function accessLog(logger: Logger): RequestObserver {
  return {
    tracing: false,
    finished(record) {
      logger.info("request", {
        method: record.method,
        host: record.host,
        path: record.path,
        status: record.status,
        error: record.error,
        cause: record.cause,
        durationMs: rounded(record.durationMs),
        queueMs: rounded(record.queueMs),
        upstreamMs: record.upstreamMs === undefined ? undefined : rounded(record.upstreamMs),
        coldStart: record.coldStart,
        revision: record.revision,
        instance: record.instance,
        client: record.client,
        protocol: record.protocol,
        requestId: record.requestId,
        traceId: parseTraceparent(record.traceparent)?.traceId,
      });
    },
  };
}

function rounded(durationMs: number): number {
  return Math.round(durationMs * 100) / 100;
}
