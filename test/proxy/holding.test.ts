import { expect, test } from "bun:test";
import { createHash, randomBytes } from "node:crypto";
import { GET, OK, Rig, request, until } from "./support/rig.ts";

const TIMED_OUT = "HTTP/1.1 504 Gateway Timeout\r\nRouse-Error: timeout\r\n";
const STREAM = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

async function digestBody(incoming, response) {
  const hash = createHash("sha256");
  for await (const chunk of incoming) hash.update(chunk);
  response.end(`${hash.digest("hex")}.`);
}

test("a held request is served when an instance appears, and reports its wait", async () => {
  await using rig = await Rig.start();
  const client = rig.client().send(GET);
  await until(() => rig.queue.queued === 1);
  await rig.clock.advance(1500);
  await rig.app((_, response) => response.end("ok"));
  expect(await client.take("ok")).toContain("\r\nServer-Timing: cold-start;dur=1500.0\r\n");
  expect(await client.send(GET).take("ok")).not.toContain("Server-Timing");
  await rig.settled();
  expect(rig.queue.stats.queueWait.sumMs).toBe(1500);
  expect(rig.queue.stats.responses).toEqual([0, 0, 2, 0, 0, 0]);
});

test("waiting for a free slot is no cold start, and the slot's connection is reused", async () => {
  await using rig = await Rig.start({ settings: { containerConcurrency: 1 } });
  const { upstream } = await rig.forward();
  const second = rig.client().send(GET);
  await until(() => rig.queue.queued === 1);
  await upstream.send(OK).take();
  upstream.send(OK);
  expect(await second.take("ok")).toBe(OK);
});

test("a held upload is not buffered whole, and arrives intact past an instance that refuses connections", async () => {
  await using rig = await Rig.start();
  const body = randomBytes(32 * 1024 * 1024);
  const client = rig.client().send(request("POST /", `Content-Length: ${body.length}`));
  client.socket.write(body);
  await until(() => rig.proxy.counters().bufferedBytes >= 65_536);
  const refusing = rig.wake(await rig.refusingPort());
  await until(() => rig.heard.includes(`unreachable ${refusing.name}`));
  expect(rig.queue.queued).toBe(1);
  expect(refusing.inFlight).toBe(0);
  expect(rig.proxy.counters().bufferedBytes).toBeLessThan(1024 * 1024);
  await rig.app(digestBody);
  await client.take(`${createHash("sha256").update(body).digest("hex")}.`);
  await rig.settled();
});

test.each([
  ["no body", GET],
  ["part of its body sent", `${request("POST /", "Content-Length: 9")}half`],
  ["a complete body of 64 KiB", request("POST /", "Content-Length: 65536") + "x".repeat(65_536)],
  ["another request behind it", GET + GET],
])("a client that leaves while held with %s frees its place", async (_, sent) => {
  await using rig = await Rig.start();
  const client = rig.client().send(sent);
  await until(() => rig.queue.queued === 1);
  client.socket.destroy();
  await rig.settled();
  expect(rig.queue.stats.responses[0]).toBe(1);
});

test.each([
  ["before the response", ""],
  ["during the response", STREAM],
])("a client that leaves %s frees its slot, and the workload sees the close", async (_, sent) => {
  await using rig = await Rig.start();
  const { app, client, upstream } = await rig.forward();
  upstream.send(sent);
  await client.take(sent);
  client.socket.destroy();
  await upstream.rest();
  expect(app.slot.inFlight).toBe(0);
  await rig.settled();
});

test("a full queue and a failing revision answer 503 with Retry-After", async () => {
  await using rig = await Rig.start({ settings: { queueLimit: 1 } });
  const held = rig.client().send(GET);
  await until(() => rig.queue.queued === 1);
  expect(await rig.client().send(GET).take()).toMatch(/^HTTP\/1.1 503 .*Rouse-Error: queue-full\r\nRetry-After: 1/s);
  rig.queue.setRefusing(true);
  expect(await held.take()).toMatch(/^HTTP\/1.1 503 .*Rouse-Error: revision-failed\r\nRetry-After: 1/s);
  await rig.settled();
});

