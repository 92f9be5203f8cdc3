import { describe, expect, test } from "bun:test";
import { createServer } from "node:net";
import { Echo, echoChannel, serveGrpc } from "../support/grpc.ts";
import { NGINX, runNginx } from "../support/nginx.ts";
import { ingressRig, nginxIngress } from "./support/ingress-rig.ts";
import { GET, HOST, Peer, request, until } from "./support/rig.ts";

const start = (annotations, settings) =>
  ingressRig(nginxIngress("web", { "proxy-body-size": "0", ...annotations }), [], settings);
const READ_3 = { "proxy-read-timeout": "3" };
const UPGRADE = request("GET /", "Connection: Upgrade", "Upgrade: websocket");
const SWITCHED = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
const CHUNKED = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

async function forward(rig, text, from = rig) {
  const app = await rig.rawApp(rig.where("web"));
  const client = from.client().send(text);
  const upstream = await app.next();
  await upstream.take();
  return { client, upstream };
}

function flood(socket) {
  const block = Buffer.alloc(65_536);
  const fill = () => {
    while (socket.write(block));
  };
  socket.on("drain", fill);
  fill();
}

/** Nothing has timed out just before `limitMs` from now, and `cause` has just after. */
async function expectTimeout(rig, limitMs, cause = "read-timeout") {
  await rig.clock.advance(limitMs - 200);
  expect(rig.causes).toEqual([]);
  await rig.clock.advance(600);
  expect(rig.causes).toEqual([cause]);
}

test.each([
  [{}, 60_000],
  [{ "proxy-read-timeout": "60s" }, 60_000],
  [READ_3, 3000],
  [{ "proxy-read-timeout": "400" }, 400_000],
])("with %j a silent instance gets %d ms, and its cold start does not count", async (annotations, limitMs) => {
  await using rig = await start(annotations);
  const client = rig.client().send(GET);
  await until(() => rig.queue.queued === 1);
  await rig.clock.advance(70_000);
  await (await (await rig.rawApp(rig.where("web"))).next()).take();
  await expectTimeout(rig, limitMs);
  expect(await client.take()).toStartWith("HTTP/1.1 504 ");
});

test("a timeout that the workload asks for still holds", async () => {
  await using rig = await start({}, { timeouts: { requestMs: 5000 } });
  await forward(rig, GET);
  await expectTimeout(rig, 5000, "request-timeout");
});

test("the leader times a request that is handed to it, from when it has an instance", async () => {
  await using follower = await start(READ_3);
  await using leader = await start({});
  await follower.follow(leader);
  const { client } = await forward(leader, GET, follower);
  await follower.clock.advance(10_000);
  await expectTimeout(leader, 3000);
  expect([await client.take(), follower.causes]).toEqual([expect.stringMatching(/^HTTP\/1.1 504 /), []]);
});

test("a client that is slow to send or to read is not the instance's fault", async () => {
  await using rig = await start({ ...READ_3, "proxy-send-timeout": "3" });
  const { client, upstream } = await forward(rig, request("POST /", "Content-Length: 1"));
  await rig.clock.advance(10_000);
  client.send("x").socket.pause();
  await upstream.take("x");
  flood(upstream.send("HTTP/1.1 200 OK\r\n\r\n").socket);
  await until(() => rig.proxy.counters().bufferedBytes > 0);
  await rig.clock.advance(10_000);
  expect(rig.causes).toEqual([]);
});

test("an instance that stops reading an upload meets the send timeout", async () => {
  await using rig = await start({ "proxy-send-timeout": "3", "proxy-read-timeout": "3600" });
  const { client, upstream } = await forward(rig, request("POST /", `Content-Length: ${2 ** 40}`));
  upstream.socket.pause();
  flood(client.socket);
  await until(() => rig.proxy.counters().bufferedBytes > 0);
  while (rig.causes.length === 0) await rig.clock.advance(200);
  expect(rig.causes).toEqual(["send-timeout"]);
});

