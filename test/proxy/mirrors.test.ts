import { describe, expect, spyOn, test } from "bun:test";
import { createServer as createH2cServer } from "node:http2";
import { createServer as createHttpsServer } from "node:https";
import { addressProblem } from "../../src/model/addresses/address-rule.ts";
import { Echo, echoChannel, serveGrpc } from "../support/grpc.ts";
import { arrivals, faultsOf, startWithFilters, waitingFilter } from "./support/filter-rig.ts";
import { GET, HOST, OK, Rig, request, until } from "./support/rig.ts";
import { CERTIFICATE } from "./support/tls-rig.ts";

const to = (revision, more) => ({ weight: 1, backend: { revision, port: "http" }, ...more });
const mirror = (revision = "shadow", more = {}, fraction = 1) => ({ fraction, targets: [to(revision, more)] });
const CHUNKED = request("POST /", "Transfer-Encoding: chunked");
const MIRRORED = { target: { mirrors: [mirror()] } };
const outcomes = (queue) => Object.fromEntries(queue.stats.copies);
const answerOk = (incoming, response) => incoming.resume().on("end", () => response.end("ok"));

/** A rig whose route mirrors to revision `shadow`, which has no instance yet. */
async function start({ shadow, ...options } = {}, starting = Rig.start({ ...MIRRORED, ...options })) {
  const rig = await starting;
  return Object.assign(rig, { shadow: rig.revision("shadow", shadow) });
}

/** Sends a request, which the real instance must answer. */
async function served(rig, sent = GET) {
  expect(await rig.client().send(sent).take("\r\n\r\nok")).toStartWith("HTTP/1.1 200");
}

/** Makes an instance that answers at once, and returns the requests that it gets. */
async function recording(rig, queue) {
  const seen = [];
  await rig.app((incoming, response) => seen.push(incoming) && answerOk(incoming, response), { queue });
  return seen;
}

test("each mirror gets a copy with its own edits, and the client only the real response", async () => {
  const setting = (value) => ({ requestHeaders: { set: [["X-Step", value]] } });
  const rewrite = { host: "inner.test", path: { type: "prefix", value: "/v2" } };
  const mirrors = [mirror(), mirror("second", { ...setting("early"), rewrite })];
  await using rig = await start({ target: { ...setting("late"), mirrors } });
  const real = await recording(rig, rig.queue);
  const second = await recording(rig, rig.revision("second"));
  const shadow = await rig.rawApp({ queue: rig.shadow });
  await served(rig, request("GET /a?b"));

  const copy = await shadow.next();
  const head = await copy.take();
  expect(head).toStartWith(`GET /a?b HTTP/1.1\r\nHost: ${HOST}\r\n`);
  expect(head).toContain(`X-Request-Id: ${real[0].headers["x-request-id"]}`);
  expect(head).not.toContain("X-Step");
  copy.send("HTTP/1.1 500 Broken\r\nContent-Length: 0\r\n\r\n");
  await rig.settled();
  const summary = ({ url, headers }) => [headers.host, url, headers["x-step"], headers.via];
  expect([...real, ...second].map(summary)).toEqual([
    [HOST, "/a?b", "late", "1.1 rouse"],
    ["inner.test", "/v2/a?b", "early", expect.stringMatching(/^1.1 rouse, 1.1 rouse-mirror-\w+$/)],
  ]);
  expect([outcomes(rig.shadow), arrivals(rig, rig.shadow), shadow.slot.inFlight]).toEqual([{ sent: 1 }, 0, 0]);
  expect([rig.shadow.stats.responses, rig.heard]).toEqual([[0, 0, 0, 0, 0, 0], ["responded 200"]]);
});

test("a copy that comes back is not copied again, but no client can pass for one", async () => {
  await using rig = await start();
  await using other = await start();
  for (const each of [rig, other]) await each.app(answerOk);
  const shadow = await rig.rawApp({ queue: rig.shadow });
  const copies = await recording(other, other.shadow);
  await served(rig);
  const copy = await (await shadow.next()).take();
  for (const each of [rig, other]) await served(each, copy);
  await other.settled();
  expect([outcomes(rig.shadow), copies.length]).toEqual([{ failed: 1 }, 1]);
  expect(rig.logged).toMatchObject([{ detail: expect.stringContaining("come back") }]);
});

