import { expect, test } from "bun:test";
import { wireHandlers } from "../../../src/net/wire-handlers.ts";
import { serverEnd, upstreamEnd } from "./in-memory.ts";
import {
  ACK,
  data,
  END_HEADERS,
  END_STREAM,
  frame,
  get,
  headers,
  join,
  ping,
  post,
  settings,
  windowUpdate,
} from "./raw-frames.ts";

const nextTurn = () => new Promise(setImmediate);
const times = (count, bytes) => Buffer.alloc(count * bytes.length, bytes);

/** One read, as a socket delivers it. */
function read(end, ...frames) {
  wireHandlers.data({ data: end.wire }, join(...frames));
}

async function turnsUntil(condition) {
  let turns = 0;
  for (; !condition(); turns++) await nextTurn();
  return turns;
}

const FLOODS = [
  ["one-byte DATA", times(30_000, data(1, "x"))],
  ["empty DATA", times(30_000, data(1, ""))],
  ["PING acknowledgements", times(30_000, ping("12345678", ACK))],
  ["SETTINGS acknowledgements", times(30_000, frame("SETTINGS", ACK, 0))],
  ["WINDOW_UPDATE", times(30_000, windowUpdate(0, 1))],
  ["PRIORITY", times(30_000, frame("PRIORITY", 0, 1, "\0\0\0\0\0"))],
  ["unknown frames", times(30_000, frame(99, 0, 0))],
  [
    "empty CONTINUATION",
    join(
      frame("HEADERS", END_STREAM, 1),
      times(28_000, frame("CONTINUATION", 0, 1)),
      frame("CONTINUATION", END_HEADERS, 1),
    ),
  ],
];

test.each(FLOODS)("a client's flood of %s takes several turns, and is not read meanwhile", async (_, flood) => {
  const server = serverEnd().receive(post(1));
  read(server, flood, get(3));
  expect(server.socket).toBe("pause");
  expect(await turnsUntil(() => server.exchanges.length === 2)).toBeGreaterThan(2);
  expect([server.socket, server.sent.endings]).toEqual(["resume", []]);
});

test.each(FLOODS)("a workload's flood of %s takes several turns, and its close comes after", async (_, flood) => {
  const upstream = upstreamEnd();
  const [, last] = [upstream.request(), upstream.request()];
  read(upstream, headers(1, { ":status": 200 }), flood);
  read(upstream, headers(3, { ":status": 200 }, END_STREAM));
  wireHandlers.close({ data: upstream.wire });
  expect(await turnsUntil(() => last.outcome)).toBeGreaterThan(2);
  expect(last.outcome).toBe("end");
});

test("SETTINGS that touch every stream cost as much", async () => {
  const server = serverEnd().receive(Array.from({ length: 200 }, (_, index) => post(2 * index + 1)));
  read(server, times(200, settings({ window: 1 })), get(401));
  expect(await turnsUntil(() => server.exchanges.length === 201)).toBeGreaterThan(2);
});

test("an exception in postponed work costs its connection only", async () => {
  const server = serverEnd().receive(post(1));
  const faults = [];
  server.wire.onFault = ({ message }) => faults.push(message);
  server.exchanges[0].data = () => {
    throw new Error("injected");
  };
  read(server, times(30_000, data(1, "")), data(1, "x"));
  await turnsUntil(() => server.exchanges[0].outcome);
  expect([faults, server.socket]).toEqual([["injected"], "terminate"]);
});

test("the small pieces of one turn leave as one frame", () => {
  const upstream = upstreamEnd();
  const { stream } = upstream.request({ method: "POST", bodyLength: -1 });
  for (let count = 0; count < 20_000; count++) stream.data(Buffer.from("x"), 0, 1);
  expect(upstream.sent.of("DATA").map(({ payload }) => payload.length)).toEqual([16_384, 3_616]);
});
