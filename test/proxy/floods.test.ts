import { expect, test } from "bun:test";
import { connect } from "node:tls";
import { GET, HOST, Peer, request, until } from "./support/rig.ts";
import { startTlsRig } from "./support/tls-rig.ts";

const CHUNKS = 60_000;
const CHUNKED_BODY = `${"1\r\nx\r\n".repeat(CHUNKS)}0\r\n\r\n`;
const CHUNKED = "Transfer-Encoding: chunked";

/** The most that `count` grows in one turn of the event loop, on its way to `total`. */
async function mostInOneTurn(count, total) {
  let most = 0;
  for (let before = count(); before < total; before = count()) {
    await new Promise(setImmediate);
    most = Math.max(most, count() - before);
  }
  return most;
}

const CLIENTS = [
  ["plain", (rig) => rig.client()],
  ["TLS", (rig) => new Peer(connect({ host: "127.0.0.1", port: rig.tlsPort, rejectUnauthorized: false }))],
];

test("a workload's one-byte chunks are spread over many turns, and all arrive although it has closed", async () => {
  await using rig = await startTlsRig();
  const app = await rig.rawApp();
  const client = rig.client().send(`GET / HTTP/1.0\r\nHost: ${HOST}\r\n\r\n`);
  const upstream = await app.next();
  await upstream.take();
  upstream.send(`HTTP/1.1 200 OK\r\n${CHUNKED}\r\n\r\n`);
  await client.take();
  upstream.send(CHUNKED_BODY).socket.end();
  expect(await mostInOneTurn(() => client.text.length, CHUNKS)).toBeLessThan(10_000);
  expect([await client.rest(), client.error]).toEqual(["x".repeat(CHUNKS), undefined]);
});

test("a workload's interim responses are spread over many turns", async () => {
  await using rig = await startTlsRig();
  const { client, upstream } = await rig.forward();
  const interim = "HTTP/1.1 102 Processing\r\n\r\n";
  upstream.send(interim.repeat(5_000));
  expect(await mostInOneTurn(() => client.text.length / interim.length, 5_000)).toBeLessThan(1_000);
});

test.each(CLIENTS)("a %s client's one-byte chunks are spread over many turns", async (_, open) => {
  await using rig = await startTlsRig();
  const app = await rig.rawApp();
  const client = open(rig).send(request("POST /", CHUNKED));
  const upstream = await app.next();
  await upstream.take();
  client.send(CHUNKED_BODY);
  expect(await mostInOneTurn(() => upstream.text.length / 6, CHUNKS)).toBeLessThan(10_000);
  expect(await upstream.take("0\r\n\r\n")).toBe(CHUNKED_BODY);
});

test.each(CLIENTS)("a %s client's pipelined requests are spread over many turns", async (_, open) => {
  await using rig = await startTlsRig();
  await rig.app((_, response) => response.end("the last"));
  const client = open(rig).send("GET / HTTP/1.1\r\nHost: nowhere\r\n\r\n".repeat(3_000) + GET);
  expect(await mostInOneTurn(() => rig.proxy.counters().errors["no-route"], 3_000)).toBeLessThan(1_000);
  await client.take("the last");
});

test("many flooding connections share one turn's work", async () => {
  await using rig = await startTlsRig();
  const clients = Array.from({ length: 40 }, () => rig.client());
  await until(() => rig.proxy.counters().connections === 40);
  for (const client of clients) client.send("GET / HTTP/1.1\r\nHost: nowhere\r\n\r\n".repeat(200));
  expect(await mostInOneTurn(() => rig.proxy.counters().errors["no-route"], 8_000)).toBeLessThan(2_000);
});
