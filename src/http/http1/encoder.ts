import { STATUS_CODES } from "node:http";
import { Field, findField, Name } from "../field.ts";
import { COLON, CR, LF, SPACE } from "../grammar.ts";
import { type RequestHead, type ResponseHead, UNKNOWN_LENGTH } from "../head.ts";
import type { Output } from "../output.ts";
import { spells } from "./start-line.ts";

/** Room for a start line's fixed parts, and for every field that an encoder adds itself. */
const OWN_BYTES = 160;
const CHUNKED_LINE = "Transfer-Encoding: chunked\r\n";

/** A body of unknown length is announced as chunked, so the caller must send it with `encodeChunk`. */
export function encodeRequestHead(out: Output, head: RequestHead): void {
  const { method, target, authority, upgrade } = head;
  const chunked = head.bodyLength === UNKNOWN_LENGTH;
  const fields = head.version === "2" ? withCookiesJoined(head.fields) : head.fields;
  const host = findField(fields, Name.Host);
  const keepsHost = host !== undefined && spells(host.bytes, host.valueStart, host.valueEnd, authority);
  out.reserve(OWN_BYTES + method.length + target.length + authority.length + (upgrade?.length ?? 0) + sizeOf(fields));
  out.putText(method);
  out.putText(" ");
  out.putText(target);
  out.putText(" HTTP/1.1\r\n");
  if (!keepsHost) putLine(out, "Host: ", authority);
  putFields(out, fields, chunked, !keepsHost);
  if (chunked) out.putText(CHUNKED_LINE);
  else if (head.version === "2" && expectsBody(method) && !findField(fields, Name.ContentLength)) {
    out.putText("Content-Length: 0\r\n");
  }
  if (head.acceptsTrailers) out.putText("TE: trailers\r\n");
  if (upgrade !== undefined) putUpgrade(out, upgrade);
  else if (head.acceptsTrailers) out.putText("Connection: TE\r\n");
  out.putText("\r\n");
}

export function encodeResponseHead(
  out: Output,
  head: ResponseHead,
  chunked: boolean,
  connection?: "close" | "keep-alive",
): void {
  const { status, fields, upgrade } = head;
  const reason = head.reason ?? STATUS_CODES[status] ?? "";
  out.reserve(OWN_BYTES + reason.length + (upgrade?.length ?? 0) + sizeOf(fields));
  out.putText("HTTP/1.1 ");
  const { bytes } = out;
  bytes[out.length++] = 0x30 + ((status / 100) | 0);
  bytes[out.length++] = 0x30 + (((status / 10) | 0) % 10);
  bytes[out.length++] = 0x30 + (status % 10);
  putLine(out, " ", reason);
  putFields(out, fields, head.bodyLength === UNKNOWN_LENGTH, false);
  if (chunked) out.putText(CHUNKED_LINE);
  if (upgrade !== undefined) putUpgrade(out, upgrade);
  else if (connection !== undefined) putLine(out, "Connection: ", connection);
  out.putText("\r\n");
}

/** Returns true if `out` keeps no reference to `bytes`. */
export function encodeChunk(out: Output, bytes: Buffer, start: number, end: number): boolean {
  out.reserve(OWN_BYTES);
  putLine(out, "", (end - start).toString(16));
  const done = out.write(bytes, start, end);
  out.reserve(2);
  out.putText("\r\n");
  return done;
}

export function encodeLastChunk(out: Output, trailers: readonly Field[] = []): void {
  out.reserve(OWN_BYTES + sizeOf(trailers));
  out.putText("0\r\n");
  putFields(out, trailers, true, true);
  out.putText("\r\n");
}

/** Some servers answer 411 if these methods have no Content-Length, and HTTP/2 clients need not send one. */
function expectsBody(method: string): boolean {
  return method === "POST" || method === "PUT" || method === "PATCH";
}

function putLine(out: Output, lead: string, text: string): void {
  out.putText(lead);
  out.putText(text);
  out.putText("\r\n");
}

function putUpgrade(out: Output, protocols: string): void {
  putLine(out, "Connection: Upgrade\r\nUpgrade: ", protocols);
}

function sizeOf(fields: readonly Field[]): number {
  let size = 0;
  for (let index = 0; index < fields.length; index++) {
    const field = fields[index] as Field;
    size += field.nameEnd - field.nameStart + field.valueEnd - field.valueStart + 4;
  }
  return size;
}

/** Fields that already lie in memory as consecutive lines, as most do, are copied in one step. */
function putFields(out: Output, fields: readonly Field[], dropLength: boolean, dropHost: boolean): void {
  let run: Buffer | undefined;
  let runStart = 0;
  let runEnd = 0;
  for (let index = 0; index < fields.length; index++) {
    const field = fields[index] as Field;
    if ((dropLength && field.id === Name.ContentLength) || (dropHost && field.id === Name.Host)) continue;
    const { bytes, nameStart, valueEnd } = field;
    const whole = isWholeLine(field);
    if (whole && bytes === run && nameStart === runEnd) {
      runEnd = valueEnd + 2;
      continue;
    }
    if (run !== undefined) out.put(run, runStart, runEnd);
    run = whole ? bytes : undefined;
    runStart = nameStart;
    runEnd = valueEnd + 2;
    if (whole) continue;
    out.put(bytes, nameStart, field.nameEnd);
    out.putText(": ");
    out.put(bytes, field.valueStart, valueEnd);
    out.putText("\r\n");
  }
  if (run !== undefined) out.put(run, runStart, runEnd);
}

function isWholeLine({ bytes, nameEnd, valueStart, valueEnd }: Field): boolean {
  return (
    valueStart === nameEnd + 2 &&
    valueEnd + 2 <= bytes.length &&
    bytes[nameEnd] === COLON &&
    bytes[nameEnd + 1] === SPACE &&
    bytes[valueEnd] === CR &&
    bytes[valueEnd + 1] === LF
  );
}

/** HTTP/2 splits Cookie into crumbs, and HTTP/1.1 allows one such field (RFC 9113 §8.2.3). */
function withCookiesJoined(fields: Field[]): Field[] {
  const crumbs = fields.filter((field) => field.id === Name.Cookie);
  if (crumbs.length < 2) return fields;
  const joined = Field.of("cookie", crumbs.map((crumb) => crumb.value).join("; "));
  const others = fields.filter((field) => field.id !== Name.Cookie);
  return others.toSpliced(fields.indexOf(crumbs[0] as Field), 0, joined);
}