test("a connection that is not made in time is given up for another instance", async () => {
  await using rig = await start({ "proxy-connect-timeout": "1" });
  // This server never answers the TLS handshake, which is part of connecting.
  const { next } = await rig.rawApp({ ...rig.where("web"), tls: {} });
  const answer = rig.get();
  await next();
  await rig.instance("web", "other");
  await expectTimeout(rig, 1000, "connect-timeout");
  expect((await answer).text).toBe("other");
});

test("a gRPC stream lasts while messages come, and ends when they stop", async () => {
  await using rig = await start(READ_3);
  const calls = [];
  const server = await serveGrpc([[Echo, { Spell: (call) => calls.push(call) }]]);
  using _ = { [Symbol.dispose]: server.close };
  rig.wake(server.port, { ...rig.where("web"), protocol: "h2c" });
  using channel = echoChannel(`127.0.0.1:${rig.port}`, HOST);
  const events = [];
  channel
    .Spell({})
    .on("data", () => events.push("data"))
    .on("error", () => events.push("error"));
  await until(() => calls.length === 1);
  for (const count of [1, 2]) {
    await rig.clock.advance(2800);
    calls[0].write({ text: "x" });
    await until(() => events.length === count);
  }
  await expectTimeout(rig, 3000);
  await until(() => events.at(-1) === "error");
});

/** What keeps an exchange alive, a step at a time. Each returns once its bytes have passed the proxy. */
const STREAMS = [
  ["a response's parts", GET, CHUNKED, ({ client, upstream }) => upstream.send("1\r\nx\r\n") && client.take("x")],
  [
    "a tunnel's bytes from the instance",
    UPGRADE,
    SWITCHED,
    ({ client, upstream }) => upstream.send("x") && client.take("x"),
  ],
  [
    "a tunnel's bytes from the client",
    UPGRADE,
    SWITCHED,
    ({ client, upstream }) => client.send("x") && upstream.take("x"),
  ],
];

test.each(STREAMS)("the read timeout is between two of %s", async (_, head, response, step) => {
  await using rig = await start(READ_3);
  const ends = await forward(rig, head);
  ends.upstream.send(response);
  await ends.client.take();
  for (let count = 0; count < 3; count++) {
    await rig.clock.advance(2800);
    await step(ends);
  }
  await expectTimeout(rig, 3000);
  expect(await ends.client.rest()).not.toContain("0\r\n\r\n");
});

describe.skipIf(!NGINX)("nginx does the same (needs nginx)", () => {
  const LIMIT_MS = 1500;

  async function throughNginx(rig, head) {
    const peers = [];
    const appPort = await rig.serve(createServer((socket) => peers.push(new Peer(socket))));
    const nginx = await runNginx(
      ({ port }) => `server { listen 127.0.0.1:${port}; location / {
        proxy_pass http://127.0.0.1:${appPort}; proxy_http_version 1.1; proxy_buffering off; proxy_read_timeout ${LIMIT_MS}ms;
        proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $http_connection; } }`,
    );
    const client = rig.client(nginx.port).send(head);
    await until(() => peers.length === 1);
    await peers[0].take();
    return Object.assign(nginx, { client, upstream: peers[0] });
  }

  test.concurrent("a silent instance gets 504", async () => {
    await using rig = await start({});
    await using ends = await throughNginx(rig, GET);
    expect(await ends.client.take()).toStartWith("HTTP/1.1 504 ");
  });

  test.concurrent.each(STREAMS)("%s outlast the read timeout", async (_, head, response, step) => {
    await using rig = await start({});
    await using ends = await throughNginx(rig, head);
    ends.upstream.send(response);
    await ends.client.take();
    for (const endMs = performance.now() + 1.2 * LIMIT_MS; performance.now() < endMs; await Bun.sleep(20))
      await step(ends);
    expect(await ends.client.rest()).not.toContain("0\r\n\r\n");
  });
});