test("a fraction is the chance of a copy", async () => {
  await using rig = await start({ target: { mirrors: [mirror("shadow", {}, 0.25)] } });
  await rig.app(answerOk);
  const copies = await recording(rig, rig.shadow);
  using random = spyOn(Math, "random");
  for (const drawn of [0.25, 0.9, 0.24]) {
    random.mockReturnValue(drawn);
    await served(rig, request(`GET /${drawn}`));
  }
  await rig.settled();
  expect(copies.map(({ url }) => url)).toEqual(["/0.24"]);
});

test.each([
  [HOST, "sent"],
  ["other.test", "failed"],
])("a copy for a backend whose certificate must name %s is %s", async (name, outcome) => {
  await using rig = await start();
  await rig.app(answerOk);
  const port = await rig.serve(createHttpsServer(CERTIFICATE, answerOk));
  rig.wake(port, { queue: rig.shadow, tls: { verify: { ca: CERTIFICATE.cert, names: [name] } } });
  await served(rig);
  await rig.settled();
  expect(outcomes(rig.shadow)).toEqual({ [outcome]: 1 });
});

describe("a body", () => {
  test("is copied as it arrives, with its trailers", async () => {
    await using rig = await start();
    const shadow = await rig.rawApp({ queue: rig.shadow });
    const { client, upstream } = await rig.forward(`${CHUNKED}3\r\none\r\n`);
    const ends = [upstream, await shadow.next()];
    for (const end of ends) await end.take("one\r\n");
    client.send("3\r\ntwo\r\n0\r\nChecksum: 7\r\n\r\n");
    for (const end of ends) expect(await end.take()).toBe("3\r\ntwo\r\n0\r\nChecksum: 7\r\n\r\n");
  });

  test("that is larger than a copy's buffer arrives whole while the mirror keeps up", async () => {
    await using rig = await start({ limits: { copyBufferedBytes: 300_000 } });
    await rig.app(answerOk);
    const shadow = await rig.rawApp({ queue: rig.shadow });
    const parts = [..."abcdefgh"].map((letter) => `${letter.repeat(199_999)}.`);
    const client = rig.client().send(request("PUT /", "Content-Length: 1600000"));
    const copy = await shadow.next();
    await copy.take();
    for (const part of parts) {
      client.send(part);
      expect((await copy.take(".")) === part).toBe(true);
    }
    await client.take("ok");
  });

  test.each(["copyBufferedBytes", "copiesBufferedBytes"])("that the mirror does not read ends at %s", async (limit) => {
    await using rig = await start({ limits: { [limit]: 100_000 } });
    await rig.app(answerOk);
    await rig.app((incoming) => incoming.socket.pause(), { queue: rig.shadow });
    const client = rig.client().send(CHUNKED);
    const chunk = Buffer.from(`40000\r\n${"x".repeat(0x40000)}\r\n`);
    while (rig.shadow.stats.copies.size === 0) {
      await new Promise((resolve) => client.socket.write(chunk, () => setImmediate(resolve)));
    }
    await client.send("0\r\n\r\n").take("ok");
    await rig.settled();
    expect(outcomes(rig.shadow)).toEqual({ "over-limit": 1 });

    // The memory is free again, so a body that must wait for the connection is copied.
    await served(rig, `${CHUNKED}1\r\na\r\n0\r\n\r\n`);
    expect([outcomes(rig.shadow), rig.shadow.lentSlots]).toEqual([{ "over-limit": 1 }, 1]);
  });

  test("that the client breaks off is not completed for the mirror", async () => {
    await using rig = await start();
    const shadow = await rig.rawApp({ queue: rig.shadow });
    const { client } = await rig.forward(`${CHUNKED}3\r\none\r\n`);
    const copy = await shadow.next();
    await copy.take("one\r\n");
    client.socket.resetAndDestroy();
    expect([await copy.rest(), outcomes(rig.shadow)]).toEqual(["", { skipped: 1 }]);
  });

  test("of a gRPC stream is copied", async () => {
    await using rig = await start();
    const joined = [];
    const Join = async (call, reply) => {
      joined.push((await call.toArray()).map(({ text }) => text).join(""));
      reply(null, {});
    };
    const { port, close } = await serveGrpc([[Echo, { Join }]]);
    using _ = { [Symbol.dispose]: close };
    for (const queue of [rig.queue, rig.shadow]) rig.wake(port, { queue, protocol: "h2c" });
    using client = echoChannel(`127.0.0.1:${rig.port}`, HOST);
    const { promise, resolve } = Promise.withResolvers();
    const call = client.Join(resolve);
    for (const text of "abc") call.write({ text });
    call.end();
    expect(await promise).toBeNull();
    await rig.settled();
    expect([joined, outcomes(rig.shadow)]).toEqual([["abc", "abc"], { sent: 1 }]);
  });
});

