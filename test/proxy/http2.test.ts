import { describe, expect, test } from "bun:test";
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import net from "node:net";
import { promisify } from "node:util";
import { END_STREAM, FrameLog, goAway, headers, reset, settings, windowUpdate } from "../http/http2/raw-frames.ts";
import { http2Request, http2Session, outcomeOf, roundTrip } from "../support/http2.ts";
import { tally, times } from "../support/request.ts";
import { HOST, request, until } from "./support/rig.ts";
import { CERTIFICATE, startTlsRig } from "./support/tls-rig.ts";

const TO_APP = { ":authority": HOST };
const TRUST = { ca: CERTIFICATE.cert, servername: HOST };

async function startRig() {
  const rig = await startTlsRig();
  return Object.assign(rig, {
    urls: { http: `http://127.0.0.1:${rig.port}`, https: `https://127.0.0.1:${rig.tlsPort}` },
    session: (scheme = "http", options = {}) => http2Session(rig.urls[scheme], { ...TRUST, ...options }),
    start: async (protocol, handler, options = {}) => {
      const server = (protocol === "h2c" ? http2 : http).createServer(options, handler);
      rig.wake(await rig.serve(server), { protocol });
      return server;
    },
  });
}

/** Opens a POST in either protocol, as `upload`, a promise of the `download`, and its `trailers` once that has ended. */
function openPost(rig, version, scheme, fields = {}) {
  if (version === "2") {
    const stream = rig.session(scheme).request({ ...TO_APP, ":method": "POST", ":path": "/a%2fb?c", ...fields });
    const trailers = new Promise((resolve) => stream.on("trailers", resolve));
    const download = once(stream, "response").then(([received]) => Object.assign(stream, { headers: received }));
    return { upload: stream.on("error", () => {}), download, trailers: () => trailers };
  }
  const options = { ...TRUST, method: "POST", agent: false, headers: { host: HOST, ...fields } };
  const upload = (scheme === "https" ? https : http).request(`${rig.urls[scheme]}/a%2fb?c`, options);
  upload.on("error", () => {}).flushHeaders();
  const download = once(upload, "response").then(([response]) => response);
  return { upload, download, trailers: async () => (await download).trailers };
}

function echo(incoming, response) {
  const { host, ":authority": authority = host, "x-forwarded-proto": scheme, "x-big": big = "" } = incoming.headers;
  response.writeHead(200, {
    "x-saw": `${scheme}://${authority}${incoming.url}`,
    "x-big": big,
    "set-cookie": ["a=1", "b=2"],
  });
  response.flushHeaders?.();
  response.addTrailers({ "x-done": "yes" });
  incoming.pipe(response);
}

describe.each([
  ["2", "http", "h2c"],
  ["2", "http", "http1"],
  ["2", "https", "h2c"],
  ["2", "https", "http1"],
  ["1.1", "http", "h2c"],
  ["1.1", "https", "h2c"],
  ["1.1", "https", "http1"],
])("HTTP/%s over %s to %s", (version, scheme, protocol) => {
  test("a large upload is held while cold, then streams both ways, with trailers", async () => {
    await using rig = await startRig();
    const body = randomBytes(3_000_000);
    const { upload, download, trailers } = openPost(rig, version, scheme);
    upload.end(body);
    await until(() => rig.queue.queued === 1);
    await rig.start(protocol, echo);
    const response = await download;
    expect(response.headers).toMatchObject({ "x-saw": `${scheme}://${HOST}/a%2fb?c`, "set-cookie": ["a=1", "b=2"] });
    expect(Buffer.concat(await response.toArray()).equals(body)).toBe(true);
    expect(await trailers()).toMatchObject({ "x-done": "yes" });
    await rig.settled();
  });

  test("the head and each small message arrive before the next is sent", async () => {
    await using rig = await startRig();
    await rig.start(protocol, echo);
    const { upload, download } = openPost(rig, version, scheme);
    const response = await download;
    for (let count = 0; count < 20; count++) {
      upload.write(`data: ${count}\n\n`);
      expect(`${await once(response, "data")}`).toBe(`data: ${count}\n\n`);
    }
    upload.end();
    await rig.settled();
  });

  test("a client that leaves is seen by the workload, and a workload that breaks off by the client", async () => {
    await using rig = await startRig();
    const responses = [];
    let closes = 0;
    await rig.start(protocol, (incoming, response) => {
      (response.stream ?? incoming.socket).on("error", () => {}).on("close", () => closes++);
      responses.push(response);
      response.write("part");
    });
    const leaving = openPost(rig, version, scheme);
    (await leaving.download).on("error", () => {});
    leaving.upload.destroy();
    await until(() => closes === 1);

    const cut = openPost(rig, version, scheme);
    cut.upload.end();
    const body = (await cut.download).toArray();
    (responses[1].stream ?? responses[1]).destroy(new Error("broken"));
    await expect(body).rejects.toThrow();
    await rig.settled();
  });
});