test("the request timeout counts the time in the queue", async () => {
  await using rig = await Rig.start({ settings: { timeouts: { requestMs: 5000, responseStartMs: 4000 } } });
  const client = rig.client().send(GET);
  await until(() => rig.queue.queued === 1);
  await rig.clock.advance(4400);
  const upstream = await (await rig.rawApp()).next();
  await rig.clock.advance(400);
  expect(rig.queue.load.active).toBe(1);
  await rig.clock.advance(400);
  expect(await client.take()).toStartWith(TIMED_OUT);
  await upstream.rest();
  await rig.settled();
});

test("a request that never gets an instance times out, and no instance is blamed", async () => {
  await using rig = await Rig.start({ settings: { timeouts: { requestMs: 1000 } } });
  const client = rig.client().send(GET);
  await until(() => rig.queue.queued === 1);
  await rig.clock.advance(1200);
  expect(await client.take()).toStartWith(TIMED_OUT);
  expect(rig.heard).toEqual([]);
  await rig.settled();
});

test("the response-start timeout runs from sending, and an interim response does not stop it", async () => {
  await using rig = await Rig.start({ settings: { timeouts: { responseStartMs: 2000 } } });
  const { client, upstream } = await rig.forward();
  upstream.send("HTTP/1.1 102 Processing\r\n\r\n");
  await client.take();
  await rig.clock.advance(2200);
  expect(await client.take()).toStartWith(TIMED_OUT);
  expect(rig.heard).toEqual(["responded 504"]);
});

test("a response that has started is cut only by the idle timeout", async () => {
  await using rig = await Rig.start({
    settings: { timeouts: { requestMs: 1000, responseStartMs: 1000, idleMs: 3000 } },
  });
  const { client, upstream } = await rig.forward();
  upstream.send(STREAM);
  for (let round = 0; round < 4; round++) {
    upstream.send("1\r\nx\r\n");
    await client.take("x\r\n");
    await rig.clock.advance(2800);
  }
  expect(rig.queue.load.active).toBe(1);
  await rig.clock.advance(600);
  expect(await client.rest()).toBe("");
  await upstream.rest();
});

test("a revision that lost its traffic has its streams cut at its deadline", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward();
  upstream.send(STREAM);
  await client.take();
  rig.queue.cutAtMs = rig.clock.nowMs() + 1000;
  await rig.clock.advance(800);
  expect(rig.queue.load.active).toBe(1);
  await rig.clock.advance(400);
  expect(await client.rest()).toBe("");
  await rig.settled();
});

test("a no-wake path gets 200 while asleep, is forwarded while awake, and is never counted", async () => {
  await using rig = await Rig.start({ settings: { noWakePaths: ["/healthz"] } });
  const client = rig.client().send(request("GET /healthz?probe=1"));
  expect(await client.take("Asleep.\n")).toStartWith("HTTP/1.1 200 OK\r\n");
  const slot = await rig.app((_, response) => response.end("awake"));
  await client.send(request("GET /healthz")).take("awake");
  expect(rig.queue.load.take(rig.clock.nowMs()).requests).toBe(0);
  expect(slot.inFlight).toBe(0);
  await client.send(request("GET /healthz/more")).take("awake");
  expect(rig.queue.load.take(rig.clock.nowMs()).requests).toBe(1);
});

test("a no-wake path gets 503 while its revision has failed and has no instance", async () => {
  await using rig = await Rig.start({ settings: { noWakePaths: ["/healthz"] } });
  rig.queue.failed = true;
  const client = rig.client().send(request("GET /healthz"));
  expect(await client.take(".\n")).toMatch(/^HTTP\/1.1 503 .*Rouse-Error: revision-failed/s);
  await rig.app((_, response) => response.end("awake"));
  await client.send(request("GET /healthz")).take("awake");
});

test("while no instance serves the route's port, a request is held and a no-wake path is asleep", async () => {
  const target = { backend: { revision: "app", port: "other" } };
  await using rig = await Rig.start({ target, settings: { noWakePaths: ["/healthz"] } });
  const app = await rig.rawApp();
  await rig
    .client()
    .send(request("GET /healthz") + GET)
    .take("Asleep.\n");
  await until(() => rig.queue.queued === 1);
  expect(app.peers).toHaveLength(0);
});
