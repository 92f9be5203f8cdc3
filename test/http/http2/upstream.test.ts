import { expect, test } from "bun:test";
import { Field } from "../../../src/http/field.ts";
import { upstreamEnd } from "./in-memory.ts";
import { data, END_HEADERS, END_STREAM, goAway, headers, reset, settings, windowUpdate } from "./raw-frames.ts";

const status = (code, fields = {}, flags = 0, id = 1) => headers(id, { ":status": code, ...fields }, flags);

test("a request is translated to HTTP/2's rules", () => {
  const upstream = upstreamEnd();
  const fields = Object.entries({ Host: "old", "Content-Length": "9", "X-A": "\xe9" }).map((pair) => Field.of(...pair));
  upstream.request({ method: "PURGE", target: "/a%2f?b", authority: "App:80", fields, acceptsTrailers: true });
  const [sent] = upstream.sent.of("HEADERS");
  expect(sent.flags).toBe(END_STREAM | END_HEADERS);
  expect(sent.fields).toEqual({
    ":method": "PURGE",
    ":scheme": "http",
    ":authority": "App:80",
    ":path": "/a%2f?b",
    "x-a": "\xe9",
    te: "trailers",
  });
});

test("a new table size is confirmed in the next header block", () => {
  const upstream = upstreamEnd().receive(settings({ tableSize: 0 }));
  upstream.request();
  upstream.request();
  expect(upstream.sent.of("HEADERS").map(({ payload }) => payload[0])).toEqual([0x20, 0x82]);
});

test.each([
  ["an interim response", "GET", [status(103), status(200), data(1, "a", END_STREAM)], [0, -1]],
  ["a length", "GET", [status(200, { "content-length": 1 }), data(1, "a", END_STREAM)], [1]],
  ["trailers only", "GET", [status(200, { "grpc-status": 5 }, END_STREAM)], [0]],
  [
    "a length of 0, then trailers",
    "GET",
    [status(200, { "content-length": 0 }), headers(1, { a: 1 }, END_STREAM)],
    [-1],
  ],
  [
    "a length and announced trailers",
    "GET",
    [status(200, { "content-length": 1, trailer: "a" }), data(1, "a"), headers(1, { a: 1 }, END_STREAM)],
    [-1],
  ],
  ["a length for HEAD", "HEAD", [status(200, { "content-length": 5 }), data(1, "", END_STREAM)], [0]],
  ["a length on 304", "GET", [status(304, { "content-length": 5 }, END_STREAM)], [0]],
  ["a reset after its end", "GET", [status(200, {}, END_STREAM), reset(1, "NO_ERROR")], [0]],
])("a response with %s is passed on", (_, method, frames, bodyLengths) => {
  const upstream = upstreamEnd();
  const exchange = upstream.request({ method });
  upstream.receive(frames);
  expect([exchange.heads.map(({ bodyLength }) => bodyLength), exchange.outcome]).toEqual([bodyLengths, "end"]);
  expect(upstream.sent.endings).toEqual([]);
});

test.each([
  ["no status", [headers(1, { a: "b" })]],
  ["a bad status", [status("20x")]],
  ["101", [status(101)]],
  ["a request's pseudo-header", [status(200, { ":path": "/" })]],
  ["a line break in a value", [status(200, { a: "b\r\nc: d" })]],
  ["Transfer-Encoding", [status(200, { "transfer-encoding": "chunked" })]],
  ["a head over the limit", [status(200, { a: "x".repeat(65_536) })]],
  ["DATA before its head", [data(1, "a")]],
  ["an interim head that ends it", [status(100, {}, END_STREAM)]],
  ["endless interim heads", Array(33).fill(status(103))],
  ["a body on 204", [status(204), data(1, "a")]],
  ["a short body", [status(200, { "content-length": 2 }), data(1, "a", END_STREAM)]],
  ["a long body", [status(200, { "content-length": 1 }), data(1, "ab")]],
])("a response with %s fails alone", (_, frames) => {
  const upstream = upstreamEnd();
  const exchanges = [upstream.request(), upstream.request()];
  upstream.receive(frames, status(200, {}, END_STREAM, 3));
  expect(exchanges.map(({ outcome }) => outcome)).toEqual(["failed", "end"]);
  expect(upstream.sent.endings).toEqual(["RST_STREAM 1 PROTOCOL_ERROR"]);
});