test("a head larger than a frame, with every byte that a value may hold, crosses both ways", async () => {
  await using rig = await startRig();
  await rig.start("h2c", echo);
  using session = rig.session();
  // Among common letters, so that the peers choose Huffman coding.
  const big = Array.from({ length: 0x100 - 0x21 }, (_, index) => String.fromCharCode(0x21 + index))
    .filter((character) => character !== "\x7f")
    .join(`${"e".repeat(150)} \t`);
  expect((await http2Request(session, { ...TO_APP, "x-big": big })).headers["x-big"]).toBe(big);
});

test("towards HTTP/1.1, cookies are joined and the authority becomes Host; hop-by-hop fields do not come back", async () => {
  await using rig = await startRig();
  const app = await rig.rawApp();
  using session = rig.session();
  const answer = http2Request(session, { ":authority": `${HOST}:80`, cookie: ["a=1", "b=2"] });
  const upstream = await app.next();
  const lines = (await upstream.take()).toLowerCase().split("\r\n");
  expect(lines.filter((line) => /^(host|cookie|transfer-encoding)/.test(line))).toEqual([
    `host: ${HOST}:80`,
    "cookie: a=1; b=2",
  ]);
  upstream.send("HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n");
  upstream.send("HTTP/1.1 200 OK\r\nConnection: X-Hop\r\nX-Hop: 1\r\nKeep-Alive: 5\r\nContent-Length: 2\r\n\r\nok");
  const { interim, headers: received, text } = await answer;
  expect([interim, Object.keys(received), text]).toEqual([[103], [":status", "content-length"], "ok"]);
});

test.each(["http1", "h2c"])("a reply to HEAD from %s keeps its length", async (protocol) => {
  await using rig = await startRig();
  await rig.start(protocol, (_, response) => response.writeHead(200, { "content-length": 5 }).end());
  using session = rig.session();
  const answer = await http2Request(session, { ...TO_APP, ":method": "HEAD" });
  expect(answer).toMatchObject({ headers: { "content-length": "5" }, text: "", resetCode: 0 });
});

test.each(["http1", "h2c"])(
  "an offer to upgrade to h2c is answered in HTTP/1.1 by a workload that speaks %s",
  async (protocol) => {
    await using rig = await startRig();
    await rig.start(protocol, ({ headers }, response) =>
      response.end(`[${headers.upgrade} ${headers["http2-settings"]}]`),
    );
    const client = rig
      .client()
      .send(request("GET /", "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk"));
    expect(await client.take("]")).toMatch(/^HTTP\/1.1 200 .*\[undefined undefined\]$/s);
  },
);

test("a held upload and a stalled download block no stream beside them, on either connection", async () => {
  await using rig = await startRig();
  const asleep = rig.revision("asleep");
  rig.route("asleep", { host: "asleep.example.com" });
  const server = await rig.start("h2c", ({ url }, response) => response.end(Buffer.alloc(Number(url.slice(1)))));
  let connections = 0;
  server.on("session", () => connections++);
  using session = rig.session();
  session.setLocalWindowSize(2 ** 24);
  session
    .request({ ":authority": "asleep.example.com", ":method": "POST" })
    .on("error", () => {})
    .end(Buffer.alloc(2e6));
  const stalled = session.request({ ...TO_APP, ":path": "/8000000" });
  await once(stalled, "response");
  for (let count = 0; count < 5; count++) {
    expect((await http2Request(session, { ...TO_APP, ":path": "/1000000" })).body.length).toBe(1_000_000);
  }
  expect([asleep.queued, rig.queue.load.active, connections]).toEqual([1, 1, 1]);
  expect(rig.proxy.counters().bufferedBytes).toBeLessThan(2 ** 21);
  expect((await outcomeOf(stalled)).body.length).toBe(8_000_000);
});

test("past the workload's stream limit, more connections open", async () => {
  await using rig = await startRig();
  const open = [];
  await rig.start("h2c", (_, response) => open.push(response), { settings: { maxConcurrentStreams: 4 } });
  using session = rig.session();
  const answers = times(18, () => http2Request(session, TO_APP));
  await until(() => open.length === 18);
  expect(new Set(open.map(({ stream }) => stream.session)).size).toBe(5);
  for (const response of open) response.end();
  expect(tally((await answers).map(({ status }) => status))).toEqual({ 200: 18 });
  expect(rig.proxy.counters().retries).toBe(0);
});

