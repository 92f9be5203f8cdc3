import { expect, test } from "bun:test";
import { readSync } from "node:fs";
import { get, join, PREFACE, settings, windowUpdate } from "../http/http2/raw-frames.ts";
import { GET, HOST, OK, Rig, request, until } from "./support/rig.ts";

const IDLE = { settings: { timeouts: { idleMs: 3000 } } };
const BLOCK = Buffer.alloc(65_536, "x");
/** Taken every 200 ms, this is 200 kB/s. */
const STEP_BYTES = 40_000;
const timeoutsOf = (...rigs) => rigs.map((rig) => rig.proxy.counters().errors.timeout);

function flood(writable) {
  const fill = () => {
    while (writable.write(BLOCK));
  };
  writable.on("drain", fill);
  fill();
}

/** Takes one step's bytes straight from the kernel. The runtime's own reads are far larger. */
function sip(socket) {
  try {
    readSync(socket.fd, Buffer.allocUnsafe(STEP_BYTES), 0, STEP_BYTES, null);
  } catch (error) {
    if (error.code !== "EAGAIN") throw error;
  }
}

async function pausedClient(rig, bytes) {
  const socket = await Bun.connect({ hostname: "127.0.0.1", port: rig.port, socket: { data() {} } });
  socket.pause();
  socket.write(bytes);
  return socket;
}

/** Runs the rigs' clocks together, with `step` called every 200 ms. */
async function run(rigs, durationMs, step = () => {}) {
  for (let passedMs = 0; passedMs < durationMs; passedMs += 200) {
    await step();
    await Bun.sleep(1);
    for (const rig of rigs) await rig.clock.advance(200);
  }
}

/** The reader is left alone while it reads, and cut once it has stopped. */
async function expectCutOnlyOnceStopped(rigs, step) {
  await until(() => rigs[0].proxy.counters().bufferedBytes > 0);
  await run(rigs, 12_000, step);
  expect(timeoutsOf(...rigs)).toEqual(rigs.map(() => 0));
  while (timeoutsOf(rigs[0])[0] === 0) await run(rigs, 200);
}

test("a workload that is silent before its head gets 504, and the wait for it to start does not count", async () => {
  await using rig = await Rig.start(IDLE);
  const client = rig.client().send(GET);
  await until(() => rig.queue.queued === 1);
  await rig.clock.advance(10_000);
  await (await (await rig.rawApp()).next()).take();
  await rig.clock.advance(2800);
  expect(timeoutsOf(rig)).toEqual([0]);
  await rig.clock.advance(600);
  expect(timeoutsOf(rig)).toEqual([1]);
  expect(await client.take()).toStartWith("HTTP/1.1 504 ");
});

test("a request that was handed over is timed by the leader until its head", async () => {
  await using follower = await Rig.start(IDLE);
  await using leader = await Rig.start(IDLE);
  await follower.handOverTo(leader);
  const app = await leader.rawApp();
  const client = follower.client().send(GET);
  await (await app.next()).take();
  await follower.clock.advance(5000);
  await leader.clock.advance(3400);
  expect(timeoutsOf(follower, leader)).toEqual([0, 1]);
  expect(await client.take()).toStartWith("HTTP/1.1 504 ");
});

test("a slow upload and interim responses are activity", async () => {
  await using rig = await Rig.start(IDLE);
  const { client, upstream } = await rig.forward(request("POST /", "Content-Length: 3"));
  for (const byte of "abc") {
    await rig.clock.advance(2800);
    client.send(byte);
    await upstream.take(byte);
  }
  await rig.clock.advance(2800);
  upstream.send("HTTP/1.1 102 Processing\r\n\r\n");
  await client.take();
  await rig.clock.advance(2800);
  upstream.send(OK);
  expect(await client.take(OK)).toBe(OK);
});

const WIDE_OPEN = [PREFACE, settings({ window: 2 ** 30 }), windowUpdate(0, 2 ** 30)];

test.each([
  ["HTTP/1", GET],
  ["HTTP/2", join(WIDE_OPEN, get(1, { ":authority": HOST }))],
])("an %s client that reads slowly is not idle", async (_, sent) => {
  await using rig = await Rig.start(IDLE);
  await rig.app((_, response) => flood(response));
  using socket = await pausedClient(rig, sent);
  await expectCutOnlyOnceStopped([rig], () => sip(socket));
});

test("an HTTP/2 client that opens its window slowly is not idle", async () => {
  await using rig = await Rig.start(IDLE);
  await rig.app((_, response) => flood(response));
  const client = rig.client();
  client.socket.write(join(PREFACE, settings(), get(1, { ":authority": HOST })));
  await expectCutOnlyOnceStopped([rig], async () => {
    const wanted = client.text.length + 100;
    client.socket.write(join(windowUpdate(0, 100), windowUpdate(1, 100)));
    await until(() => client.text.length >= wanted || timeoutsOf(rig)[0] > 0);
  });
});

test("a tunnel that is read slowly is not idle", async () => {
  await using rig = await Rig.start(IDLE);
  const app = await rig.rawApp();
  using socket = await pausedClient(rig, request("GET /", "Connection: Upgrade", "Upgrade: echo"));
  const upstream = await app.next();
  await upstream.take();
  flood(upstream.send("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n").socket);
  await expectCutOnlyOnceStopped([rig], () => sip(socket));
});

test("the leader does not take a follower's slow client for idle", async () => {
  await using follower = await Rig.start(IDLE);
  await using leader = await Rig.start(IDLE);
  await follower.handOverTo(leader);
  await leader.app((_, response) => flood(response));
  using socket = await pausedClient(follower, GET);
  await expectCutOnlyOnceStopped([follower, leader], () => sip(socket));
  await leader.settled();
});

test("a workload that reads an upload slowly is not idle", async () => {
  await using rig = await Rig.start(IDLE);
  const { promise: accepted, resolve } = Promise.withResolvers();
  using app = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { open: resolve, data() {} } });
  rig.wake(app.port);
  const client = rig.client().send(request("PUT /", `Content-Length: ${2 ** 40}`));
  using socket = await accepted;
  socket.pause();
  flood(client.socket);
  await expectCutOnlyOnceStopped([rig], () => sip(socket));
});
