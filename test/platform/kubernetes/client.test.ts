import { afterEach, expect, mock, test } from "bun:test";
import { once } from "node:events";
import { constants, createSecureServer } from "node:http2";
import { createServer as createHttpsServer } from "node:https";
import { connect, createServer } from "node:net";
import { ApiClient } from "../../../src/platform/kubernetes/api/client.ts";
import { makeCertificate } from "../../support/certificate.ts";
import { eventually } from "../../support/eventually.ts";
import { times } from "../../support/request.ts";
import { SimulatedClock } from "../../support/simulated-clock.ts";

const CERTIFICATE = makeCertificate("api");
const closers = [];
afterEach(() => {
  for (const close of closers.splice(0)) close();
});

/**
 * A server behind a TCP relay, which can cut or silence the connections that it has. The server answers with the path,
 * but leaves a call of `/hold` in `held`.
 */
async function setUp({ create = createSecureServer, streams = 100, ...serverOptions } = {}) {
  const [calls, held, links, warnings] = [[], [], [], []];
  const options = { ...CERTIFICATE, allowHTTP1: true, settings: { maxConcurrentStreams: streams }, ...serverOptions };
  const server = create(options, (request, response) => {
    calls.push(request.resume());
    if (request.url === "/hold") held.push(response);
    else response.end(request.url);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const network = { silent: false };
  const relay = createServer((near) => {
    const far = connect(server.address().port, "127.0.0.1");
    for (const socket of [near, far]) socket.setNoDelay().on("error", () => {});
    near.pipe(far).pipe(near);
    const cut = () => [near, far].map((socket) => socket.destroy());
    links.push({ near, cut, silence: () => [near, far].map((socket) => socket.unpipe().resume()) });
    if (network.silent) links.at(-1).silence();
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const tls = { ca: CERTIFICATE.cert, servername: "api" };
  const credentials = {
    server: new URL(`https://127.0.0.1:${relay.address().port}`),
    options: mock(async () => ({ ...tls })),
  };
  const clock = new SimulatedClock();
  const api = new ApiClient(credentials, clock, { warn: (message) => warnings.push(message), info() {} });
  closers.push(() => [api.close(), relay.close(), server.close(), links.map(({ cut }) => cut())]);
  const call = (path, more) => api.text({ method: "PATCH", path, body: {}, ...more }).catch((error) => error);
  const holding = (count) => eventually(() => expect(held).toHaveLength(count));
  return { api, call, calls, held, holding, links, network, clock, tls, credentials, server, warnings };
}

test("a hundred calls at once share one connection", async () => {
  const { call, held, holding, links } = await setUp();
  const answers = times(100, () => call("/hold"));
  await holding(100);
  for (const response of held) response.end("done");
  expect(await answers).toEqual(Array(100).fill("done"));
  expect(await call("/later")).toBe("/later");
  expect(links).toHaveLength(1);
});

test("calls that come together read the credentials once", async () => {
  const { call, credentials } = await setUp();
  for (const path of ["/one", "/two", "/three"]) await call(path);
  expect(credentials.options).toHaveBeenCalledTimes(1);
});

test("a kubeconfig that skips verification is obeyed", async () => {
  const { call, tls } = await setUp();
  Object.assign(tls, { ca: undefined, rejectUnauthorized: false });
  expect(await call("/unverified")).toBe("/unverified");
});

test("calls beyond the server's limit of streams open more connections, and wait for no answer", async () => {
  const { call, holding, links } = await setUp({ streams: 4 });
  void times(10, () => call("/hold"));
  await holding(10);
  expect(links).toHaveLength(3);
});

test("a call that is given up frees its stream", async () => {
  const { call, held, holding, links } = await setUp({ streams: 1 });
  const stop = new AbortController();
  const answer = call("/hold", { signal: stop.signal });
  await holding(1);
  stop.abort(new Error("no longer wanted"));
  await once(held[0], "close");
  expect((await answer).message).toBe("no longer wanted");
  expect(await call("/next")).toBe("/next");
  expect(links).toHaveLength(1);
});

test("a watch takes none of the calls' streams", async () => {
  const { api, calls, holding } = await setUp();
  api.lines({ path: "/hold" }).catch(() => {});
  await holding(1);
  expect(calls[0].httpVersion).toBe("1.1");
});

test("a large answer arrives whole, and other answers pass it", async () => {
  const { call, held, holding } = await setUp();
  const [page, half] = [call("/hold"), "é".repeat(1_500_000)];
  await holding(1);
  held[0].write(half);
  expect(await call("/small")).toBe("/small");
  held[0].end(half);
  expect((await page) === half + half).toBe(true);
});

test("a server without HTTP/2 is asked for it once", async () => {
  const { call, calls, links, api } = await setUp({ create: createHttpsServer });
  expect([await call("/one"), await call("/two"), await call("/three")]).toEqual(["/one", "/two", "/three"]);
  expect(calls[0].httpVersion).toBe("1.1");
  expect([links.length, api.errors]).toEqual([2, 0]);
});

test("after GOAWAY, the calls that the server took are answered, and the others go on a new connection", async () => {
  const { call, calls, held, holding, links, api } = await setUp();
  const taken = call("/hold");
  await holding(1);
  held[0].stream.session.goaway(constants.NGHTTP2_NO_ERROR, held[0].stream.id);
  expect(await call("/crossing")).toBe("/crossing");
  expect(await call("/later")).toBe("/later");
  held[0].end("done");
  expect(await taken).toBe("done");
  expect(calls.map(({ url }) => url)).toEqual(["/hold", "/crossing", "/later"]);
  expect([links.length, api.errors]).toEqual([2, 0]);
  await eventually(() => expect(links[0].near.destroyed).toBe(true));
});

test("a refused stream is sent again", async () => {
  const { call, held, holding, api } = await setUp();
  const answer = call("/hold");
  await holding(1);
  held[0].stream.on("error", () => {}).close(constants.NGHTTP2_REFUSED_STREAM);
  await holding(2);
  held[1].end("done");
  expect([await answer, api.errors]).toEqual(["done", 0]);
});

test("a call that meets a connection just closed is sent again", async () => {
  const { call, links, api } = await setUp();
  await call("/first");
  links[0].cut();
  expect([await call("/second"), api.errors]).toEqual(["/second", 0]);
});

test.each([
  ["its connection is cut", ({ links }) => links[0].cut()],
  ["its stream is cancelled", ({ held }) => held[0].stream.close(constants.NGHTTP2_CANCEL)],
  ["its stream fails", ({ held }) => held[0].stream.on("error", () => {}).close(constants.NGHTTP2_INTERNAL_ERROR)],
])("half an answer is an error when %s", async (_, end) => {
  const rig = await setUp();
  const answer = rig.call("/hold");
  await rig.holding(1);
  rig.held[0].write("half");
  await rig.call("/behind-it");
  end(rig);
  expect(await answer).toMatchObject({ status: 0 });
  expect(await rig.call("/next")).toBe("/next");
});

test("JSON that ends early without an error is a failed call", async () => {
  const { api, held, holding } = await setUp();
  const answer = api.json({ path: "/hold" }).catch((error) => error);
  await holding(1);
  held[0].write('{"items":[');
  held[0].stream.close(constants.NGHTTP2_NO_ERROR);
  expect(await answer).toMatchObject({ status: 0, message: "the answer was cut short, or is not JSON" });
  expect(api.errors).toBe(1);
});

test("a connection that answers no ping takes no more calls, long before the first of them times out", async () => {
  const { call, links, clock } = await setUp();
  await call("/first");
  links[0].silence();
  const lost = call("/lost");
  await once(links[0].near, "data");
  await clock.advance(2_000);
  expect(await call("/next")).toBe("/next");
  await clock.advance(8_000);
  expect(await lost).toMatchObject({ status: 0, message: "timed out after 10000 ms" });
  await eventually(() => expect(links[0].near.destroyed).toBe(true));
});

test("calls leave a handshake that is stuck for connections of their own, long before they would time out", async () => {
  const { call, calls, links, network, clock, api } = await setUp();
  network.silent = true;
  const answers = times(2, () => call("/patient"));
  await eventually(() => expect(links).toHaveLength(1));
  network.silent = false;
  await clock.advance(2_000);
  expect(await answers).toEqual(["/patient", "/patient"]);
  expect(await call("/later")).toBe("/later");
  await clock.advance(8_000);
  await eventually(() => expect(links[0].near.destroyed).toBe(true));
  expect([calls.map(({ httpVersion }) => httpVersion), api.errors]).toEqual([["1.1", "1.1", "2.0"], 0]);
});

test("a slow call keeps its connection while the server answers pings, until it times out", async () => {
  const { call, holding, links, clock } = await setUp();
  const slow = call("/hold");
  await holding(1);
  await clock.advance(1_000);
  await call("/behind-the-ping");
  await clock.advance(8_000);
  await call("/same-connection");
  expect(links).toHaveLength(1);
  await clock.advance(1_000);
  expect(await slow).toMatchObject({ status: 0 });
  await call("/new-connection");
  expect(links).toHaveLength(2);
});

test("a renewed client certificate is shown on a new connection", async () => {
  const { call, tls, server, clock } = await setUp({ requestCert: true, rejectUnauthorized: false });
  const shown = [];
  server.on("secureConnection", (socket) => shown.push(socket.getPeerCertificate().subject?.CN));
  await call("/anonymous");
  Object.assign(tls, CERTIFICATE);
  await clock.advance(1_000);
  await times(2, () => call("/known"));
  expect(shown).toEqual([undefined, "api"]);
});

test("calls get through if the client certificate is renewed during a handshake", async () => {
  const { call, links, api } = await setUp();
  const prepare = api.prepare.bind(api);
  api.prepare = async (it) => {
    const { url, options } = await prepare(it);
    return { url, options: it.path === "/old" ? options : { ...options, ...CERTIFICATE } };
  };
  expect(await Promise.all([call("/old"), call("/new")])).toEqual(["/old", "/new"]);
  await call("/later");
  await eventually(() => expect(links.map(({ near }) => near.destroyed).sort()).toEqual([false, true]));
});

test.each([
  ["another name", { servername: "other" }, /altnames/],
  ["no name for its address", { servername: undefined }, /altnames/],
  ["an unknown issuer", { ca: undefined }, /self.signed/],
])("a server with %s is sent nothing", async (_, change, message) => {
  const { call, calls, tls, warnings } = await setUp();
  Object.assign(tls, change);
  expect((await call("/secret")).message).toMatch(message);
  expect([calls, warnings]).toEqual([[], ["cannot reach the Kubernetes API; trying again"]]);
});

test("the guard is asked after the handshake, and what it stops is no failure of the API", async () => {
  const { call, calls, links, api } = await setUp();
  const guard = () => {
    if (links.length > 0) throw new Error("no longer the leader");
  };
  expect((await call("/write", { guard })).message).toBe("no longer the leader");
  expect([calls, api.errors]).toEqual([[], 0]);
});