describe("a workload that turns a stream away", () => {
  /** Answers each whole request with the frames that `answer` gives. Returns the bodies that it got. */
  async function scriptedApp(rig, answer) {
    const bodies = [];
    const server = net.createServer((socket) => {
      const log = new FrameLog();
      let answered = 0;
      socket.on("error", () => {}).write(Buffer.concat([settings({ window: 2 ** 20 }), windowUpdate(0, 2 ** 20)]));
      socket.on("data", (bytes) => {
        log.feed(bytes);
        for (const { id } of log
          .of("DATA")
          .filter(({ flags }) => flags & END_STREAM)
          .slice(answered)) {
          answered++;
          socket.write(answer(id, bodies.push(`${log.body(id)}`)));
        }
      });
    });
    rig.wake(await rig.serve(server), { protocol: "h2c" });
    return bodies;
  }

  test.each([
    ["once by REFUSED_STREAM gets the POST again", (id) => reset(id, "REFUSED_STREAM"), 1, 200, 2],
    ["once by GOAWAY gets it on a new connection", () => goAway(0), 1, 200, 2],
    ["every time gets it 17 times", (id) => reset(id, "REFUSED_STREAM"), 99, 502, 17],
    ["by another reset never gets it again", (id) => reset(id, "INTERNAL_ERROR"), 1, 502, 1],
  ])("%s", async (_, refusal, refusals, status, sends) => {
    await using rig = await startRig();
    const bodies = await scriptedApp(rig, (id, count) =>
      count <= refusals ? refusal(id) : headers(id, { ":status": 200 }, END_STREAM),
    );
    using session = rig.session();
    expect((await http2Request(session, TO_APP, "body")).status).toBe(status);
    expect(bodies).toEqual(Array(sends).fill("body"));
  });

  test("gets a body of several windows again", async () => {
    await using rig = await startRig();
    const body = randomBytes(250_000).toString("hex");
    const bodies = await scriptedApp(rig, (id, count) =>
      count === 1 ? goAway(0) : headers(id, { ":status": 200 }, END_STREAM),
    );
    using session = rig.session();
    expect((await http2Request(session, TO_APP, body)).status).toBe(200);
    expect(bodies.map((got) => got === body)).toEqual([true, true]);
  });
});

test("an h2c port that answers in HTTP/1 gives 502", async () => {
  await using rig = await startRig();
  const app = await rig.rawApp({ protocol: "h2c" });
  using session = rig.session();
  const answer = http2Request(session, TO_APP);
  (await app.next()).send("HTTP/1.1 400 Bad Request\r\n\r\n");
  expect(await answer).toMatchObject({ status: 502, headers: { "rouse-error": "upstream-failed" } });
});

test("a request for an h2c port that never answers goes back to the queue", async () => {
  await using rig = await startRig();
  const app = await rig.rawApp({ protocol: "h2c" });
  using session = rig.session();
  const answer = http2Request(session, TO_APP, "kept");
  await (await app.next()).take();
  await rig.start("h2c", echo);
  rig.queue.close(app.slot);
  await rig.clock.advance(10_200);
  expect([(await answer).text, rig.proxy.counters().retries]).toEqual(["kept", 1]);
});

test.each(["http", "https"])("stopping sends two GOAWAYs over %s, and lets the open stream finish", async (scheme) => {
  await using rig = await startRig();
  await rig.start("h2c", echo);
  using session = rig.session(scheme);
  const lastIds = [];
  session.on("goaway", (_, lastId) => lastIds.push(lastId));
  const stream = session.request({ ...TO_APP, ":method": "POST" });
  const answer = outcomeOf(stream);
  await roundTrip(stream, "before ");
  const stopped = rig.proxy.close(60_000);
  await until(() => lastIds.length === 2);
  stream.end("after");
  expect([lastIds, await answer]).toMatchObject([[2 ** 31 - 1, 1], { text: "before after", resetCode: 0 }]);
  await stopped;
});

describe.each(["http1", "h2c"])("command-line clients reach %s", (protocol) => {
  const run = async (program, ...args) => (await promisify(execFile)(program, args, { maxBuffer: 2 ** 24 })).stdout;
  const TEXT = "0123456789".repeat(100_000);

  test.skipIf(!Bun.which("curl")).each([
    ["http", "--http2-prior-knowledge", "2"],
    ["http", "--http2", "1.1"],
    ["https", "--http2", "2"],
    ["https", "--http1.1", "1.1"],
  ])("curl over %s with %s", async (scheme, flag, version) => {
    await using rig = await startRig();
    await rig.start(protocol, (_, response) => response.end(TEXT));
    const flags = ["-sSk", "--noproxy", "*", flag, "-H", `Host: ${HOST}`, "-w", " %{http_version}"];
    expect(await run("curl", ...flags, rig.urls[scheme])).toBe(`${TEXT} ${version}`);
  });

  test.skipIf(!Bun.which("curl"))("curl shows a refusal that comes in the middle of its HTTP/2 upload", async () => {
    await using rig = await startRig();
    await rig.start(protocol, (_, response) => response.writeHead(413).end("too large"));
    const flags = ["-sS", "--noproxy", "*", "--http2-prior-knowledge", "-H", `Host: ${HOST}`, "-T", process.execPath];
    expect(await run("curl", ...flags, `${rig.urls.http}/upload`)).toBe("too large");
  });

  test.skipIf(!Bun.which("nghttp")).each(["http", "https"])(
    "nghttp over %s, with padding, CONTINUATION, no table and small windows",
    async (scheme) => {
      await using rig = await startRig();
      await rig.start(protocol, (incoming, response) => incoming.resume().on("end", () => response.end(TEXT)), {
        maxHeaderSize: 65_536,
      });
      const flags = ["-b", "50", "--continuation", "-c", "0", "-w", "12", "-W", "13", "-d", import.meta.path];
      expect(await run("nghttp", ...flags, "-H", `:authority: ${HOST}`, rig.urls[scheme])).toBe(TEXT);
    },
  );
});
