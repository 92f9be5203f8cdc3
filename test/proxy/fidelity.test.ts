import { expect, test } from "bun:test";
import { createHash, randomBytes } from "node:crypto";
import { GET, HOST, OK, Rig, request, until } from "./support/rig.ts";

const ADDED = /^(X-Forwarded-\w+|Forwarded|Via|X-Request-Id|traceparent): .*\r\n/gm;

test.each([
  ["header order, case and repeats", request("GET /", "b: 1", "A-a: 2", "B: 3", "Cookie: x", "cookie: y", "Empty: ")],
  ["bytes above ASCII", request("GET /caf\xc3\xa9", "Name: caf\xe9")],
  ["escapes in the target", request("GET /a/refs%2fheads%2fmain?x=%2B")],
  ["dot segments and doubled slashes", request("GET //a/./b/../c?")],
  ["any method", request("PROPFIND /")],
  ["the asterisk target", request("OPTIONS *")],
  ["a host with a port", `GET / HTTP/1.1\r\nAccept: */*\r\nhost: ${HOST}:8080\r\n\r\n`],
  ["a host in mixed case", "GET / HTTP/1.1\r\nHost: App.Example.COM\r\n\r\n"],
  ["a host with a final dot", `GET / HTTP/1.1\r\nHost: ${HOST}.\r\n\r\n`],
])("the workload gets %s as sent", async (_, sent) => {
  await using rig = await Rig.start();
  expect((await rig.forward(sent)).head.replace(ADDED, "")).toBe(sent);
});

test.each([
  [
    "order, case, repeats and its reason",
    "HTTP/1.1 299 Fine\r\nset-cookie: a\r\nX: \xe9\r\nSet-Cookie: b\r\nContent-Length: 1\r\n\r\n.",
  ],
  ["a compressed body", "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 4\r\n\r\n\x1f\x8b\x08."],
  ["a redirect", `HTTP/1.1 302 Found\r\nLocation: http://${HOST}/next\r\nContent-Length: 1\r\n\r\n.`],
  ["trailers", "HTTP/1.1 200 OK\r\nTrailer: Sum\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\nSum: 1\r\n\r\n"],
  ["interim responses", `HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 102 Processing\r\n\r\n${OK}`],
  ["a 304 with a length", "HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n"],
  ["a 204", "HTTP/1.1 204 No Content\r\n\r\n"],
])("the client gets %s as sent, on a connection that stays usable", async (_, sent) => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward();
  upstream.send(sent);
  expect(await client.take(sent)).toBe(sent);
  client.send(GET);
  await upstream.take();
  upstream.send(OK);
  expect(await client.take("ok")).toBe(OK);
});

test("a redirect built from Host names the public host, and is not followed", async () => {
  await using rig = await Rig.start();
  let calls = 0;
  await rig.app((incoming, response) => {
    calls++;
    response.writeHead(302, { Location: `http://${incoming.headers.host}/next` }).end();
  });
  expect(await rig.client().send(GET).take()).toContain(`Location: http://${HOST}/next\r\n`);
  expect(calls).toBe(1);
});

test("an absolute target overrides Host", async () => {
  await using rig = await Rig.start();
  const { head } = await rig.forward(`GET http://${HOST}?q HTTP/1.1\r\nHost: other\r\n\r\n`);
  expect(head.replace(ADDED, "")).toBe(request("GET /?q"));
});

test("hop-by-hop fields go, in both directions, but Connection cannot remove framing or the gateway's own", async () => {
  await using rig = await Rig.start();
  const named = "Connection: secret, Content-Length, Host, X-Forwarded-For";
  const sent = request("POST /", named, "Secret: 1", "Keep-Alive: 5", "Proxy-Connection: x", "Content-Length: 0");
  const { client, upstream, head } = await rig.forward(sent);
  expect(head.replace(ADDED, "")).toBe(request("POST /", "Content-Length: 0"));
  expect(head).toContain("X-Forwarded-For: 127.0.0.1\r\n");
  upstream.send(OK.replace("\r\n", "\r\nConnection: close, Mine\r\nMine: 1\r\nKeep-Alive: timeout=5\r\n"));
  expect(await client.take("ok")).toBe(OK);
});

test("a GET's body arrives", async () => {
  await using rig = await Rig.start();
  const { upstream } = await rig.forward(`${request("GET /", "Content-Length: 5")}hello`);
  expect(await upstream.take("hello")).toBe("hello");
});

test("request trailers arrive, without fields that only the gateway may set", async () => {
  await using rig = await Rig.start();
  const body = "5;ext=1\r\nhello\r\n0\r\nSum: 1\r\nX-Forwarded-For: 1.2.3.4\r\nContent-Length: 1\r\n\r\n";
  const { upstream, head } = await rig.forward(request("POST /", "TE: trailers", "Transfer-Encoding: chunked") + body);
  expect(head).toContain("Transfer-Encoding: chunked\r\nTE: trailers\r\n");
  expect(await upstream.take()).toBe("5\r\nhello\r\n0\r\nSum: 1\r\n\r\n");
});

test("a reply to HEAD keeps its length and has no body", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward(request("HEAD /") + GET);
  upstream.send("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n");
  await upstream.take();
  upstream.send(OK);
  expect(await client.take("ok")).toBe(`HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n${OK}`);
});

