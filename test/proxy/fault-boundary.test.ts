import { afterEach, expect, mock, spyOn, test } from "bun:test";
import { DownstreamConnection } from "../../src/proxy/downstream/connection.ts";
import { Http1Downstream } from "../../src/proxy/downstream/http1-downstream.ts";
import { Relay } from "../../src/proxy/forwarding/relay.ts";
import { Http1Connection } from "../../src/upstream/http1-connection.ts";
import { Http1Pool } from "../../src/upstream/http1-pool.ts";
import { GET, OK, Rig, request, until } from "./support/rig.ts";

function broken() {
  throw new Error("injected");
}

const throwOnce = (object, method) => spyOn(object, method).mockImplementationOnce(broken);
afterEach(() => mock.restore());

/** The exception was counted, nothing of its request is left, and the next request is served. */
async function expectContained(rig, area) {
  await rig.settled();
  expect(Object.entries(rig.faults.counts).filter(([, count]) => count > 0)).toEqual([[area, 1]]);
  expect(rig.queue.sockets.clients).toBe(0);
  rig.route("next", { host: "next" });
  await rig.app((_, response) => response.end("ok"), { queue: rig.revision("next") });
  await rig.client().send("GET / HTTP/1.1\r\nHost: next\r\n\r\n").take("ok");
}

test("an exception in routing is a 500 for that request", async () => {
  await using rig = await Rig.start();
  throwOnce(rig.router, "match");
  const answer = await rig.client().send(GET).take(".\n");
  expect(answer).toStartWith("HTTP/1.1 500 Internal Server Error\r\nRouse-Error: internal-error");
  expect(answer).not.toContain("injected");
  await expectContained(rig, "request");
});

test.each([
  ["is swept", "limitReplay", (rig) => rig.clock.advance(200).then(() => rig.app((_, response) => response.end()))],
  ["is admitted", "send", (rig) => rig.app((_, response) => response.end())],
])("an exception while a held request %s spares the one behind it", async (_, method, act) => {
  await using rig = await Rig.start();
  const first = rig.client().send(GET);
  await until(() => rig.queue.queued === 1);
  const second = rig.client().send(GET);
  await until(() => rig.queue.queued === 2);
  throwOnce(Relay.prototype, method);
  await act(rig);
  expect(await first.take()).toStartWith("HTTP/1.1 500 ");
  expect(await second.take()).toStartWith("HTTP/1.1 200 ");
  await expectContained(rig, "request");
});

test("an exception after an endpoint's protocol was found is a 500", async () => {
  await using rig = await Rig.start();
  await rig.rawApp({ protocolForGrpc: async () => "h2c" });
  throwOnce(Relay.prototype, "send");
  expect(await rig.client().send(request("GET /", "Content-Type: application/grpc")).take()).toStartWith(
    "HTTP/1.1 500 ",
  );
  await expectContained(rig, "request");
});

test("an exception while a failed dial is handled is a 500", async () => {
  await using rig = await Rig.start();
  throwOnce(rig.queue.stats, "countFailure");
  const slot = rig.wake(await rig.refusingPort());
  expect(await rig.client().send(GET).take()).toStartWith("HTTP/1.1 500 ");
  expect(slot.inFlight).toBe(0);
  await expectContained(rig, "request");
});

test.each([
  ["is swept", DownstreamConnection, "sweep", () => {}],
  ["is read", Http1Downstream, "received", (client) => client.send(GET)],
  ["stops sending", Http1Downstream, "ended", (client) => client.socket.end()],
  ["closes", Http1Downstream, "closed", (client) => client.socket.resetAndDestroy()],
])("an exception while a client's connection %s ends it and its request", async (_, type, method, act) => {
  await using rig = await Rig.start();
  const { app, client, upstream } = await rig.forward();
  throwOnce(type.prototype, method);
  act(client);
  if (method === "sweep") await rig.clock.advance(200);
  await until(() => rig.proxy.counters().connections === 0);
  await rig.clock.advance(200);
  await upstream.rest();
  expect(app.slot.inFlight).toBe(0);
  await expectContained(rig, "connection");
});

test.each([
  ["opens", "connected", () => {}],
  ["is read", "received", (upstream) => upstream.send(OK)],
  ["ends", "ended", (upstream) => upstream.socket.end()],
  ["closes", "closed", (upstream) => upstream.socket.resetAndDestroy()],
])("an exception while an instance's connection %s fails its request", async (_, method, act) => {
  await using rig = await Rig.start();
  const app = await rig.rawApp();
  throwOnce(Http1Connection.prototype, method);
  const client = rig.client().send(GET);
  const upstream = await app.next();
  if (method !== "connected") await upstream.take();
  act(upstream);
  expect(await client.take()).toStartWith("HTTP/1.1 500 ");
  expect(rig.queue.sockets.upstream).toBe(0);
  await expectContained(rig, "dial");
});

test("an exception in a pool's sweep closes its connections and fails their requests", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward();
  throwOnce(Http1Pool.prototype, "sweep");
  await rig.clock.advance(200);
  await upstream.rest();
  expect(await client.take()).toStartWith("HTTP/1.1 500 ");
  await expectContained(rig, "connection");
});

test("an exception in the access log or traces costs the client nothing", async () => {
  await using rig = await Rig.start({ observer: { finished: mock().mockImplementationOnce(broken) } });
  await rig.app((_, response) => response.write("a", () => response.end()));
  await rig.client().send(GET).take("0\r\n\r\n");
  await expectContained(rig, "telemetry");
});
