import { describe, expect, test } from "bun:test";
import { Field } from "../../../src/http/field.ts";
import { UNWANTED_UPLOAD_MS } from "../../../src/proxy/downstream/http2-stream.ts";
import { DEFAULT_LIMITS } from "../../../src/proxy/limits.ts";
import { responseHead, serverEnd } from "./in-memory.ts";
import {
  ACK,
  block,
  blockFrames,
  data,
  END_HEADERS,
  END_STREAM,
  frame,
  GET,
  get,
  headers,
  join,
  literal,
  PADDED,
  PREFACE,
  ping,
  post,
  reset,
  settings,
  uint32,
  windowUpdate,
} from "./raw-frames.ts";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(2 * index + 1));
const FULL_FRAME = "x".repeat(16_384);
const write = ({ stream }, text) => stream.data(Buffer.from(text), 0, text.length);
function respond(exchange, body = "") {
  exchange.stream.head(responseHead());
  if (body) write(exchange, body);
  exchange.stream.end();
}

describe("a malformed request gets 400 and a reset, reaches no one, and spares the connection", () => {
  const withPairs = (...pairs) => headers(1, [...Object.entries(GET), ...pairs], END_STREAM);
  test.each([
    ...[":method", ":scheme", ":path", ":authority"].map((name) => [`no ${name}`, get(1, { [name]: undefined })]),
    ...["connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade", "te"].map((name) => [
      `a ${name} field`,
      get(1, { [name]: "chunked" }),
    ]),
    ...["a\r\nb: c", "a\nb", "a\0", " a", "a\t"].map((value) => [
      `the value ${JSON.stringify(value)}`,
      get(1, { a: value }),
    ]),
    ...["Upper", "a b", "a:b", "a\r\n", "", ":status", ":protocol"].map((name) => [
      `the name ${JSON.stringify(name)}`,
      get(1, { [name]: "200" }),
    ]),
    ...["", "a", "*", "/a b", "/ HTTP/1.1\r\n", "http://other/"].map((path) => [
      `the path ${JSON.stringify(path)}`,
      get(1, { ":path": path }),
    ]),
    ...["-1", "1, 1", "0x1", "", "9".repeat(20)].map((length) => [
      `the length "${length}"`,
      post(1, { "content-length": length }),
    ]),
    ["a method with a space", get(1, { ":method": "GET /other" })],
    ["CONNECT", headers(1, { ":method": "CONNECT", ":authority": "app:80" })],
    ["user information in the authority", get(1, { ":authority": "me@app" })],
    ["a Host that differs from the authority", get(1, { host: "other" })],
    ["two Hosts", withPairs(["host", "app"], ["host", "app"])],
    ["two lengths", withPairs(["content-length", "0"], ["content-length", "1"])],
    ["two paths", withPairs([":path", "/other"])],
    ["a pseudo-header after a field", headers(1, { a: "b", ...GET }, END_STREAM)],
    ["a length and no body", get(1, { "content-length": 1 })],
  ])("%s", (_, request) => {
    const server = serverEnd().receive(request, get(3));
    expect(server.sent.of("HEADERS", 1)[0].fields["rouse-error"]).toBe("bad-request");
    expect(server.sent.endings).toEqual(["RST_STREAM 1 PROTOCOL_ERROR"]);
    expect(server.exchanges.map(({ stream }) => stream.id)).toEqual([3]);
  });
});

test.each([
  ["a line feed in a value", "00 0161 86 1fffffff91ff"],
  ["a capital in a name", "00 81 87 0161"],
  ["a space in a path", "04 83 6141ff"],
])("Huffman coding does not hide %s", (name, hex) => {
  const fields = block({ ...GET, ":path": name.endsWith("path") ? undefined : "/" });
  const server = serverEnd().receive(
    blockFrames(1, join(fields, Buffer.from(hex.replaceAll(" ", ""), "hex")), END_STREAM),
  );
  expect([server.exchanges, server.sent.endings]).toEqual([[], ["RST_STREAM 1 PROTOCOL_ERROR"]]);
});

test("an invalid field stays invalid when it comes back from the table", () => {
  const request = (id, field) => blockFrames(id, join(block(GET), field), END_STREAM);
  const [byIndex, byName] = [Buffer.of(0xbe), Buffer.of(0x0f, 0x2f, 1, 0x61)];
  const server = serverEnd().receive(request(1, literal("A", "b", 0x40)), request(3, byIndex), request(5, byName));
  expect([server.exchanges, server.sent.endings.length]).toEqual([[], 3]);
});

