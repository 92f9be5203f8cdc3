export interface Traceparent {
  traceId: string;
  spanId: string;
  traceFlags: number;
}

const TRACEPARENT = /^[0-9a-f]{2}-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})/;

/** Reads a W3C `traceparent` value. */
export function parseTraceparent(value = ""): Traceparent | undefined {
  const [, traceId, spanId, flags] = TRACEPARENT.exec(value) ?? [];
  return traceId && spanId && flags ? { traceId, spanId, traceFlags: Number.parseInt(flags, 16) } : undefined;
}
