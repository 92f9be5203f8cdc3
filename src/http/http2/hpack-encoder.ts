// The encoder uses the static table and plain literals only. Copying a value is cheaper than looking it up or Huffman
// coding it, and with no dynamic table the requests of different clients share no state on a pooled connection, so
// none can guess another's secrets from sizes (RFC 7541 §7.1).

import { type Field, Name } from "../field.ts";
import type { RequestHead, ResponseHead } from "../head.ts";
import type { Output } from "../output.ts";
import { isHopByHop } from "../protected-fields.ts";
import { beginsWith, copyInLowerCase } from "../words.ts";
import { Role, SensitiveField, STATIC_TABLE, sizeOf } from "./hpack-table.ts";

const INDEXED = 0x80;
const NEVER_INDEXED = 0x10;
export const EMPTY_TABLE_UPDATE = 0x20;

/** Indices in the static table. */
const AUTHORITY = 1;
const METHOD_GET = 2;
const METHOD_POST = 3;
const PATH = 4;
const SCHEME_HTTP = 6;
const SCHEME_HTTPS = 7;
const STATUS_200 = 8;
const STATIC_STATUSES = [200, 204, 206, 304, 400, 404, 500];

const USES_BEFORE_CACHING = 8;
const TE_TRAILERS = "\x00\x02te\x08trailers";

function keyOfName({ bytes, nameStart, nameEnd }: Field): number {
  const letters = (((bytes[nameStart] as number) & 31) << 5) | ((bytes[nameEnd - 1] as number) & 31);
  return (letters << 5) | ((nameEnd - nameStart) & 31);
}

/** Maps a name's first letter, last letter and length to the only index in the static table that could match it. */
const NAME_CANDIDATES = new Uint8Array(1 << 15);
const STATIC_NAMES = ["", ...STATIC_TABLE.map(({ field }) => field.name)].map((name) => Buffer.from(name));
for (const [position, { field, role }] of STATIC_TABLE.entries()) {
  if (role === Role.Regular) NAME_CANDIDATES[keyOfName(field)] = position + 1;
}

/** Room enough for these fields, and for the pseudo-headers of a response. */
export function roomForFields(fields: readonly Field[]): number {
  let room = 64;
  for (let index = 0; index < fields.length; index++) room += sizeOf(fields[index] as Field);
  return room;
}

export function roomForRequest({ method, target, authority, fields }: RequestHead): number {
  return method.length + target.length + authority.length + roomForFields(fields);
}

/** Some servers insist that `:scheme` matches their connection. `X-Forwarded-Proto` gives the client's scheme. */
export function putRequest(out: Output, head: RequestHead, secure = false): void {
  const { method, authority } = head;
  if (method === "GET" || method === "POST")
    putInteger(out, INDEXED, 0x7f, method === "GET" ? METHOD_GET : METHOD_POST);
  else putPseudoHeader(out, METHOD_GET, method);
  putInteger(out, INDEXED, 0x7f, secure ? SCHEME_HTTPS : SCHEME_HTTP);
  if (authority !== "") putPseudoHeader(out, AUTHORITY, authority);
  putPseudoHeader(out, PATH, head.target);
  putFields(out, head.fields, head.bodyLength, false);
  if (head.acceptsTrailers) out.putText(TE_TRAILERS);
}

export function putResponse(out: Output, { status, fields, bodyLength }: ResponseHead): void {
  const position = STATIC_STATUSES.indexOf(status);
  if (position >= 0) putInteger(out, INDEXED, 0x7f, STATUS_200 + position);
  else putPseudoHeader(out, STATUS_200, String(status));
  putFields(out, fields, bodyLength, true);
}

export function putTrailers(out: Output, trailers: readonly Field[]): void {
  for (let index = 0; index < trailers.length; index++) putField(out, trailers[index] as Field);
}

function putFields(out: Output, fields: readonly Field[], bodyLength: number, isResponse: boolean): void {
  for (let index = 0; index < fields.length; index++) {
    const field = fields[index] as Field;
    if (field.id === Name.ContentLength) {
      // A reply to HEAD tells the length of a body that it does not carry.
      if (field.valueAsLength() !== bodyLength && !(isResponse && bodyLength === 0)) continue;
    } else if (field.id === Name.Host ? !isResponse : isHopByHop(field.id)) continue;
    putField(out, field);
  }
}

/** Fields from a client's table, and the gateway's own, are sent many times, so their encoding is cached. */
function putField(out: Output, field: Field): void {
  const { hpack } = field;
  const start = out.length;
  if (typeof hpack !== "number") {
    out.bytes.set(hpack, start);
    out.length = start + hpack.length;
    return;
  }
  putLiteral(out, field);
  field.hpack = hpack < USES_BEFORE_CACHING ? hpack + 1 : new Uint8Array(out.bytes.subarray(start, out.length));
}

function putLiteral(out: Output, field: Field): void {
  const { bytes, nameStart, nameEnd, valueStart, valueEnd } = field;
  const candidate = NAME_CANDIDATES[keyOfName(field)] as number;
  const name = STATIC_NAMES[candidate] as Buffer;
  const nameIndex = name.length === nameEnd - nameStart && beginsWith(bytes, nameStart, name) ? candidate : 0;
  putInteger(out, field instanceof SensitiveField ? NEVER_INDEXED : 0, 0x0f, nameIndex);
  if (nameIndex === 0) {
    putInteger(out, 0, 0x7f, nameEnd - nameStart);
    copyInLowerCase(bytes, nameStart, nameEnd, out.bytes, out.length);
    out.length += nameEnd - nameStart;
  }
  putInteger(out, 0, 0x7f, valueEnd - valueStart);
  out.put(bytes, valueStart, valueEnd);
}

function putPseudoHeader(out: Output, nameIndex: number, value: string): void {
  putInteger(out, 0, 0x0f, nameIndex);
  putInteger(out, 0, 0x7f, value.length);
  out.putText(value);
}

function putInteger(out: Output, flags: number, prefixMask: number, value: number): void {
  const bytes = out.bytes;
  if (value < prefixMask) {
    bytes[out.length++] = flags | value;
    return;
  }
  bytes[out.length++] = flags | prefixMask;
  for (value -= prefixMask; value >= 0x80; value >>= 7) bytes[out.length++] = 0x80 | (value & 0x7f);
  bytes[out.length++] = value;
}
