// Frames written and read without the product's codec, so that tests can break any rule.

import { HpackDecoder } from "../../../src/http/http2/hpack-decoder.ts";

const TYPES = "DATA HEADERS PRIORITY RST_STREAM SETTINGS PUSH_PROMISE PING GOAWAY WINDOW_UPDATE CONTINUATION".split(
  " ",
);
const CODES = `NO_ERROR PROTOCOL_ERROR INTERNAL_ERROR FLOW_CONTROL_ERROR SETTINGS_TIMEOUT STREAM_CLOSED FRAME_SIZE_ERROR
  REFUSED_STREAM CANCEL COMPRESSION_ERROR CONNECT_ERROR ENHANCE_YOUR_CALM`.split(/\s+/);
const SETTINGS = { tableSize: 1, push: 2, streams: 3, window: 4, frameSize: 5 };

export const PREFACE = Buffer.from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
export const [END_STREAM, ACK, END_HEADERS, PADDED, PRIORITY] = [1, 1, 4, 8, 32];

export const join = (...parts) =>
  Buffer.concat(parts.flat().map((part) => (typeof part === "string" ? Buffer.from(part, "latin1") : part)));
export const uint32 = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");

export function frame(type, flags, id, ...payload) {
  const body = join(...payload);
  const code = typeof type === "number" ? type : TYPES.indexOf(type);
  return join(uint32(body.length).subarray(1), Buffer.of(code, flags), uint32(id), body);
}

export function integer(flags, prefixMask, value) {
  if (value < prefixMask) return Buffer.of(flags | value);
  const bytes = [flags | prefixMask];
  for (value -= prefixMask; value > 127; value >>= 7) bytes.push(128 | (value & 127));
  return Buffer.of(...bytes, value);
}

const string = (text) => join(integer(0, 127, text.length), text);
/** `representation` is 0x00 (not indexed), 0x10 (never indexed) or 0x40 (indexed). */
export const literal = (name, value, representation = 0) =>
  join(Buffer.of(representation), string(name), string(value));

/** Fields are an object, where `undefined` leaves one out, or a list of pairs. */
export const block = (fields) =>
  join(
    (Array.isArray(fields) ? fields : Object.entries(fields))
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => literal(name, String(value))),
  );

/** A header block in as many frames as it takes. */
export function blockFrames(id, bytes, flags, size = 16_384) {
  const count = Math.max(1, Math.ceil(bytes.length / size));
  return join(
    Array.from({ length: count }, (_, index) => {
      const last = index === count - 1 ? END_HEADERS : 0;
      const part = bytes.subarray(index * size, (index + 1) * size);
      return index === 0 ? frame("HEADERS", flags | last, id, part) : frame("CONTINUATION", last, id, part);
    }),
  );
}

export const GET = { ":method": "GET", ":scheme": "http", ":authority": "app", ":path": "/" };
export const headers = (id, fields, flags = 0) => blockFrames(id, block(fields), flags);
export const get = (id, fields = {}) => headers(id, { ...GET, ...fields }, END_STREAM);
export const post = (id, fields = {}) => headers(id, { ...GET, ":method": "POST", ...fields });
export const data = (id, body, flags = 0) => frame("DATA", flags, id, body);
export const reset = (id, code) => frame("RST_STREAM", 0, id, uint32(CODES.indexOf(code)));
export const ping = (payload = "12345678", flags = 0) => frame("PING", flags, 0, payload);
export const windowUpdate = (id, increment) => frame("WINDOW_UPDATE", 0, id, uint32(increment));
export const goAway = (lastId) => frame("GOAWAY", 0, 0, uint32(lastId), uint32(0));
export const settings = (values = {}) =>
  frame(
    "SETTINGS",
    0,
    0,
    ...Object.entries(values).map(([name, value]) => join(Buffer.of(0, SETTINGS[name]), uint32(value))),
  );

/** Collects the frames in a byte stream. */
export class FrameLog {
  frames = [];
  #rest = Buffer.alloc(0);
  #block = [];
  #decoder = new HpackDecoder();

  feed(bytes) {
    let rest = join(this.#rest, bytes);
    if (rest.subarray(0, PREFACE.length).equals(PREFACE)) rest = rest.subarray(PREFACE.length);
    while (rest.length >= 9 && rest.length >= 9 + rest.readUIntBE(0, 3)) {
      const end = 9 + rest.readUIntBE(0, 3);
      this.#add({ type: TYPES[rest[3]], flags: rest[4], id: rest.readUInt32BE(5), payload: rest.subarray(9, end) });
      rest = rest.subarray(end);
    }
    this.#rest = rest;
  }

  of(type, id) {
    return this.frames.filter((each) => each.type === type && (id === undefined || each.id === id));
  }

  body(id) {
    return join(this.of("DATA", id).map(({ payload }) => payload));
  }

  /** Every RST_STREAM and GOAWAY, as "RST_STREAM id code" or "GOAWAY lastId code". */
  get endings() {
    return this.frames.flatMap(({ type, id, payload }) => {
      if (type === "RST_STREAM") return [`${type} ${id} ${CODES[payload.readUInt32BE(0)]}`];
      return type === "GOAWAY" ? [`${type} ${payload.readUInt32BE(0)} ${CODES[payload.readUInt32BE(4)]}`] : [];
    });
  }

  #add(added) {
    this.frames.push(added);
    if (added.type !== "HEADERS" && added.type !== "CONTINUATION") return;
    this.#block.push(added);
    if (!(added.flags & END_HEADERS)) return;
    const bytes = join(this.#block.map(({ payload }) => payload));
    const fields = {};
    this.#decoder.decode(bytes, 0, bytes.length, {
      add: ({ name, value }) => Object.assign(fields, { [name]: value }),
    });
    this.#block.splice(0)[0].fields = fields;
  }
}