describe("a request is copied once, when it first goes to an instance", () => {
  test("after waiting in a filter and for a start, and meeting an instance that is gone", async () => {
    const filter = waitingFilter();
    await using rig = await start({}, startWithFilters({ route: [filter.compile] }, MIRRORED));
    const shadow = await rig.rawApp({ queue: rig.shadow });
    const client = rig.client().send(`${CHUNKED}4\r\nheld\r\n0\r\nChecksum: 7\r\n\r\n`);
    (await filter.next()).resolve(undefined);
    await until(() => rig.queue.queued === 1);
    expect(rig.shadow.lentSlots).toBe(0);
    rig.wake(await rig.refusingPort());
    await until(() => rig.heard.length > 0);
    await rig.app(answerOk);
    await client.take("ok");
    const copy = await shadow.next();
    expect(await copy.take("7\r\n\r\n")).toEndWith("\r\n\r\n4\r\nheld\r\n0\r\nChecksum: 7\r\n\r\n");
    copy.send(OK);
    await rig.settled();
    expect(outcomes(rig.shadow)).toEqual({ sent: 1 });
  });

  test("to the mirrors of the target that it has moved to", async () => {
    await using rig = await start();
    const [moved, second] = [rig.revision("moved"), rig.revision("second")];
    for (const queue of [moved, second, rig.shadow]) await rig.app(answerOk, { queue });
    const client = rig.client().send(GET);
    await until(() => rig.queue.queued === 1);
    rig.route("app", {}, to("moved", { mirrors: [mirror("second")] }));
    await rig.clock.advance(200);
    await client.take("ok");
    await rig.settled();
    expect([outcomes(rig.shadow), outcomes(second)]).toEqual([{}, { sent: 1 }]);
  });

  test("by the replica that has the client", async () => {
    await using rig = await start();
    await using leader = await start();
    await leader.app(answerOk);
    await rig.handOverTo(leader);
    for (const each of [rig, leader]) await each.app(answerOk, { queue: each.shadow });
    await served(rig);
    await rig.settled();
    expect([outcomes(rig.shadow), outcomes(leader.shadow), leader.shadow.lentSlots]).toEqual([{ sent: 1 }, {}, 0]);
  });

  test("and so never if a guard refuses it", async () => {
    await using rig = await start();
    const source = { kind: "HTTPRoute", namespace: "default", name: "app" };
    rig.route("app", {}, { ...MIRRORED.target, guards: [{ source, allowSources: ["192.0.2.0/24"] }] });
    for (const queue of [rig.queue, rig.shadow]) await rig.app(answerOk, { queue });
    expect(await rig.client().send(GET).take()).toStartWith("HTTP/1.1 403");
    await rig.settled();
    expect(outcomes(rig.shadow)).toEqual({});
  });
});

