import { expect, test } from "bun:test";
import { GET, HOST, OK, Rig, request, until } from "./support/rig.ts";

test.each([
  [
    "both a length and chunks",
    request("POST /", "Content-Length: 5", "Transfer-Encoding: chunked"),
    400,
    "bad-request",
  ],
  ["no Host", "GET / HTTP/1.1\r\n\r\n", 400, "bad-request"],
  ["a TLS handshake", "\x16\x03\x01\x02\x00\x01", 400, "bad-request"],
  ["a head over 64 KiB", request("GET /", `Big: ${"x".repeat(65_536)}`), 431, "head-too-large"],
  ["over 256 fields", request("GET /", ...Array(256).fill("A: b")), 431, "head-too-large"],
])("a request with %s is refused, and nothing after it is read", async (_, sent, status, code) => {
  await using rig = await Rig.start();
  const app = await rig.rawApp();
  const answer = await rig
    .client()
    .send(sent + GET)
    .rest();
  expect(answer).toMatch(new RegExp(`^HTTP/1.1 ${status} .*\r\nRouse-Error: ${code}\r\n(.+\r\n)+\r\n.+\n$`));
  expect(answer).toContain("Connection: close\r\n");
  expect(app.peers).toHaveLength(0);
  expect(rig.proxy.counters().errors[code]).toBe(1);
});

test("a body that turns out malformed gets 400, and the workload never sees it end", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward(`${request("POST /", "Transfer-Encoding: chunked")}2\r\nok\r\n`);
  await upstream.take("ok\r\n");
  expect(await client.send("-1\r\n\r\n").rest()).toStartWith("HTTP/1.1 400 ");
  expect(await upstream.rest()).toBe("");
  await rig.settled();
});

test.each([
  ["an invalid length", "HTTP/1.1 200 OK\r\nContent-Length: 2x\r\n\r\nok"],
  ["two lengths", "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 3\r\n\r\nok"],
  ["a length and chunks", "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n"],
  ["no status line", "<html>\n"],
  ["HTTP/2", "\x00\x00\x00\x04\x00\x00\x00\x00\x00"],
  ["a switch that nobody offered", "HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n"],
  ["a head over 64 KiB", `HTTP/1.1 200 OK\r\nBig: ${"x".repeat(65_536)}\r\n\r\n`],
])("a response with %s gives 502, and its connection is discarded", async (_, sent) => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward();
  upstream.send(sent);
  expect(await client.take()).toStartWith("HTTP/1.1 502 Bad Gateway\r\nRouse-Error: upstream-failed\r\n");
  await upstream.rest();
  expect(rig.heard).toEqual(["responded 502"]);
});

test.each([
  ["with the response", true],
  ["after it", false],
])("bytes left over %s never become the next response", async (_, together) => {
  await using rig = await Rig.start();
  const { app, client, upstream } = await rig.forward();
  const extra = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nevil";
  upstream.send(together ? OK + extra : OK);
  await client.take("ok");
  if (!together) upstream.send(extra);
  await upstream.rest();
  client.send(GET);
  (await app.next()).send(OK);
  expect(await client.take("ok")).toBe(OK);
});

test("a head that trickles in gets 408 at the limit, however often bytes come", async () => {
  await using rig = await Rig.start({ limits: { headMs: 1000 } });
  const client = rig.client().send(`GET / HTTP/1.1\r\nHost: ${HOST}\r\nSlow: `);
  while (client.text === "") {
    client.send("x");
    await rig.clock.advance(200);
  }
  expect(await client.rest()).toStartWith("HTTP/1.1 408 Request Timeout\r\nRouse-Error: head-timeout\r\n");
});

test("silent and idle connections are closed at their limits", async () => {
  await using rig = await Rig.start({ limits: { headMs: 1000, idleConnectionMs: 5000 } });
  const silent = rig.client();
  const { client, upstream } = await rig.forward();
  upstream.send(OK);
  await client.take("ok");
  await rig.clock.advance(4800);
  expect(await silent.rest()).toBe("");
  expect(rig.proxy.counters().connections).toBe(1);
  await rig.clock.advance(600);
  expect(await client.rest()).toBe("");
});

test("a client that ignores the close is dropped", async () => {
  await using rig = await Rig.start();
  await rig.client().send("nonsense\r\n").rest();
  await rig.clock.advance(2400);
  expect(rig.proxy.counters().connections).toBe(0);
});

test("connections over the limit are refused until one closes", async () => {
  await using rig = await Rig.start({ limits: { connections: 2 } });
  await rig.app((_, response) => response.end("ok"));
  const first = rig.client();
  await Promise.all([first.send(GET).take("ok"), rig.client().send(GET).take("ok")]);
  expect(await rig.client().send(GET).rest()).toBe("");
  first.socket.destroy();
  await until(() => rig.proxy.counters().connections === 1);
  await rig.client().send(GET).take("ok");
  expect(rig.proxy.counters()).toMatchObject({ acceptedConnections: 3, refusedConnections: 1 });
  expect(rig.warnings).toEqual(["too many connections; refusing new ones"]);
});

test("a busy port is one clear line", async () => {
  await using rig = await Rig.start();
  await expect(rig.proxy.listen({ host: "127.0.0.1", port: rig.port }, "http")).rejects.toThrow(
    `cannot listen on 127.0.0.1:${rig.port}: the port is already in use`,
  );
});
