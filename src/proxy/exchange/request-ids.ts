import { Field, Name } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";
import { copyShort } from "../../http/words.ts";

const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(?:-.*)?$/;
const TRACEPARENT_LENGTH = 55;

// New IDs are made in batches, as ready header lines. The request ID is the trace ID, so one search finds both.
// The trace is marked as sampled because most tracing libraries follow their parent, and would record nothing.
const ID_NAME = "X-Request-Id";
const TRACE_NAME = "traceparent";
const ID_LINE = `${ID_NAME}: ${"0".repeat(32)}\r\n`;
const LINES = `${ID_LINE}${TRACE_NAME}: 00-${"0".repeat(32)}-${"0".repeat(16)}-01\r\n`;
const ID_AT = ID_NAME.length + 2;
const TRACE_LINE_AT = ID_LINE.length;
const TRACE_VALUE_AT = TRACE_LINE_AT + TRACE_NAME.length + 2;
const BATCH = 64;
const TEMPLATE = Buffer.from(LINES.repeat(BATCH));
/** Each byte's two digits, as they lie in memory. */
const HEX_PAIRS = Uint16Array.from({ length: 256 }, (_, byte) =>
  Buffer.from(byte.toString(16).padStart(2, "0")).readUInt16LE(),
);

const random = new Uint8Array(24 * BATCH);
let batch: Buffer = TEMPLATE;
let nextAt = batch.length;

function makeBatch(): Buffer {
  const bytes = Buffer.from(TEMPLATE);
  crypto.getRandomValues(random);
  for (let at = 0, from = 0; at < bytes.length; at += LINES.length, from += 24) {
    putHex(bytes, at + ID_AT, from, 16);
    copyShort(bytes, at + ID_AT, at + ID_AT + 32, bytes, at + TRACE_VALUE_AT + 3);
    putHex(bytes, at + TRACE_VALUE_AT + 36, from + 16, 8);
  }
  return bytes;
}

function putHex(bytes: Buffer, at: number, from: number, count: number): void {
  for (let index = 0; index < count; index++) {
    bytes.writeUInt16LE(HEX_PAIRS[random[from + index] as number] as number, at + 2 * index);
  }
}

function fieldAt(id: Name, start: number, name: string, valueLength: number): Field {
  const nameEnd = start + name.length;
  return new Field(id, batch, start, nameEnd, nameEnd + 2, nameEnd + 2 + valueLength);
}

function isTraceparent(value: string): boolean {
  return TRACEPARENT.test(value) && (value.length === TRACEPARENT_LENGTH || !value.startsWith("00"));
}

/**
 * Makes sure that the request has an `X-Request-Id` and one valid `traceparent`. With `ownSpan`, the gateway
 * becomes the parent in the client's trace. Returns the client's `traceparent`, if it was valid.
 */
export function addRequestIds(head: RequestHead, ownSpan: boolean): string | undefined {
  let hasId = false;
  let sent: Field | undefined;
  let traceFields = 0;
  let hasState = false;
  for (let index = 0; index < head.fields.length; index++) {
    const field = head.fields[index] as Field;
    if (field.id === Name.XRequestId) hasId = true;
    else if (field.id === Name.Tracestate) hasState = true;
    else if (field.id === Name.Traceparent && traceFields++ === 0) sent = field;
  }
  const parent = sent !== undefined && traceFields === 1 && isTraceparent(sent.value) ? sent.value : undefined;
  if (nextAt === batch.length) {
    batch = makeBatch();
    nextAt = 0;
  }
  const at = nextAt;
  nextAt += LINES.length;
  if (!hasId) head.fields.push(fieldAt(Name.XRequestId, at, ID_NAME, 32));
  const fresh = fieldAt(Name.Traceparent, at + TRACE_LINE_AT, TRACE_NAME, TRACEPARENT_LENGTH);
  if (parent === undefined) {
    // `tracestate` belongs to the trace that it came with, so it is dropped when a new trace starts.
    if (sent || hasState)
      head.fields = head.fields.filter(({ id }) => id !== Name.Traceparent && id !== Name.Tracestate);
    head.fields.push(fresh);
  } else if (ownSpan) {
    const child = Field.of(TRACE_NAME, `00${parent.slice(2, 36)}${fresh.value.slice(36, 52)}${parent.slice(52, 55)}`);
    head.fields[head.fields.indexOf(sent as Field)] = child;
  }
  return parent;
}
