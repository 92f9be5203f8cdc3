import { afterEach, describe, expect, test } from "bun:test";
import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import net from "node:net";
import { runDeclaredProbe } from "../../src/probe/declared.ts";
import { probeProtocolForGrpc } from "../../src/probe/greeting.ts";
import { STRATEGIES } from "../../src/probe/registry.ts";
import { systemClock } from "../../src/system-clock.ts";
import { makeCertificate } from "../support/certificate.ts";
import { eventually } from "../support/eventually.ts";
import { Echo, Health, serveGrpc } from "../support/grpc.ts";
import { SimulatedClock } from "../support/simulated-clock.ts";

const HTTP1 = { ok: true, protocol: "http1" };
const H2C = { ok: true, protocol: "h2c" };
const SETTINGS = Buffer.from("000000040000000000", "hex");
const failed = (detail) => ({ ok: false, detail: expect.stringContaining(detail) });
const targetAt = (port) => ({ host: "127.0.0.1", port, timeoutMs: 30_000, clock: systemClock });

const servers = [];
afterEach(() => {
  for (const server of servers.splice(0)) server.close();
});

async function listen(server) {
  servers.push(server);
  server.on("connection", (socket) => socket.on("error", () => {}));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return targetAt(server.address().port);
}
const scripted = (answer) =>
  listen(net.createServer((socket) => socket.once("data", (bytes) => answer(socket, bytes.toString()))));

async function grpcTarget(services) {
  const server = await serveGrpc(services);
  servers.push(server);
  return targetAt(server.port);
}
const withHealth = (statuses) =>
  grpcTarget([[Health, { Check: ({ request }, reply) => reply(null, { status: statuses[request.service ?? ""] }) }]]);

describe.each(Object.keys(STRATEGIES))("%s", (name) => {
  test("fails on a closed port", async () => {
    const target = await listen(net.createServer());
    await once(servers.pop().close(), "close");
    expect(await STRATEGIES[name](target)).toEqual(failed("connection refused"));
  });

  if (name === "tcp") return; // It passes on connecting, before any of the cases below.

  test("names no protocol for a server that closes at once", async () => {
    expect((await STRATEGIES[name](await scripted((socket) => socket.destroy()))).ok).toBe(false);
  });

  test("ends and closes its connection when cancelled", async () => {
    const controller = new AbortController();
    const { promise: closed, resolve } = Promise.withResolvers();
    const target = await scripted((socket) => {
      socket.on("close", resolve);
      controller.abort();
    });
    expect(await STRATEGIES[name]({ ...target, signal: controller.signal })).toEqual(failed("cancelled"));
    await closed;
  });
});

test("tcp passes on an open port and names no protocol", async () => {
  expect(await STRATEGIES.tcp(await listen(net.createServer()))).toEqual({ ok: true });
});

test("an HTTP/1 server passes with any status, and auto never sends it the preface", async () => {
  const seen = [];
  const target = await scripted((socket, request) => {
    seen.push(request.split("\r\n")[0]);
    socket.end("HTTP/1.0 500 Oops\r\n\r\n");
  });
  expect([await STRATEGIES.auto(target), await STRATEGIES.http1(target)]).toEqual([HTTP1, HTTP1]);
  expect(seen).toEqual(["OPTIONS * HTTP/1.1", "OPTIONS * HTTP/1.1"]);
  expect(await STRATEGIES.http2(target)).toEqual(failed("speaks HTTP/1"));
  expect((await STRATEGIES.grpc(target)).ok).toBe(false);
});

test.each([
  ["node:http2", () => listen(http2.createServer())],
  ["grpc-js", () => withHealth({})],
  ["a server that sends SETTINGS to anything", () => scripted((socket) => socket.write(SETTINGS))],
  ["one that closes on HTTP/1", () => scripted((socket, got) => socket.end(got.startsWith("PRI") ? SETTINGS : ""))],
])("%s is h2c", async (_, start) => {
  const target = await start();
  expect([await STRATEGIES.auto(target), await STRATEGIES.http2(target)]).toEqual([H2C, H2C]);
  expect((await STRATEGIES.http1(target)).ok).toBe(false);
});

describe("auto, when a server begins to answer between the two greetings", () => {
  /** Treats its first connection as `atFirst` does, answers the preface, and leaves later HTTP/1 to `onHttp1`. */
  function starting(atFirst, onHttp1) {
    let connections = 0;
    return scripted((socket, got) => {
      if (++connections === 1) atFirst(socket);
      else if (got.startsWith("PRI")) socket.write(SETTINGS);
      else onHttp1(socket);
    });
  }
  const reset = (socket) => socket.resetAndDestroy();

  test.each([
    ["resets", reset],
    ["closes", (socket) => socket.end()],
    ["is silent", (_, clock) => clock.advance(30_000)],
    ["answers in neither protocol", (socket) => socket.end("still starting\r\n")],
  ])("one that speaks both and %s at first is HTTP/1", async (_, atFirst) => {
    const clock = new SimulatedClock();
    const target = await starting(
      (socket) => atFirst(socket, clock),
      (socket) => socket.end("HTTP/1.1 200 OK\r\n\r\n"),
    );
    expect(await STRATEGIES.auto({ ...target, clock })).toEqual(HTTP1);
  });

  test("one that ignores HTTP/1 is h2c, without a second whole timeout", async () => {
    const clock = new SimulatedClock();
    const target = await starting(reset, () => clock.advance(2_000));
    expect(await STRATEGIES.auto({ ...target, clock })).toEqual(H2C);
  });

  test("one that stops listening again gives no verdict", async () => {
    const target = await scripted((socket, got) => {
      if (!got.startsWith("PRI")) return reset(socket);
      servers.pop().close();
      socket.write(SETTINGS);
    });
    expect(await STRATEGIES.auto(target)).toEqual(failed("connection refused"));
  });
});

