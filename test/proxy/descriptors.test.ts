import { expect, test } from "bun:test";
import { createServer } from "node:http2";
import { descriptorsForTraffic } from "../../src/proxy/limits.ts";
import { DescriptorBudget } from "../../src/upstream/descriptor-budget.ts";
import { http2Request, http2Session } from "../support/http2.ts";
import { GET, HOST, OK, Rig, until } from "./support/rig.ts";

const LIMITED = { limits: { descriptors: 41 } };
const refusedOf = (rig) => rig.proxy.counters().errors["queue-full"];

async function expectAnotherIsServed(rig) {
  rig.route("other", { host: "other" });
  await rig.app((_, response) => response.end("ok"), { queue: rig.revision("other") });
  expect(await rig.client().send(GET.replace(HOST, "other")).take()).toStartWith("HTTP/1.1 200 ");
}

test.each([
  ["an HTTP/1 instance", (rig) => rig.rawApp()],
  [
    "an h2c instance that takes one stream a connection",
    async (rig) => {
      const server = createServer({ settings: { maxConcurrentStreams: 1 } }, () => {});
      rig.wake(await rig.serve(server), { protocol: "h2c" });
    },
  ],
])("one HTTP/2 client's requests to %s take only their revision's share", async (_, start) => {
  await using rig = await Rig.start(LIMITED);
  await start(rig);
  using session = http2Session(`http://127.0.0.1:${rig.port}`);
  for (let count = 0; count < 50; count++) http2Request(session, { ":authority": HOST });
  await until(() => refusedOf(rig) === 20);
  expect([rig.queue.sockets.upstream, rig.queue.load.active, rig.heard]).toEqual([30, 30, []]);
  expect(rig.logged).toMatchObject([{ cause: "descriptor-share", revision: "app" }]);
  await expectAnotherIsServed(rig);

  session.destroy();
  await rig.settled();
  await rig.clock.advance(31_000);
  await until(() => rig.queue.sockets.upstream === 0);
});

test.each([
  ["an instance", {}],
  ["the leader", { handoff: "secret" }],
])("held HTTP/1 clients count too, take turns to reach %s, and those refused are closed", async (_, endpoint) => {
  await using rig = await Rig.start(LIMITED);
  const held = [];
  while (refusedOf(rig) === 0) {
    held.push(rig.client().send(GET));
    await until(() => rig.queue.queued + refusedOf(rig) === held.length);
  }
  expect(await held.pop().rest()).toMatch(/Rouse-Error: queue-full.*Connection: close/s);
  expect(held).toHaveLength(23);
  await expectAnotherIsServed(rig);

  await rig.app((_, response) => response.end("ok"), endpoint);
  expect([rig.queue.sockets.upstream, rig.queue.queued]).toEqual([8, 15]);
  for (const client of held) expect(await client.take()).toStartWith("HTTP/1.1 200 ");
  expect(rig.queue.sockets.clients).toBe(0);
});

/** Sends requests one by one, until `count` are open. */
async function openRequests(rig, count) {
  const clients = [];
  while (clients.length < count) {
    clients.push(rig.client().send(GET));
    await until(() => rig.queue.load.active + refusedOf(rig) === clients.length);
  }
  return clients;
}

test("HTTP/1 requests past the share of a running revision wait for a connection, and the log says so", async () => {
  await using rig = await Rig.start(LIMITED);
  const app = await rig.rawApp();
  const clients = await openRequests(rig, 22);
  expect([rig.queue.sockets.upstream, rig.queue.queued, refusedOf(rig)]).toEqual([15, 7, 0]);
  expect(rig.logged).toMatchObject([{ cause: "descriptor-share", retried: true }]);
  await expectAnotherIsServed(rig);

  const upstream = await app.next();
  for (const client of [clients[0], ...clients.slice(15)]) {
    await upstream.take();
    upstream.send(OK);
    await client.take(OK);
  }
});

test("a request that waits for a descriptor gets one that comes free, although the first in line has left", async () => {
  await using rig = await Rig.start(LIMITED);
  const idle = Array.from({ length: 20 }, () => rig.client());
  await until(() => rig.proxy.counters().connections === 20);
  await rig.rawApp();
  const clients = await openRequests(rig, 10);
  expect(rig.queue.queued).toBe(2);
  clients[8].socket.destroy();
  await until(() => rig.queue.queued === 1);
  for (const client of idle) client.socket.destroy();
  await until(() => rig.proxy.counters().connections === 9);
  await rig.clock.advance(200);
  expect(rig.queue.queued).toBe(0);
});

test("a request whose timeout ends while it waits for a descriptor does not blame the instance", async () => {
  await using rig = await Rig.start({ ...LIMITED, settings: { timeouts: { requestMs: 1_000 } } });
  const app = await rig.rawApp();
  const clients = await openRequests(rig, 16);
  await until(() => app.peers.length === 15);
  for (const peer of app.peers) peer.send(OK.slice(0, -1));
  for (const client of clients.slice(0, 15)) await client.take();
  await rig.clock.advance(1_200);
  expect(await clients[15].take()).toContain("Rouse-Error: queue-full");
});

test("idle connections that fill a revision's share serve its next HTTP/1 request", async () => {
  await using rig = await Rig.start(LIMITED);
  const responses = [];
  await rig.app((_, response) => (responses.length < 30 ? responses.push(response) : response.end()));
  using session = http2Session(`http://127.0.0.1:${rig.port}`);
  for (let count = 0; count < 30; count++) http2Request(session, { ":authority": HOST });
  await until(() => responses.length === 30);
  for (const response of responses) response.end();
  await rig.settled();
  expect(await rig.client().send(GET).take()).toStartWith("HTTP/1.1 200 ");
});

test.each([
  [1_024, 500],
  [20_000, 10_000],
])("with a limit of %d open files, %d requests can be held for one revision", (limit, count) => {
  const budget = new DescriptorBudget(descriptorsForTraffic(limit));
  budget.used = count;
  const refused = Array.from({ length: count }, (_, clients) => clients).filter(
    (clients) => !budget.admitsClient({ clients, upstream: 0 }),
  );
  expect(refused).toEqual([]);
});

test("a connection that could not be made gives its descriptor back", async () => {
  await using rig = await Rig.start(LIMITED);
  rig.client().send(GET);
  for (const port of [await rig.refusingPort(), 70_000]) {
    const slot = rig.wake(port);
    await until(() => !slot.open);
  }
  expect(rig.queue.sockets).toEqual({ clients: 1, upstream: 0 });
});
