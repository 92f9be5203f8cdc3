import { describe, expect, test } from "bun:test";
import { once } from "node:events";
import { Metadata, status } from "@grpc/grpc-js";
import { Echo, echoChannel, serveGrpc } from "../support/grpc.ts";
import { roundTrip } from "../support/http2.ts";
import { tally, times } from "../support/request.ts";
import { HOST, Rig, until } from "./support/rig.ts";
import { CERTIFICATE, startTlsRig } from "./support/tls-rig.ts";

const HANDLERS = {
  Say: ({ request }, reply) => reply(null, request),
  Join: async (call, reply) => reply(null, { text: (await call.toArray()).map(({ text }) => text).join("") }),
  Spell(call) {
    for (const text of call.request.text) call.write({ text });
    call.end();
  },
  Chat: (call) => call.on("data", (note) => call.write(note)).on("end", () => call.end()),
};

const channel = (port, { host = HOST, ca } = {}) => echoChannel(`127.0.0.1:${port}`, host, ca);

async function instance(rig, handlers = {}) {
  const server = await serveGrpc([[Echo, { ...HANDLERS, ...handlers }]]);
  rig.wake(server.port, { protocol: "h2c" });
  return { [Symbol.dispose]: server.close };
}

const texts = (notes) => notes.map(({ text }) => text);
const CALLS = {
  async unary(client) {
    const text = "x".repeat(1_000_000);
    expect(await client.ask({ text })).toEqual({ text });
  },
  async "client-streaming"(client) {
    const { promise, resolve } = Promise.withResolvers();
    const call = client.Join((error, note) => resolve(error ?? note));
    for (const text of "abc") call.write({ text });
    call.end();
    expect(await promise).toEqual({ text: "abc" });
  },
  async "server-streaming"(client) {
    expect(texts(await client.Spell({ text: "abc" }).toArray())).toEqual(["a", "b", "c"]);
  },
  async "two-way"(client) {
    const call = client.Chat();
    for (const text of "abc") expect(await roundTrip(call, { text })).toEqual({ text });
    expect((await once(call.end(), "status"))[0].code).toBe(status.OK);
  },
};

describe.each(["h2c", "TLS"])("over %s", (transport) => {
  test.each(Object.keys(CALLS))("a %s call works cold and warm", async (kind) => {
    await using rig = await startTlsRig();
    using client = transport === "TLS" ? channel(rig.tlsPort, { ca: CERTIFICATE.cert }) : channel(rig.port);
    const cold = CALLS[kind](client);
    await until(() => rig.queue.queued === 1);
    using _ = await instance(rig);
    await cold;
    await CALLS[kind](client);
    await rig.settled();
  });
});

test("metadata crosses both ways, and so does a trailers-only error", async () => {
  await using rig = await Rig.start();
  using _ = await instance(rig, {
    Say: ({ metadata }, reply) => reply({ code: status.NOT_FOUND, details: "no café", metadata }),
  });
  using client = channel(rig.port);
  const metadata = new Metadata();
  metadata.set("token-bin", Buffer.of(0, 255));
  const error = await client.ask({}, metadata).catch((failure) => failure);
  expect([error.code, error.details]).toEqual([status.NOT_FOUND, "no café"]);
  expect(error.metadata.get("token-bin")).toEqual([Buffer.of(0, 255)]);
});

test("a deadline and a cancellation reach the workload, and free the slot", async () => {
  await using rig = await Rig.start();
  const calls = [];
  using _ = await instance(rig, { Say: (call) => calls.push(call) });
  using client = channel(rig.port);
  const deadline = Date.now() + 3_600_000;
  const call = client.Say({}, { deadline }, () => {});
  await until(() => calls.length === 1);
  expect(Math.abs(calls[0].getDeadline() - deadline)).toBeLessThan(60_000);
  call.cancel();
  await until(() => calls[0].cancelled);
  await rig.settled();
});

test("a held call whose deadline passes leaves the queue", async () => {
  await using rig = await Rig.start();
  using client = channel(rig.port);
  await expect(client.ask({}, { deadline: Date.now() + 500 })).rejects.toMatchObject({
    code: status.DEADLINE_EXCEEDED,
  });
  await rig.settled();
});

test("the calls of one channel are counted and balanced one by one", async () => {
  await using rig = await Rig.start({ settings: { containerConcurrency: 2 } });
  const replies = [];
  const named = (text) => ({ Say: (_, reply) => replies.push(() => reply(null, { text })) });
  using _a = await instance(rig, named("a"));
  using _b = await instance(rig, named("b"));
  using client = channel(rig.port);
  const answers = times(4, () => client.ask({}));
  await until(() => replies.length === 4);
  expect(rig.queue.load.active).toBe(4);
  for (const reply of replies) reply();
  expect(tally(texts(await answers))).toEqual({ a: 2, b: 2 });
  await rig.settled();
  expect(rig.proxy.counters().connections).toBe(1);
});

test("the gateway's own answers are gRPC statuses", async () => {
  await using rig = await Rig.start({ settings: { queueLimit: 1, timeouts: { requestMs: 1_000 } } });
  using lost = channel(rig.port, { host: "other.example.com" });
  using client = channel(rig.port);
  const failureOf = (call) => call.catch(({ code, metadata }) => [code, ...metadata.get("rouse-error")]);
  expect(await failureOf(lost.ask({}))).toEqual([status.UNIMPLEMENTED, "no-route"]);
  const held = failureOf(client.ask({}));
  await until(() => rig.queue.queued === 1);
  expect(await failureOf(client.ask({}))).toEqual([status.UNAVAILABLE, "queue-full"]);
  await rig.clock.advance(1_200);
  expect(await held).toEqual([status.DEADLINE_EXCEEDED, "timeout"]);
});

test("a stream whose instance dies fails as UNAVAILABLE, which clients retry", async () => {
  await using rig = await Rig.start();
  const app = await instance(rig);
  using client = channel(rig.port);
  const call = client.Chat();
  await roundTrip(call, { text: "a" });
  app[Symbol.dispose]();
  expect((await once(call, "error"))[0].code).toBe(status.UNAVAILABLE);
});