test("an answer in another protocol is no verdict", async () => {
  const target = await scripted((socket) => socket.end("-ERR unknown command\r\n"));
  expect(await STRATEGIES.auto(target)).toEqual(failed("neither"));
});

test("silence is no verdict, and a slow answer counts up to the timeout", async () => {
  const sockets = [];
  const clock = new SimulatedClock();
  const target = { ...(await scripted((socket) => sockets.push(socket))), clock };
  const silent = STRATEGIES.auto(target);
  for (const count of [1, 2]) {
    await eventually(() => expect(sockets).toHaveLength(count));
    await clock.advance(30_000);
  }
  expect(await silent).toEqual(failed("no answer within 30000 ms"));

  const slow = STRATEGIES.auto(target);
  await eventually(() => expect(sockets).toHaveLength(3));
  sockets[2].write("HTT");
  await clock.advance(29_999);
  sockets[2].end("P/1.1 200 OK\r\n\r\n");
  expect(await slow).toEqual(HTTP1);
  expect(clock.pendingTimers).toBe(0);
});

test.each([
  ["SETTINGS", SETTINGS, H2C],
  ["a 400", "HTTP/1.1 400 Bad Request\r\n\r\n", HTTP1],
  ["HTML with no status line", "<!DOCTYPE HTML>", HTTP1],
  ["nothing", "", failed("closed")],
])("the protocol for gRPC when the preface gets %s", async (_, answer, want) => {
  expect(await probeProtocolForGrpc(await scripted((socket) => socket.end(answer)))).toEqual(want);
});

describe("gRPC health", () => {
  test("only SERVING passes, for the service that is named", async () => {
    const long = "s".repeat(300);
    const target = await withHealth({ "": 1, db: 2, fresh: 0, [long]: 1 });
    const check = (service) => runDeclaredProbe({ grpc: { service } }, target);
    expect([await STRATEGIES.grpc(target), await check(long)]).toEqual([H2C, H2C]);
    expect([await check("db"), await check("fresh")]).toEqual([failed("NOT_SERVING"), failed("UNKNOWN")]);
  });

  test("a server without the health service fails", async () => {
    expect(await STRATEGIES.grpc(await grpcTarget([[Echo, {}]]))).toEqual(failed("does not implement"));
  });
});

describe("httpGet", () => {
  const get = (httpGet, target) => runDeclaredProbe({ httpGet }, target);
  const redirecting = () =>
    listen(
      http.createServer((request, response) => {
        const { pathname, searchParams } = new URL(request.url, "http://app");
        response.writeHead(Number(pathname.slice(1)), { location: searchParams.get("to") ?? request.url }).end();
      }),
    );

  test.each([
    ["/200", HTTP1],
    ["399", HTTP1],
    ["/400", failed("answered 400")],
    ["/403", { ...failed("answered 403"), denied: true }],
    ["/302?to=/204", HTTP1],
    ["/302?to=/503", failed("answered 503")],
    ["/302", failed("10 redirects")],
  ])("%s", async (path, want) => expect(await get({ path }, await redirecting())).toEqual(want));

  test("contacts nothing but the target", async () => {
    let contacts = 0;
    const other = await listen(net.createServer(() => contacts++));
    const path = `/302?to=http://127.0.0.1:${other.port}/`;
    expect(await get({ path, host: "localhost", port: other.port }, await redirecting())).toEqual(HTTP1);
    expect(contacts).toBe(0);
  });

  test("sends declared headers over the defaults, and skips interim responses", async () => {
    let request = "";
    const target = await scripted((socket, got) => {
      request = got;
      socket.end("HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\n\r\n");
    });
    const httpHeaders = Object.entries({ host: "app", Accept: "", "X-A": "1" }).map(([name, value]) => ({
      name,
      value,
    }));
    expect(await get({ path: "/a b", httpHeaders }, target)).toEqual(HTTP1);
    expect(request).toBe(
      "GET /a%20b HTTP/1.1\r\nUser-Agent: kube-probe/rouse\r\nhost: app\r\nX-A: 1\r\nConnection: close\r\n\r\n",
    );
    expect(await get({ httpHeaders: [{ name: "A", value: "1\r\nB: 2" }] }, target)).toEqual(failed("line break"));
  });

  test("HTTPS is not verified, and names no protocol", async () => {
    const target = await listen(https.createServer(makeCertificate("elsewhere"), (_, response) => response.end()));
    expect(await get({ scheme: "HTTPS" }, target)).toEqual({ ok: true });
  });
});
