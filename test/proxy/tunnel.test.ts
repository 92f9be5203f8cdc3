import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { serve } from "bun";
import { HOST, OK, Rig, request, until } from "./support/rig.ts";

const OFFER = request("GET /", "Connection: keep-alive, Upgrade", "Upgrade: echo");
const SWITCHED = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n";

async function openTunnel(rig) {
  const ends = await rig.forward(OFFER);
  ends.upstream.send(SWITCHED);
  await ends.client.take();
  return ends;
}

test("a WebSocket wakes its workload, carries large messages, and counts as load until it closes", async () => {
  await using rig = await Rig.start();
  rig.route("app", { host: "" });
  const socket = new WebSocket(`ws://127.0.0.1:${rig.port}/`);
  await until(() => rig.queue.queued === 1);
  await using app = serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (incoming, server) => void server.upgrade(incoming),
    websocket: { message: (peer, message) => void peer.send(message) },
  });
  const slot = rig.wake(app.port);
  await once(socket, "open");
  const message = randomBytes(8 * 1024 * 1024);
  socket.send(message);
  expect(message.equals((await once(socket, "message"))[0].data)).toBe(true);
  expect(slot.inFlight).toBe(1);
  socket.close();
  await rig.settled();
});

test("bytes sent early by either side pass only once the switch is made", async () => {
  await using rig = await Rig.start();
  const { client, upstream, head } = await rig.forward(`${OFFER}early`);
  expect(head).toEndWith("Connection: Upgrade\r\nUpgrade: echo\r\n\r\n");
  expect(upstream.text).toBe("");
  upstream.send(`${SWITCHED}greeting`);
  expect(await client.take("greeting")).toBe(`${SWITCHED}greeting`);
  expect(await upstream.take("early")).toBe("early");
});

test("after a declined upgrade the next request is routed like any other", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward(`${OFFER}GET /admin HTTP/1.1\r\nHost: private\r\n\r\n`);
  upstream.send(OK);
  expect(await client.take("no-route")).toStartWith(`${OK}HTTP/1.1 404 `);
  expect(upstream.text).toBe("");
});

test.each([
  ["h2c", request("GET /", "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk")],
  ["H2C", request("GET /", "Connection: Upgrade", "Upgrade: H2C")],
  ["from HTTP/1.0", `GET / HTTP/1.0\r\nHost: ${HOST}\r\nConnection: Upgrade\r\nUpgrade: h2c, echo\r\n\r\n`],
])("an offer of %s is dropped, and a workload that switches anyway gives 502", async (_, offer) => {
  await using rig = await Rig.start();
  const { client, upstream, head } = await rig.forward(offer);
  expect(head).not.toMatch(/upgrade|http2/i);
  upstream.send(SWITCHED.replace("echo", "h2c"));
  expect(await client.take()).toStartWith("HTTP/1.1 502 ");
});

test.each([
  ["client", "upstream"],
  ["upstream", "client"],
])("when the %s stops sending, the %s can still answer", async (first, second) => {
  await using rig = await Rig.start();
  const ends = await openTunnel(rig);
  ends[first].send("question").socket.end();
  expect(await ends[second].rest()).toBe("question");
  ends[second].send("answer").socket.end();
  expect(await ends[first].rest()).toBe("answer");
  await rig.settled();
  await until(() => rig.proxy.counters().connections === 0);
});

test.each([
  ["client", "upstream"],
  ["upstream", "client"],
])("a reset by the %s reaches the %s", async (first, second) => {
  await using rig = await Rig.start();
  const ends = await openTunnel(rig);
  ends[first].socket.resetAndDestroy();
  await until(() => ends[second].closed);
  await rig.settled();
});

test("a silent tunnel outlives every limit but the idle timeout", async () => {
  await using rig = await Rig.start({ settings: { timeouts: { requestMs: 1000, responseStartMs: 1000 } } });
  const { client, upstream } = await openTunnel(rig);
  await rig.clock.advance(100_000);
  client.send("still here");
  await upstream.take("still here");
  rig.queue.settings.timeouts.idleMs = 2000;
  await rig.clock.advance(2400);
  await until(() => client.closed && upstream.closed);
  expect(rig.proxy.counters().errors.timeout).toBe(1);
});