test("100 Continue is relayed before the body is sent", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward(request("PUT /", "Expect: 100-continue", "Content-Length: 2"));
  upstream.send("HTTP/1.1 100 Continue\r\n\r\n");
  await client.take("100 Continue\r\n\r\n");
  client.send("hi");
  await upstream.take("hi");
  upstream.send(OK);
  expect(await client.take("ok")).toBe(OK);
});

test("an interim response loses its length, for which HTTP/2 clients would refuse it", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward();
  upstream.send("HTTP/1.1 100 Continue\r\nContent-Length: 0\r\n\r\n");
  expect(await client.take()).toBe("HTTP/1.1 100 Continue\r\n\r\n");
});

test("a request refused before its 100 Continue closes the connection", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward(request("PUT /", "Expect: 100-continue", "Content-Length: 2"));
  upstream.send("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n");
  expect(await client.rest()).toBe("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
});

test("the rest of a body that was answered early is never read as a request", async () => {
  await using rig = await Rig.start();
  const inner = request("GET /smuggled");
  const { app, client, upstream } = await rig.forward(request("POST /", `Content-Length: ${inner.length}`));
  upstream.send(OK);
  await client.take("ok");
  client.send(inner + request("GET /next"));
  expect(await (await app.next()).take()).toStartWith("GET /next ");
  expect(await upstream.rest()).toBe("");
});

test("pipelined requests are answered in order, the gateway's own answers among them", async () => {
  await using rig = await Rig.start();
  await rig.app((incoming, response) => setTimeout(() => response.end(`<${incoming.url}>`), 5));
  const lost = "GET / HTTP/1.1\r\nHost: nowhere\r\n\r\n";
  const client = rig.client().send(request("GET /1") + lost.repeat(5000) + request("GET /2") + request("GET /3"));
  const seen = (await client.take("</3>")).match(/<\/\d>|no-route/g);
  expect(seen).toEqual(["</1>", ...Array(5000).fill("no-route"), "</2>", "</3>"]);
});

test("an HTTP/1.0 client gets no chunks and no interim response", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward(`GET / HTTP/1.0\r\nHost: ${HOST}\r\nConnection: keep-alive\r\n\r\n`);
  upstream.send(
    "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n",
  );
  expect(await client.rest()).toBe("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nok");
});

test("an HTTP/1.0 client keeps its connection only if it asks to, and needs no Host", async () => {
  await using rig = await Rig.start();
  rig.route("app", { host: "" });
  const { client, upstream, head } = await rig.forward("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n");
  expect(head).toMatch(/^GET \/ HTTP\/1\.1\r\nHost: 127\.0\.0\.1:\d+\r\n/);
  upstream.send(OK);
  expect(await client.take("ok")).toContain("Connection: keep-alive");
  client.send("GET / HTTP/1.0\r\n\r\n");
  await upstream.take();
  upstream.send(OK);
  expect(await client.rest()).toContain("Connection: close");
});

test("a body that ends with its connection is chunked for the client", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward();
  upstream.send("HTTP/1.0 200 OK\r\n\r\nall").socket.end();
  expect(await client.take("0\r\n\r\n")).toBe(
    "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nall\r\n0\r\n\r\n",
  );
});

test("each event of a stream is passed on before the next is sent, and the head before the first", async () => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward();
  upstream.send("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n");
  await client.take();
  for (let event = 0; event < 5; event++) {
    const chunk = `9\r\ndata: ${event}\n\n\r\n`;
    upstream.send(chunk);
    expect(await client.take(chunk)).toBe(chunk);
  }
});

test.each([
  ["a length", "Content-Length: 9\r\n\r\nhalf", "half"],
  ["chunks", "Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n", "4\r\nhalf\r\n"],
  ["broken chunks", "Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\nzz\r\n", "4\r\nhalf\r\n"],
])("a cut response with %s stays visibly short", async (_, sent, received) => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward();
  upstream.send(`HTTP/1.1 200 OK\r\n${sent}`).socket.end();
  await client.take();
  expect(await client.rest()).toBe(received);
  await rig.settled();
});

test.each(["upstream", "client"])("a response that the %s cuts reaches an HTTP/1.0 client as a reset", async (side) => {
  await using rig = await Rig.start();
  const { client, upstream } = await rig.forward(`GET / HTTP/1.0\r\nHost: ${HOST}\r\n\r\n`);
  upstream.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n");
  await client.take("half");
  ({ client, upstream })[side].socket.end();
  await until(() => client.closed);
  expect(client.error).toBe("ECONNRESET");
});

test.each(["chunks", "a length"])("a large body streams both ways at once, intact, with %s", async (framing) => {
  await using rig = await Rig.start();
  await rig.app((incoming, response) => {
    if (framing === "a length") response.setHeader("Content-Length", incoming.headers["content-length"]);
    incoming.pipe(response);
  });
  const body = randomBytes(24 * 1024 * 1024);
  const response = await fetch(`http://127.0.0.1:${rig.port}/`, { method: "POST", body, headers: { Host: HOST } });
  const digest = (bytes) => createHash("sha256").update(bytes).digest("hex");
  expect(digest(await response.bytes())).toBe(digest(body));
  await rig.settled();
});
