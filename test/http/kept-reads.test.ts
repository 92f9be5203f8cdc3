import { expect, test } from "bun:test";
import { RequestDecoder } from "../../src/http/http1/request-decoder.ts";
import { ResponseDecoder } from "../../src/http/http1/response-decoder.ts";
import { HpackDecoder } from "../../src/http/http2/hpack-decoder.ts";
import { literal } from "./http2/raw-frames.ts";

const BODY = "x".repeat(200_000);
const CHUNKED = `Transfer-Encoding: chunked\r\n\r\n${BODY.length.toString(16)}\r\n${BODY}\r\n0\r\n`;
const UPLOAD = `POST / HTTP/1.1\r\nHost: a\r\nContent-Length: ${BODY.length}\r\n\r\n${BODY}`;

test.each([
  ["the head of an upload", RequestDecoder, [UPLOAD], ["Host: a", "Content-Length: 200000"]],
  [
    "a head that begins behind an upload",
    RequestDecoder,
    [`${UPLOAD}GET / HTTP/1.1\r\nA:  1 \r\nB:\r\nHo`, "st: b\r\n\r\n"],
    ["A: 1", "B: ", "Host: b"],
  ],
  ["a request's trailers", RequestDecoder, [`POST / HTTP/1.1\r\nHost: a\r\n${CHUNKED}A: 1\r\n\r\n`], ["A: 1"]],
  ["a response's trailers", ResponseDecoder, [`HTTP/1.1 200 OK\r\n${CHUNKED}A: 1\r\n\r\n`], ["A: 1"]],
])("%s does not keep a large read alive", (_, Decoder, reads, lines) => {
  let fields;
  const decoder = new Decoder({
    onHead: (head) => (fields = head.fields),
    onData() {},
    onEnd: (trailers) => (fields = trailers ?? fields),
  });
  for (const bytes of reads.map((text) => Buffer.from(text))) {
    for (let at = 0; at < bytes.length; ) at = decoder.decode(bytes, at);
  }
  expect(fields.map(({ name, value }) => `${name}: ${value}`)).toEqual(lines);
  expect(Math.max(...fields.map(({ bytes }) => bytes.buffer.byteLength))).toBeLessThan(10_000);
});

test("later HTTP/2 fields do not keep a long one alive", () => {
  const decoder = new HpackDecoder();
  const sizes = [];
  // The Huffman code of a zero byte has 13 bits. Room is made for the shortest codes, so much of it is left over.
  const zeros = Buffer.alloc(13 * 2_000, Buffer.from("ffc7fe3ff1ff8ffc7fe3ff1ff8", "hex"));
  const long = Buffer.concat([Buffer.from("400161ff91ca01", "hex"), zeros]);
  for (const bytes of [long, literal("b", "1", 0x40)]) {
    decoder.decode(bytes, 0, bytes.length, { add: (field) => sizes.push(field.bytes.length) });
  }
  expect(sizes[1]).toBeLessThan(10_000);
});