test.each([
  ["more DATA than its length", [post(1, { "content-length": 1 }), data(1, "ab")], "PROTOCOL_ERROR"],
  ["less DATA than its length", [post(1, { "content-length": 3 }), data(1, "ab", END_STREAM)], "PROTOCOL_ERROR"],
  ["DATA with a length of 0", [post(1, { "content-length": 0 }), data(1, "GET /")], "PROTOCOL_ERROR"],
  ["trailers before its length", [post(1, { "content-length": 1 }), headers(1, {}, END_STREAM)], "PROTOCOL_ERROR"],
  ["trailers that do not end it", [post(1), headers(1, { a: "b" })], "PROTOCOL_ERROR"],
  ["a pseudo-header in trailers", [post(1), headers(1, { ":path": "/" }, END_STREAM)], "PROTOCOL_ERROR"],
  ["DATA after its end", [get(1), data(1, "a")], "STREAM_CLOSED"],
  ["HEADERS after its end", [get(1), get(1)], "STREAM_CLOSED"],
  ["an empty window update", [post(1), windowUpdate(1, 0)], "PROTOCOL_ERROR"],
  ["a window past 2^31", [post(1), windowUpdate(1, 2 ** 31 - 1)], "FLOW_CONTROL_ERROR"],
])("a stream with %s is reset and its exchange cancelled", (_, frames, code) => {
  const server = serverEnd().receive(...frames, data(1, "late"));
  expect(server.sent.endings).toEqual([`RST_STREAM 1 ${code}`]);
  expect(server.exchanges).toMatchObject([{ outcome: "cancelled", body: "" }]);
});

test.each([
  ["DATA on stream 0", [data(0, "a")], "PROTOCOL_ERROR"],
  ["DATA on an idle stream", [data(9, "a")], "PROTOCOL_ERROR"],
  ["a reset of an idle stream", [reset(9, "CANCEL")], "PROTOCOL_ERROR"],
  ["an even stream", [get(8)], "PROTOCOL_ERROR"],
  ["a stream below the last", [get(3)], "PROTOCOL_ERROR"],
  ["PUSH_PROMISE", [frame("PUSH_PROMISE", END_HEADERS, 5, uint32(2))], "PROTOCOL_ERROR"],
  ["a stray CONTINUATION", [frame("CONTINUATION", END_HEADERS, 5)], "PROTOCOL_ERROR"],
  ["a frame inside a header block", [frame("HEADERS", 0, 7), ping()], "PROTOCOL_ERROR"],
  ["too much padding", [frame("DATA", PADDED, 5, "\x02a")], "PROTOCOL_ERROR"],
  ["a PING on a stream", [frame("PING", 0, 5, "12345678")], "PROTOCOL_ERROR"],
  ["a bad frame size setting", [settings({ frameSize: 100 })], "PROTOCOL_ERROR"],
  ["a frame over 16 KiB", [data(5, `${FULL_FRAME}x`)], "FRAME_SIZE_ERROR"],
  ["a short PING", [ping("1")], "FRAME_SIZE_ERROR"],
  ["a connection window past 2^31", [windowUpdate(0, 2 ** 31 - 1)], "FLOW_CONTROL_ERROR"],
  ["a setting that overflows a window", [windowUpdate(5, 1), settings({ window: 2 ** 31 - 1 })], "FLOW_CONTROL_ERROR"],
  ["a bad header block", [frame("HEADERS", END_HEADERS, 7, "\x80")], "COMPRESSION_ERROR"],
  ["a header block over 256 KiB", [get(7, { a: "x".repeat(270_000) })], "ENHANCE_YOUR_CALM"],
  [
    "endless empty CONTINUATION",
    [frame("HEADERS", 0, 7), times(30_000, () => frame("CONTINUATION", 0, 7))],
    "ENHANCE_YOUR_CALM",
  ],
  [
    "a small block that decodes to megabytes",
    [blockFrames(7, join(literal("a", "x".repeat(4000), 0x40), "\xbe".repeat(1000)), 0)],
    "ENHANCE_YOUR_CALM",
  ],
  ["a flood of PINGs", times(1001, () => ping()), "ENHANCE_YOUR_CALM"],
  ["a flood of SETTINGS", times(1001, () => settings()), "ENHANCE_YOUR_CALM"],
])("%s ends the connection with GOAWAY", async (_, frames, code) => {
  const server = serverEnd().receive(post(5), ...frames, get(11));
  expect(server.sent.endings).toEqual([`GOAWAY 5 ${code}`]);
  expect([server.exchanges.map(({ outcome }) => outcome), server.socket]).toEqual([["cancelled"], "shutdown"]);
  await server.sweepAfter(2_000);
  expect(server.socket).toBe("close");
});

