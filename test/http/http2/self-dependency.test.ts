import { expect, test } from "bun:test";
import { serverEnd } from "./in-memory.ts";
import {
  block,
  END_HEADERS,
  END_STREAM,
  frame,
  GET,
  get,
  literal,
  PADDED,
  PRIORITY,
  post,
  uint32,
} from "./raw-frames.ts";

const on = (id) => [uint32(id), "\x0f"];
const EXCLUSIVE = 2 ** 31;

test.each([
  ["HEADERS", [frame("HEADERS", END_HEADERS | PRIORITY, 1, on(1), block(GET))], []],
  ["padded HEADERS", [frame("HEADERS", END_HEADERS | PRIORITY | PADDED, 1, "\0", on(EXCLUSIVE + 1), block(GET))], []],
  ["continued HEADERS", [frame("HEADERS", PRIORITY, 1, on(1)), frame("CONTINUATION", END_HEADERS, 1, block(GET))], []],
  ["trailers", [post(1), frame("HEADERS", END_HEADERS | END_STREAM | PRIORITY, 1, on(1))], ["cancelled"]],
  ["PRIORITY", [post(1), frame("PRIORITY", 0, 1, on(1))], ["cancelled"]],
])("a stream that depends on itself by %s is reset, and the next is served", (_, frames, outcomes) => {
  const server = serverEnd().receive(frames, get(3));
  expect(server.sent.endings).toEqual(["RST_STREAM 1 PROTOCOL_ERROR"]);
  expect(server.exchanges.map(({ outcome }) => outcome)).toEqual([...outcomes, "end"]);
});

test("the header block of such a stream still changes the table", () => {
  const server = serverEnd().receive(
    frame("HEADERS", END_HEADERS | PRIORITY, 1, on(1), block(GET), literal("a", "b", 0x40)),
    frame("HEADERS", END_HEADERS | PRIORITY, 3, on(1), block(GET), "\xbe"),
  );
  expect(server.exchanges.map(({ heads }) => heads[0].fields)).toEqual([[["a", "b"]]]);
});

test("a stream that is not open yet cannot be reset, so its depending on itself ends the connection", () => {
  expect(serverEnd().receive(frame("PRIORITY", 0, 1, on(1))).sent.endings).toEqual(["GOAWAY 0 PROTOCOL_ERROR"]);
});
