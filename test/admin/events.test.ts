import { expect, test } from "bun:test";
import { once } from "node:events";
import { connect } from "node:net";
import { HEARTBEAT_MS, MAX_BACKLOG_BYTES, MAX_READERS } from "../../routes/events.ts";
import { eventually } from "../support/eventually.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";
import { serveState } from "./support/state.ts";

async function follow(admin, query = "") {
  const socket = connect(admin.port, "127.0.0.1");
  const reader = { text: "", socket, [Symbol.dispose]: () => socket.destroy() };
  socket.on("data", (bytes) => {
    reader.text += bytes;
  });
  socket.on("error", () => {});
  socket.write(`GET /v1/events${query} HTTP/1.1\r\nHost: localhost\r\n\r\n`);
  await once(socket, "data");
  return reader;
}

test("changes arrive as named events, of the namespace asked for", async () => {
  await using admin = serveState();
  using reader = await follow(admin, "?namespace=shop");
  admin.state.addService("other");
  admin.state.addService("cart", { namespace: "shop", message: "two\nlines" });
  admin.state.remove("KnativeService", "cart", "shop");
  await eventually(() => expect(reader.text).toContain("event: removed"));
  expect(reader.text).toMatch(/content-type: text\/event-stream/i);
  const events = [...reader.text.matchAll(/event: (.*)\ndata: (.*)\n\n/g)].map(([, name, data]) => [
    name,
    JSON.parse(data),
  ]);
  expect(events).toMatchObject([
    ["service", { service: { name: "cart", message: "two\nlines" } }],
    ["revision", { revision: { name: "cart-00001" } }],
    ["removed", { kind: "KnativeService", name: "cart" }],
  ]);
});

test("a quiet stream has a heartbeat, and a reader that leaves is forgotten", async () => {
  const clock = new SimulatedClock();
  await using admin = serveState({ clock });
  using reader = await follow(admin);
  await clock.advance(2 * HEARTBEAT_MS);
  await eventually(() => expect(reader.text.match(/: alive/g)).toHaveLength(3));
  reader.socket.destroy();
  await eventually(() => expect([admin.state.listeners.size, clock.pendingTimers]).toEqual([0, 0]));
});

test("HEAD leaves no subscription behind", async () => {
  await using admin = serveState();
  expect((await admin.get("/v1/events", { method: "HEAD" })).status).toBe(200);
  expect(admin.state.listeners.size).toBe(0);
});

test("a reader that stalls is cut off, and one that keeps up is not", async () => {
  await using admin = serveState();
  using stalled = await follow(admin);
  using brisk = await follow(admin);
  stalled.socket.pause();
  const message = "x".repeat(MAX_BACKLOG_BYTES / 8);
  // The kernel's buffers take a few MiB first.
  for (let sent = 0; sent < 256 && admin.state.listeners.size === 2; sent++) {
    brisk.text = "";
    admin.state.addRevision("big", { message });
    while (brisk.text.length < message.length) await once(brisk.socket, "data");
  }
  expect(admin.state.listeners.size).toBe(1);
  admin.state.addRevision("after");
  await eventually(() => expect(brisk.text).toContain('"name":"after"'));
});

test("the number of readers is limited, and a place that frees up is given out again", async () => {
  await using admin = serveState();
  const readers = await Promise.all(Array.from({ length: MAX_READERS }, () => follow(admin)));
  expect((await admin.get("/v1/events")).status).toBe(503);
  for (const { socket } of readers) socket.destroy();
  await eventually(() => expect(admin.state.listeners.size).toBe(0));
  using reader = await follow(admin);
  expect(reader.text).toStartWith("HTTP/1.1 200");
});