test.each([
  ["a wrong preface", ["PRI * HTTP/2.0\r\n\r\nXX\r\n\r\n"]],
  ["a first frame other than SETTINGS", [PREFACE, ping()]],
])("%s gets GOAWAY", (_, frames) => {
  expect(serverEnd(null).receive(...frames).sent.endings).toEqual(["GOAWAY 0 PROTOCOL_ERROR"]);
});

describe("limits", () => {
  test.each([
    ["64 KiB", [["a", "x".repeat(65_536)]]],
    ["256 fields", times(257, (index) => [`x-${index}`, "1"])],
  ])("a head over %s gets 431 alone", (_, fields) => {
    const server = serverEnd().receive(headers(1, [...Object.entries(GET), ...fields], END_STREAM), get(3));
    expect(server.sent.of("HEADERS", 1)[0].fields["rouse-error"]).toBe("head-too-large");
    expect([server.sent.endings, server.exchanges.length]).toEqual([[], 1]);
  });

  test("only a large head counts as buffered, and only while its stream is open", () => {
    const server = serverEnd().receive(get(1, { a: "x".repeat(30_000) }), get(3));
    expect(server.wire.reader.leftoverBytes).toBeWithin(30_000, 30_500);
    respond(server.exchanges[0]);
    expect(server.wire.reader.leftoverBytes).toBe(0);
  });

  test("cookies count as one field", () => {
    const fields = [...Object.entries(GET), ...times(300, (index) => ["cookie", `c${index}=1`])];
    expect(serverEnd().receive(headers(1, fields, END_STREAM)).exchanges[0].heads[0].fields).toHaveLength(300);
  });

  test("the 257th stream is refused, and fits once another has ended", () => {
    const server = serverEnd().receive(times(257, get));
    respond(server.exchanges[0]);
    server.receive(get(515));
    expect([server.sent.endings, server.exchanges.length]).toEqual([["RST_STREAM 513 REFUSED_STREAM"], 257]);
  });

  test.each([
    ["sends", (id) => join(get(id), reset(id, "CANCEL"))],
    ["provokes", (id) => join(get(id), windowUpdate(id, 0))],
    ["earns by ignoring the stream limit", get],
  ])("a flood of resets that the client %s ends in GOAWAY", (_, make) => {
    const server = serverEnd().receive(times(5_000, make));
    expect(server.sent.endings.at(-1)).toMatch(/^GOAWAY \d+ ENHANCE_YOUR_CALM$/);
    expect(server.exchanges.length).toBeLessThanOrEqual(2_001);
  });

  test("a client that cancels 200 calls a second and pings may go on", async () => {
    const server = serverEnd();
    for (let second = 0; second < 20; second++) {
      const ids = times(200, (id) => id + 400 * second);
      server.receive(ids.map((id) => join(get(id), reset(id, "CANCEL"), ping())));
      await server.sweepAfter(1_000);
    }
    expect(server.sent.endings).toEqual([]);
  });

  test("replies to a client that reads nothing are bounded", () => {
    const server = serverEnd();
    server.reading = false;
    for (let count = 0; count < 2_000; count++) server.receive(ping());
    server.startReading();
    expect([server.sent.of("PING").length, server.sent.endings]).toEqual([1_000, ["GOAWAY 0 ENHANCE_YOUR_CALM"]]);
  });

  test("a client that reads none of its responses is no longer read", () => {
    const server = serverEnd().receive(times(40, get));
    server.reading = false;
    for (const { stream } of server.exchanges) stream.head(responseHead(200, 0, [["a", "x".repeat(30_000)]]));
    expect(server.receive(get(81)).socket).toBe("pause");
    server.startReading();
    expect(server.socket).toBe("resume");
  });

  test("an unfinished header block times out", async () => {
    const server = serverEnd().receive(get(1), frame("HEADERS", 0, 3));
    await server.sweepAfter(DEFAULT_LIMITS.headMs);
    expect(server.sent.endings).toEqual(["GOAWAY 1 ENHANCE_YOUR_CALM"]);
  });

  test("only a connection with no stream is idle", async () => {
    const server = serverEnd().receive(get(1));
    await server.sweepAfter(DEFAULT_LIMITS.idleConnectionMs);
    respond(server.exchanges[0]);
    await server.sweepAfter(DEFAULT_LIMITS.idleConnectionMs - 1);
    expect(server.sent.endings).toEqual([]);
    await server.sweepAfter(1);
    await server.sweepAfter(2_000);
    expect([server.sent.endings.at(-1), server.socket]).toEqual(["GOAWAY 1 NO_ERROR", "shutdown"]);
  });

  test("interim responses do not pile up for a client that reads nothing", () => {
    const server = serverEnd().receive(get(1));
    server.reading = false;
    const hint = responseHead(103, 0, [["link", "x".repeat(1_000)]]);
    for (let count = 0; count < 2_000; count++) server.exchanges[0].stream.head(hint);
    expect(server.wire.backlogBytes).toBeLessThan(256 * 1024);
  });

  test("an open response waits for a paused reader as long as its exchange allows", async () => {
    const server = serverEnd({ window: 0 }).receive(get(1));
    server.exchanges[0].stream.head(responseHead());
    write(server.exchanges[0], "hello");
    await server.sweepAfter(10 * DEFAULT_LIMITS.stalledClientMs);
    server.receive(windowUpdate(1, 5));
    expect([server.sent.endings, `${server.sent.of("DATA")[0].payload}`]).toEqual([[], "hello"]);
  });

  test("a finished response whose window stays shut is counted, then reset", async () => {
    const server = serverEnd({ window: 0 }).receive(get(1));
    respond(server.exchanges[0], "hello");
    expect(server.wire.reader.leftoverBytes).toBe(5);
    await server.sweepAfter(DEFAULT_LIMITS.stalledClientMs);
    expect([server.sent.endings[0], server.wire.reader.leftoverBytes]).toEqual(["RST_STREAM 1 CANCEL", 0]);
  });
});

