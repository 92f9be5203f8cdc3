import { expect, test } from "bun:test";
import { GET, HOST, OK, Rig, request } from "./support/rig.ts";

const TO_HTTPS = { backend: undefined, redirect: { status: 308, scheme: "https" } };

test("an unknown host gets 404 with one plain line, and HEAD gets no body", async () => {
  await using rig = await Rig.start();
  const lost = GET.replace(HOST, "nowhere");
  const client = rig.client().send(lost.replace("GET", "HEAD") + lost);
  const head = await client.take();
  expect(head).toStartWith("HTTP/1.1 404 Not Found\r\nRouse-Error: no-route\r\n");
  expect(await client.take(".\n")).toBe(`${head}No route matches this host and path.\n`);
});

test("a gRPC call gets a grpc-status", async () => {
  await using rig = await Rig.start();
  rig.queue.setRefusing(true);
  const client = rig.client().send(request("POST /", "Content-Type: application/grpc"));
  expect(await client.take()).toContain("\r\ngrpc-status: 14\r\n");
});

test.each([
  ["no backend", { backend: undefined }, "500 Internal Server Error\r\nRouse-Error: no-backend"],
  ["no weight", { weight: 0 }, "500 Internal Server Error\r\nRouse-Error: no-backend"],
  ["a redirect", TO_HTTPS, `308 Permanent Redirect\r\nLocation: https://${HOST}/a?b`],
])("a target with %s is answered without waking anything", async (_, target, answer) => {
  await using rig = await Rig.start({ target });
  expect(await rig.client().send(request("GET /a?b")).take()).toStartWith(`HTTP/1.1 ${answer}\r\n`);
  expect(rig.queue.load.take(rig.clock.nowMs()).requests).toBe(0);
});

test.each([
  ["a trusted proxy", ["127.0.0.1"], 200],
  ["anyone else", [], 308],
])(
  "when %s says that TLS ended earlier, the HTTPS redirect applies only if it is not believed",
  async (_, trustedProxies, status) => {
    await using rig = await Rig.start({ trustedProxies, target: TO_HTTPS });
    rig.route("secure", { entrances: ["https"] }, { backend: { revision: "app", port: "http" } });
    await rig.app((_, response) => response.end());
    const client = rig.client().send(request("GET /", "X-Forwarded-Proto: https"));
    expect(await client.take()).toStartWith(`HTTP/1.1 ${status} `);
  },
);

test("a rewrite changes host and path, and X-Forwarded-Host keeps the client's", async () => {
  await using rig = await Rig.start();
  const rewrite = { host: "inner", path: { type: "prefix", value: "/v2" } };
  rig.route("app", { path: { type: "prefix", value: "/api" } }, { rewrite });
  const { head } = await rig.forward(request("GET /api/a%20b?c"));
  expect(head).toStartWith("GET /v2/a%20b?c HTTP/1.1\r\nHost: inner\r\nX-Forwarded-For");
  expect(head).toContain(`X-Forwarded-Host: ${HOST}\r\n`);
});

test("header edits remove, set and add in both directions, but cannot touch framing", async () => {
  const edits = {
    remove: ["GONE", "Content-Length"],
    set: [
      ["Set", "new"],
      ["Transfer-Encoding", "chunked"],
      ["Bad", "a\r\nb: c"],
    ],
    add: [["Added", "2"]],
  };
  await using rig = await Rig.start({ target: { requestHeaders: edits, responseHeaders: edits } });
  const { client, upstream, head } = await rig.forward(request("GET /", "Gone: 1", "set: a", "SET: b", "Added: 1"));
  expect(head.match(/^(gone|set|added|bad|transfer-encoding): .*/gim)).toEqual(["Added: 1", "Set: new", "Added: 2"]);
  upstream.send(OK.replace("\r\n", "\r\ngone: 1\r\nSet: old\r\n"));
  expect(await client.take("ok")).toBe("HTTP/1.1 200 OK\r\nContent-Length: 2\r\nSet: new\r\nAdded: 2\r\n\r\nok");
});

test("routes match on headers, and a path that could escape its prefix gets 400", async () => {
  await using rig = await Rig.start();
  rig.route("app", { path: { type: "prefix", value: "/public" }, headers: [["x-tag", "a"]] });
  await rig.app((_, response) => response.end());
  const statusOf = async (...sent) =>
    (
      await rig
        .client()
        .send(request(...sent))
        .take()
    ).slice(9, 12);
  expect(await statusOf("GET /public/x", "X-TAG: a")).toBe("200");
  expect(await statusOf("GET /public/x", "X-Tag: b")).toBe("404");
  expect(await statusOf("GET /public/..%2fadmin", "X-Tag: a")).toBe("400");
});
