import type { Logger } from "../model/logger.ts";
import type { RequestObserver } from "../model/status/request-record.ts";
import { accessLog } from "./access-log.ts";
import { createLogger } from "./logger.ts";

export interface ObserverOptions {
  accessLog?: boolean;
  otlpEndpoint?: string;
  logger: Logger;
}

export interface StoppableObserver extends RequestObserver {
  /** Sends what is still buffered. Never rejects. */
  stop(): Promise<void>;
}

/** The access log and traces as one observer. With both off there is none, and OpenTelemetry is never loaded. */
export async function createObserver(options: ObserverOptions): Promise<StoppableObserver | undefined> {
  const { otlpEndpoint, logger } = options;
  // The access log has its own logger, so that `--log-level` does not turn it off.
  const log = options.accessLog ? accessLog(createLogger({ level: "info" })) : undefined;
  const traces = otlpEndpoint ? (await import("./traces.ts")).exportTraces(otlpEndpoint, logger) : undefined;
  if (!log && !traces) return undefined;
  return {
    tracing: traces !== undefined,
    finished(record) {
      log?.finished(record);
      traces?.finished(record);
    },
    stop: async () => traces?.stop(),
  };
}