test.each([
  ["REFUSED_STREAM", [reset(1, "REFUSED_STREAM")], ["refused", undefined]],
  ["REFUSED_STREAM after a head", [status(200), reset(1, "REFUSED_STREAM")], ["failed", undefined]],
  ["NO_ERROR in mid-body", [status(200), reset(1, "NO_ERROR")], ["failed", undefined]],
  ["GOAWAY", [goAway(1)], [undefined, "refused"]],
])("%s tells whether a request may be sent again", (_, frames, outcomes) => {
  const upstream = upstreamEnd();
  const exchanges = [upstream.request(), upstream.request()];
  upstream.receive(frames);
  expect(exchanges.map(({ outcome }) => outcome)).toEqual(outcomes);
});

test("a lost connection is stale only for a later request with no response yet", () => {
  const upstream = upstreamEnd();
  const exchanges = [upstream.request(), upstream.request(), upstream.request()];
  upstream.receive(status(200, {}, 0, 3)).wire.reader.ended();
  expect(exchanges.map(({ outcome }) => outcome)).toEqual(["failed", "failed", "stale"]);
});

test("a connection retires before its resets could look like a flood, and finishes its streams", () => {
  const upstream = upstreamEnd();
  const survivor = upstream.request();
  for (let count = 0; count < 500; count++) {
    expect(upstream.wire.reader.hasRoom).toBe(true);
    upstream.request().stream.abort("cancelled");
  }
  expect([upstream.wire.reader.hasRoom, upstream.socket]).toEqual([false, "open"]);
  upstream.receive(status(200, {}, END_STREAM));
  expect([survivor.outcome, upstream.socket]).toEqual(["end", "shutdown"]);
});

test("a connection whose window one upload has used up takes no new request until it reopens", () => {
  const upstream = upstreamEnd();
  upstream.request({ method: "POST", bodyLength: -1 }).stream.data(Buffer.alloc(65_535), 0, 65_535);
  expect(upstream.wire.reader.hasRoom).toBe(false);
  expect(upstream.receive(windowUpdate(0, 1)).wire.reader.hasRoom).toBe(true);
});

test("an idle connection closes with GOAWAY after 30 s", async () => {
  const upstream = upstreamEnd();
  await upstream.sweepAfter(29_999);
  expect(upstream.socket).toBe("open");
  await upstream.sweepAfter(1);
  expect([upstream.sent.endings, upstream.socket]).toEqual([["GOAWAY 0 NO_ERROR"], "shutdown"]);
});

test("trailers keep all but framing fields, and white space around a value is trimmed", () => {
  const upstream = upstreamEnd();
  const exchange = upstream.request();
  const trailers = { "grpc-message": "not found: ", "x-request-id": "7", "content-length": 1, blank: " \t" };
  upstream.receive(status(200, { a: "\t b" }), headers(1, trailers, END_STREAM));
  expect(exchange.heads[0].fields).toEqual([["a", "b"]]);
  expect(Object.fromEntries(exchange.trailers)).toEqual({
    "grpc-message": "not found:",
    "x-request-id": "7",
    blank: "",
  });
});

test("a 1xx and a 204 lose a length that they cannot have", () => {
  const upstream = upstreamEnd();
  const exchange = upstream.request();
  upstream.receive(status(100, { "content-length": 0 }), status(204, { "content-length": 5 }, END_STREAM));
  expect(exchange.heads.map(({ fields }) => fields)).toEqual([[], []]);
});