describe("flow control", () => {
  test("a paused upload gets no more window, while its neighbour does", () => {
    const server = serverEnd().receive(post(1), post(3));
    server.exchanges[0].stream.pause();
    server.receive(
      times(3, () => data(1, FULL_FRAME)),
      times(2_000, () => data(3, FULL_FRAME)),
    );
    const granted = (id) =>
      server.sent.of("WINDOW_UPDATE", id).reduce((sum, { payload }) => sum + payload.readUInt32BE(), 0);
    expect(granted(1)).toBe(0);
    expect(granted(0)).toBeGreaterThan(2_003 * 16_384);
    expect(65_535 + granted(3) - 2_000 * 16_384).toBeWithin(1, 2 ** 20 + 1);
    expect(server.sent.endings).toEqual([]);
    server.exchanges[0].stream.resume();
    expect(granted(1)).toBeGreaterThanOrEqual(3 * 16_384);
  });

  test("a client that overruns a window is reset", () => {
    const server = serverEnd().receive(post(1));
    server.exchanges[0].stream.pause();
    expect(server.receive(times(4, () => data(1, FULL_FRAME))).sent.endings).toEqual([
      "RST_STREAM 1 FLOW_CONTROL_ERROR",
    ]);
  });

  test("a response waits for its window, trailers included, and blocks no other", () => {
    const server = serverEnd({ window: 3 }).receive(get(1), get(3));
    const [slow, quick] = server.exchanges;
    slow.stream.head(responseHead());
    write(slow, "hello");
    respond(quick, "hi");
    expect([`${server.sent.body(1)}`, `${server.sent.body(3)}`, slow.paused]).toEqual(["hel", "hi", true]);
    server.receive(windowUpdate(1, 2));
    expect(slow.paused).toBe(false);
    write(slow, " world");
    slow.stream.end([Field.of("grpc-status", "0")]);
    server.receive(settings({ window: 0 }), windowUpdate(1, 3));
    expect([`${server.sent.body(1)}`, server.sent.of("HEADERS", 1).length]).toEqual(["hello", 1]);
    server.receive(settings({ window: 6 }));
    expect(`${server.sent.body(1)}`).toBe("hello world");
    expect(server.sent.frames.at(-1)).toMatchObject({
      flags: END_STREAM | END_HEADERS,
      fields: { "grpc-status": "0" },
    });
  });

  test("streams share a scarce connection window in turn", () => {
    const server = serverEnd({ window: 1_000_000 }).receive(get(1), get(3), get(5));
    respond(server.exchanges[0], "x".repeat(65_535));
    for (const exchange of server.exchanges.slice(1)) respond(exchange, FULL_FRAME.repeat(10));
    for (let count = 0; count < 4; count++) server.receive(windowUpdate(0, 16_384));
    expect(
      server.sent
        .of("DATA")
        .slice(-4)
        .map(({ id }) => id),
    ).toEqual([3, 5, 3, 5]);
  });

  test("a full socket pauses a response until it drains", () => {
    const server = serverEnd({ window: 2 ** 30 }).receive(windowUpdate(0, 2 ** 30), get(1));
    const [exchange] = server.exchanges;
    server.reading = false;
    exchange.stream.head(responseHead());
    write(exchange, FULL_FRAME.repeat(50));
    expect(exchange.paused).toBe(true);
    server.startReading();
    expect([exchange.paused, server.sent.body(1).length]).toEqual([false, 50 * 16_384]);
  });
});

