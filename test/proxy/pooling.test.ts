import { expect, test } from "bun:test";
import { GET, OK, Rig, request } from "./support/rig.ts";

/** Leaves one used connection in the pool. */
async function warmUp(rig) {
  const ends = await rig.forward();
  ends.upstream.send(OK);
  await ends.client.take("ok");
  return ends;
}

const withBody = (method, size) => `${request(`${method} /`, `Content-Length: ${size}`)}${"x".repeat(size - 1)}$`;

test.each([
  ["GET", GET, "\r\n\r\n"],
  ["PUT with a small body", withBody("PUT", 60_000), "$"],
])("a %s that meets a closing connection is sent again, unchanged", async (_, sent, last) => {
  await using rig = await Rig.start();
  const { app, client, upstream } = await warmUp(rig);
  client.send(sent);
  const first = await upstream.take(last);
  upstream.socket.destroy();
  const fresh = await app.next();
  expect(await fresh.take(last)).toBe(first);
  fresh.send(OK);
  expect(await client.take("ok")).toBe(OK);
  expect(rig.proxy.counters().retries).toBe(1);
});

test.each([
  ["a POST", withBody("POST", 5), "$", ""],
  ["a PUT whose body is too large to keep", withBody("PUT", 70_000), "$", ""],
  ["a GET whose response had begun", GET, "\r\n\r\n", "HTTP/1.1 2"],
])("%s is never sent twice", async (_, sent, last, partial) => {
  await using rig = await Rig.start();
  const { app, client, upstream } = await warmUp(rig);
  client.send(sent);
  await upstream.take(last);
  upstream.send(partial).socket.end();
  expect(await client.take()).toStartWith("HTTP/1.1 502 ");
  expect(app.peers).toHaveLength(1);
});

test.each([
  [1_000_000, 200],
  [1_000, 502],
])("with %d bytes for the copies of sent bodies, a slow PUT that is dropped gives %d", async (replayBytes, want) => {
  await using rig = await Rig.start({ limits: { replayBytes } });
  const { app, client, upstream } = await warmUp(rig);
  client.send(withBody("PUT", 10_000));
  await upstream.take("$");
  await rig.clock.advance(200);
  upstream.socket.destroy();
  if (want === 200) (await app.next()).send(OK);
  expect(await client.take()).toStartWith(`HTTP/1.1 ${want} `);
});

test("a request that a new connection drops is not sent again", async () => {
  await using rig = await Rig.start();
  const { app, client, upstream } = await rig.forward();
  upstream.socket.destroy();
  expect(await client.take()).toStartWith("HTTP/1.1 502 ");
  expect(app.peers).toHaveLength(1);
});

test("clients share a connection, until it has been idle for too long", async () => {
  await using rig = await Rig.start();
  const { upstream } = await warmUp(rig);
  await rig.clock.advance(1000);
  const other = rig.client().send(GET);
  await upstream.take();
  upstream.send(OK);
  await other.take("ok");
  await rig.clock.advance(1800);
  expect(await upstream.rest()).toBe("");
});

test("a retired endpoint's connections are not used again, though its address is", async () => {
  await using rig = await Rig.start();
  const { app, client, upstream } = await warmUp(rig);
  const old = app.slot.endpoints.http;
  app.slot.endpoints = { http: { ...old } };
  old.retired = true;
  client.send(GET);
  await (await app.next()).take();
  await rig.clock.advance(200);
  expect(await upstream.rest()).toBe("");
});

test("only a gRPC call asks an endpoint about h2c", async () => {
  await using rig = await Rig.start();
  let asked = 0;
  const protocolForGrpc = async () => {
    asked++;
    return "http1";
  };
  await rig.app((_, response) => response.end("ok"), { protocolForGrpc });
  const client = rig.client();
  await client.send(request("POST /", "Content-Type: application/grpc-web")).take("ok");
  expect(asked).toBe(0);
  await client.send(request("POST /", "Content-Type: application/grpc+proto")).take("ok");
  expect(asked).toBe(1);
});
