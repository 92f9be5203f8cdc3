import { expect, test } from "bun:test";
import { once } from "node:events";
import { createServer } from "node:net";
import { GATEWAY } from "../controller/routes/gateway-support.ts";
import { Echo, echoChannel, serveGrpc } from "../support/grpc.ts";
import { routeOf } from "./support/http-route.ts";
import { ingressRig } from "./support/ingress-rig.ts";
import { GET, HOST, OK, request, until } from "./support/rig.ts";

const start = (timeouts, settings) => ingressRig(routeOf([{ timeouts }]), GATEWAY, settings);
// These end between two sweeps.
const BOTH = [
  [{ request: "3050ms" }, "rule-timeout"],
  [{ backendRequest: "3s50ms" }, "backend-request-timeout"],
];

async function hold(rig, text = GET) {
  const client = rig.client().send(text);
  await until(() => rig.queue.queued === 1);
  return client;
}

async function startInstance(rig) {
  const upstream = await (await rig.rawApp(rig.where("web"))).next();
  await upstream.take();
  return upstream;
}

async function expectTimeout(rig, limitMs, cause) {
  await rig.clock.advance(limitMs - 1);
  expect(rig.causes).toEqual([]);
  await rig.clock.advance(1);
  expect(rig.causes).toEqual([cause]);
}

test.each(BOTH)("with %j a silent instance gets 504, which counts against it", async (timeouts, cause) => {
  await using rig = await start(timeouts);
  const app = await rig.rawApp(rig.where("web"));
  const client = rig.client().send(GET);
  const upstream = await app.next();
  await expectTimeout(rig, 3050, cause);
  expect([await client.take(), rig.heard]).toEqual([expect.stringMatching(/^HTTP\/1.1 504 /), ["responded 504"]]);
  await upstream.rest();
});

test.each(BOTH)("%j cuts a response that is still coming", async (timeouts, cause) => {
  await using rig = await start(timeouts);
  const client = await hold(rig);
  const upstream = await startInstance(rig);
  await rig.clock.advance(2000);
  upstream.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n");
  await client.take("x");
  await expectTimeout(rig, 1050, cause);
  expect(await client.rest()).not.toContain("0\r\n\r\n");
});

test.each(BOTH)("%j leaves a WebSocket open", async (timeouts) => {
  await using rig = await start(timeouts);
  const client = await hold(rig, request("GET /", "Connection: Upgrade", "Upgrade: websocket"));
  const upstream = await startInstance(rig);
  upstream.send("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
  await client.take();
  await rig.clock.advance(10_000);
  upstream.send("still here");
  expect([await client.take("here"), rig.causes]).toEqual(["still here", []]);
});

test.each(["before", "after"])("a gRPC call gets DEADLINE_EXCEEDED %s its first message", async (when) => {
  await using rig = await start({ request: "3s" });
  const calls = [];
  const server = await serveGrpc([[Echo, { Spell: (call) => calls.push(call) }]]);
  using _ = { [Symbol.dispose]: server.close };
  rig.wake(server.port, { ...rig.where("web"), protocol: "h2c" });
  using channel = echoChannel(`127.0.0.1:${rig.port}`, HOST);
  const stream = channel.Spell({});
  const failed = new Promise((resolve) => stream.on("error", resolve));
  await until(() => calls.length === 1);
  if (when === "after") {
    calls[0].write({});
    await once(stream, "data");
  }
  await expectTimeout(rig, 3000, "rule-timeout");
  expect((await failed).code).toBe(4);
});

test.each([
  ["is part of request", { request: "3s" }, 1000, "rule-timeout", []],
  ["is no part of backendRequest", { backendRequest: "3s" }, 3000, "backend-request-timeout", ["responded 504"]],
])("a cold start %s", async (_, timeouts, leftMs, cause, heard) => {
  await using rig = await start(timeouts);
  await hold(rig);
  await rig.clock.advance(2000);
  await startInstance(rig);
  await expectTimeout(rig, leftMs, cause);
  expect(rig.heard).toEqual(heard);
});

test("a request that times out while held has been load, so the start goes on", async () => {
  await using rig = await start({ request: "3s" });
  const client = await hold(rig);
  await expectTimeout(rig, 3000, "rule-timeout");
  expect(await client.take()).toStartWith("HTTP/1.1 504 ");
  expect(rig.clock.nowMs() - rig.queue.load.lastActiveAtMs).toBeLessThanOrEqual(200);
});

test("a browser gets the waiting page in place of that 504", async () => {
  await using rig = await start({ request: "1s" }, { waitingPageMs: 5000 });
  const client = await hold(
    rig,
    request("GET /", "Accept: text/html", "Sec-Fetch-Mode: navigate", "Sec-Fetch-Dest: document"),
  );
  await rig.clock.advance(1200);
  expect(await client.take()).toMatch(/^HTTP\/1.1 503 .*Rouse-Error: waking.*text\/html/is);
});

test("the wait for an auth service is part of request", async () => {
  await using rig = await start({});
  const asked = [];
  const port = await rig.serve(createServer((socket) => asked.push(socket)));
  const annotations = { "rouse.dev/auth-url": "http://next.team/check" };
  rig.apply(routeOf([{ timeouts: { request: "1s" } }], { annotations }));
  rig.wake(port, rig.where("next"));
  const answer = rig.get();
  await until(() => asked.length === 1);
  await expectTimeout(rig, 1000, "rule-timeout");
  expect((await answer).status).toBe(504);
});

test.each([{ request: "0s" }, { backendRequest: "0s" }, { request: "1h" }])(
  "%j outlasts the workload's default of five minutes",
  async (timeouts) => {
    await using rig = await start(timeouts);
    const client = await hold(rig);
    const upstream = await startInstance(rig);
    await rig.clock.advance(301_000);
    upstream.send(OK);
    expect(await client.take()).toStartWith("HTTP/1.1 200 ");
  },
);

test("a request that has ended leaves no timer behind", async () => {
  await using rig = await start({ request: "1h", backendRequest: "1h" });
  const client = await hold(rig);
  const upstream = await startInstance(rig);
  const before = rig.clock.pendingTimers;
  upstream.send(OK);
  await client.take();
  expect(rig.clock.pendingTimers).toBe(before - 2);
});

test("a timeout that the workload asks for still holds", async () => {
  await using rig = await start({ request: "0s" }, { timeouts: { requestMs: 5000 } });
  await hold(rig);
  await startInstance(rig);
  await expectTimeout(rig, 5000, "request-timeout");
});

test.each([
  [{ request: "3s" }, "follower", "rule-timeout"],
  [{ backendRequest: "3s" }, "leader", "backend-request-timeout"],
])("for a request that is handed over, %j is timed by the %s", async (timeouts, timer, cause) => {
  await using follower = await start(timeouts);
  await using leader = await start({});
  await follower.follow(leader);
  const client = follower.client().send(GET);
  await startInstance(leader);
  const [timing, other] = timer === "leader" ? [leader, follower] : [follower, leader];
  await other.clock.advance(timer === "leader" ? 10_000 : 301_000);
  await expectTimeout(timing, 3000, cause);
  expect([await client.take(), other.causes]).toEqual([expect.stringMatching(/^HTTP\/1.1 504 /), []]);
});