describe("after a response that ends in mid-upload", () => {
  function answered(fields) {
    const server = serverEnd().receive(post(1, fields));
    respond(server.exchanges[0], "no");
    expect(server.sent.of("DATA")[0].flags).toBe(END_STREAM);
    return server;
  }

  test("the upload is dropped for a while, and then the client is asked to stop", async () => {
    const server = answered().receive(times(8, () => data(1, FULL_FRAME)));
    await server.sweepAfter(UNWANTED_UPLOAD_MS - 1);
    expect(server.sent.endings).toEqual([]);
    await server.sweepAfter(1);
    server.receive(data(1, "more"), headers(1, { a: "b" }, END_STREAM));
    expect([server.sent.endings, server.exchanges[0].body]).toEqual([["RST_STREAM 1 NO_ERROR"], ""]);
  });

  test("the client may end its upload short of its length", () => {
    const server = answered({ "content-length": 9 }).receive(data(1, "a", END_STREAM));
    expect([server.sent.endings, server.wire.reader.streams.size]).toEqual([[], 0]);
  });

  test("a gRPC client is asked to stop at once", () => {
    expect(answered({ "content-type": "application/grpc" }).sent.endings).toEqual(["RST_STREAM 1 NO_ERROR"]);
  });

  test("the client's own reset is no part of a flood", () => {
    const server = serverEnd();
    for (const id of times(3_000, (id) => id)) {
      respond(server.receive(post(id)).exchanges.at(-1));
      server.receive(reset(id, "CANCEL"));
    }
    expect(server.sent.endings).toEqual([]);
  });
});

test.each([
  [413, [], undefined],
  [200, ["RST_STREAM 1 PROTOCOL_ERROR"], "cancelled"],
])("an upload that ends short during a %d never looks whole", (status, endings, outcome) => {
  const server = serverEnd().receive(post(1, { "content-length": 9 }));
  server.exchanges[0].stream.head(responseHead(status));
  server.receive(data(1, "a", END_STREAM));
  expect([server.sent.endings, server.exchanges[0].outcome]).toEqual([endings, outcome]);
});

test("a request that announces trailers has no length to pass on, but must still keep to it", () => {
  const fields = { "content-length": 2, trailer: "sum" };
  const trailers = (id) => headers(id, { sum: "1" }, END_STREAM);
  const server = serverEnd().receive(post(1, fields), data(1, "ab"), trailers(1));
  server.receive(post(3, fields), data(3, "a"), trailers(3));
  expect(server.exchanges).toMatchObject([
    { heads: [{ bodyLength: -1 }], trailers: [["sum", "1"]] },
    { outcome: "cancelled" },
  ]);
});

test.each([
  [undefined, "INTERNAL_ERROR"],
  [0, "INTERNAL_ERROR"],
  [7, "INTERNAL_ERROR"],
  [8, "CANCEL"],
])("a response that is cut with code %p is reset with %s", (code, want) => {
  const server = serverEnd().receive(get(1));
  server.exchanges[0].stream.head(responseHead());
  server.exchanges[0].stream.abort("failed", code);
  expect(server.sent.endings).toEqual([`RST_STREAM 1 ${want}`]);
});

test("draining sends two GOAWAYs, serves what crossed the first, and closes after the last response", () => {
  const server = serverEnd().receive(get(1));
  server.wire.reader.drain();
  server.receive(get(3), ping(server.sent.of("PING")[0].payload, ACK), get(5));
  expect(server.sent.endings).toEqual([
    "GOAWAY 2147483647 NO_ERROR",
    "GOAWAY 3 NO_ERROR",
    "RST_STREAM 5 REFUSED_STREAM",
  ]);
  respond(server.exchanges[0], "one");
  expect(server.socket).toBe("open");
  respond(server.exchanges[1], "two");
  expect([`${server.sent.body(3)}`, server.socket]).toEqual(["two", "shutdown"]);
});