describe("a copy is dropped, and the real request served", () => {
  const awake = (endpoint) => (rig) => rig.app(answerOk, { queue: rig.shadow, ...endpoint });
  const onStandby = async (rig) => {
    await awake()(rig);
    rig.shadow.standby = true;
  };
  const gone = async (rig) => rig.wake(await rig.refusingPort(), { queue: rig.shadow });
  const addressRule = (addresses) =>
    addressProblem(addresses, { hosts: [], serviceHosts: [], gatewayServiceHosts: [], listensOn: () => false });
  test.each([
    ["while the mirror sleeps", "asleep", () => {}, {}],
    ["while it is on standby", "asleep", onStandby, {}],
    ["where the leader gives out the slots", "not-leader", awake({ handoff: "secret" }), {}],
    ["for an upgrade", "skipped", awake(), { sent: request("GET /", "Connection: Upgrade", "Upgrade: websocket") }],
    ["for an address that routes may not name", "failed", awake(), { addressRule, logs: true }],
    ["with half the descriptors in use", "over-limit", awake(), { limits: { descriptors: 40 }, idle: 20, logs: true }],
    ["if the instance is gone", "failed", gone, { logs: true }],
  ])("%s", async (_, outcome, prepare, { sent, logs, idle = 0, ...options }) => {
    await using rig = await start(options);
    const app = await rig.rawApp();
    await prepare(rig);
    const { standby, awake } = rig.shadow;
    for (let count = 0; count < idle; count++) rig.client();
    await until(() => rig.proxy.counters().connections === idle);
    const answered = served(rig, sent);
    const upstream = await app.next();
    await upstream.take();
    upstream.send(OK);
    await answered;
    await rig.settled();
    expect(outcomes(rig.shadow)).toEqual({ [outcome]: 1 });
    expect(rig.shadow).toMatchObject({ standby, awake, lentSlots: 0, queued: 0 });
    expect([arrivals(rig, rig.shadow), rig.proxy.counters().failures, faultsOf(rig)]).toEqual([0, {}, []]);
    expect(rig.logged).toMatchObject(logs ? [{ revision: "shadow", outcome }] : []);
  });

  test.each(["copies", "revisionCopies"])("past the limit on %s, until those that hang time out", async (limit) => {
    await using rig = await start({ limits: { [limit]: 2 } });
    await rig.app(answerOk);
    const shadow = await rig.rawApp({ queue: rig.shadow });
    for (let count = 0; count < 4; count++) await served(rig);
    const copy = await shadow.next();
    await (await shadow.next()).take();
    await rig.clock.advance(29_800);
    expect([outcomes(rig.shadow), rig.warnings.length]).toEqual([{ "over-limit": 2 }, 1]);
    await rig.clock.advance(200);
    await copy.rest();
    await served(rig);
    expect([outcomes(rig.shadow), rig.shadow.lentSlots]).toEqual([{ "over-limit": 2, failed: 2 }, 1]);
  });

  test("if sending it throws", async () => {
    await using rig = await start();
    await rig.app(answerOk);
    const protocolForGrpc = () => {
      throw new Error("injected");
    };
    const slot = await awake({ protocolForGrpc })(rig);
    await served(rig, request("GET /", "Content-Type: application/grpc"));
    await rig.settled();
    expect([outcomes(rig.shadow), faultsOf(rig), slot.inFlight]).toEqual([{ failed: 1 }, [["request", 1]], 0]);
  });
});

describe("a copy that is under way", () => {
  async function withOpenCopy(options) {
    const rig = await start(options);
    await rig.app(answerOk);
    const shadow = await rig.rawApp({ queue: rig.shadow });
    await served(rig);
    const copy = await shadow.next();
    await copy.take();
    return Object.assign(rig, { instance: shadow, copy });
  }

  test("gives its slot to a real request, and takes none from one", async () => {
    await using rig = await withOpenCopy({ shadow: { containerConcurrency: 1 } });
    rig.route("shadow", { path: { type: "prefix", value: "/direct" } });
    const direct = rig.client().send(request("GET /direct"));
    const upstream = await rig.instance.next();
    expect(await upstream.take()).toStartWith("GET /direct");
    await rig.copy.rest();
    await served(rig);
    upstream.send(OK);
    await direct.take("ok");
    expect([outcomes(rig.shadow), rig.shadow.stats.queueWait.buckets.some(Boolean)]).toEqual([{ busy: 2 }, false]);
    expect(rig.instance.slot).toMatchObject({ inFlight: 0, noWake: 0 });
  });

  test("shares no HTTP/2 connection with a real request, which would fail with it", async () => {
    await using rig = await start();
    await rig.app(answerOk);
    const streams = [];
    const server = createH2cServer().on("stream", (stream) => streams.push(stream.on("error", () => {})));
    rig.wake(await rig.serve(server), { queue: rig.shadow, protocol: "h2c" });
    rig.route("shadow", { path: { type: "prefix", value: "/direct" } });
    await served(rig);
    await until(() => streams.length === 1);
    const direct = rig.client().send(request("POST /direct", "Content-Length: 0"));
    await until(() => streams.length === 2);
    streams[0].session.destroy();
    await until(() => outcomes(rig.shadow).failed === 1);
    expect(rig.proxy.counters().failures).toEqual({});
    streams[1].respond({}, { endStream: true });
    expect(await direct.take()).toStartWith("HTTP/1.1 200");
  });

  test.each([
    ["a standby", { draining: true }],
    ["a scale-down, or a new leader's requests", { open: false }],
  ])("does not hold up %s", async (_, state) => {
    await using rig = await withOpenCopy();
    Object.assign(rig.instance.slot, state);
    await rig.clock.advance(200);
    expect([rig.instance.slot.inFlight, outcomes(rig.shadow)]).toEqual([0, { asleep: 1 }]);
  });

  test("is cancelled once its response is long", async () => {
    await using rig = await withOpenCopy();
    rig.copy.send("HTTP/1.1 200 OK\r\n\r\n").socket.write(Buffer.alloc(4 * 1024 * 1024 + 1));
    await rig.settled();
    expect([outcomes(rig.shadow), faultsOf(rig)]).toEqual([{ sent: 1 }, []]);
  });
});
