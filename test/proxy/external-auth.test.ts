import { describe, expect, test } from "bun:test";
import { once } from "node:events";
import { connect as connectHttp2 } from "node:http2";
import { createServer as createHttpsServer } from "node:https";
import { createServer } from "node:net";
import { makeCertificate } from "../support/certificate.ts";
import { answer, authService, FAILED, NGINX_PREFIX, outcome, policyOf, startAuthRig } from "./support/auth-rig.ts";
import { arrivals } from "./support/filter-rig.ts";
import { HOST, OK, Peer, request, until } from "./support/rig.ts";

/** Guards the route with a service whose bytes the test writes. The result gives each connection that it accepts. */
async function rawService(rig, settings) {
  const peers = [];
  const port = await rig.serve(createServer((socket) => peers.push(new Peer(socket))));
  rig.guard({ "auth-url": `http://127.0.0.1:${port}/`, ...settings });
  return async () => {
    await until(() => peers.length > 0);
    const peer = peers.shift();
    peer.call = await peer.take();
    return peer;
  };
}

describe("the call", () => {
  test("has the client's headers and what the gateway knows, but no body and nothing that the client made up", async () => {
    await using rig = await startAuthRig({ trustedProxies: ["127.0.0.1"] });
    rig.guard({ "auth-url": `http://127.0.0.1:${rig.authPort}/check?tenant=$http_x_tenant` });
    const forged = { "X-Original-URL": "/public", X_Original_Method: "GET", "X-Forwarded-Uri": "/public" };
    const proxied = { "X-Forwarded-For": "10.0.0.1, 192.0.2.7", "X-Forwarded-Proto": "https", "X-Forwarded-Host": "b" };
    const headers = { ...forged, ...proxied, Cookie: "id=1", "X-Tenant": "a b" };
    const { json } = await rig.get(headers, "/a?b=c", { method: "POST", body: "text" });
    expect(json["content-length"]).toBe("4");
    const [{ method, url, headers: got }] = rig.calls;
    expect([method, url]).toEqual(["GET", "/check?tenant=a%20b"]);
    expect(got).toMatchObject({
      host: `127.0.0.1:${rig.authPort}`,
      cookie: "id=1",
      "x-original-url": `https://${HOST}/a?b=c`,
      "x-original-method": "POST",
      "x-forwarded-method": "POST",
      "x-forwarded-proto": "https",
      "x-forwarded-host": HOST,
      "x-forwarded-uri": "/a?b=c",
      "x-forwarded-for": "192.0.2.7",
      "x-request-id": json["x-request-id"],
    });
    expect(got).not.toContainAnyKeys(["content-length", "x_original_method", "forwarded"]);
  });

  test("tells of its own request, whatever those before it had", async () => {
    await using rig = await startAuthRig();
    rig.guard();
    const methods = ["GET", "GET", "GET", "PUT", "PUT", "GET"];
    for (const method of methods) await rig.get({}, "/", { method });
    expect(rig.calls.map(({ headers }) => headers["x-original-method"])).toEqual(methods);
  });

  test("joins an HTTP/2 client's cookies, and a gRPC call gets a status in place of the sign-in page", async () => {
    await using rig = await startAuthRig();
    rig.guard({ "auth-signin": "/start" });
    const session = connectHttp2(`http://127.0.0.1:${rig.port}`);
    const call = { ":authority": HOST, ":method": "POST", "content-type": "application/grpc", cookie: ["a=1", "b=2"] };
    const [headers] = await once(session.request({ ...call, ...answer(401) }).end(), "response");
    session.destroy();
    expect(headers["grpc-status"]).toBe("16");
    expect(rig.calls[0].headers.cookie).toBe("a=1; b=2");
    expect(rig.calls[0].headers).not.toContainKey("content-type");
  });

  test("uses one connection again, whatever the verdict, and is sent again if that has just closed", async () => {
    await using rig = await startAuthRig();
    rig.guard();
    for (const status of [200, 401, 500, 200]) await rig.get(answer(status));
    expect(new Set(rig.calls.map(({ clientPort }) => clientPort)).size).toBe(1);

    const next = await rawService(rig);
    const first = rig.get();
    const service = (await next()).send(OK);
    await first;
    const second = rig.get();
    await service.take();
    service.socket.destroy();
    (await next()).send(OK);
    expect((await second).status).toBe(200);
  });

  test("over https is pooled and names its server; only Rouse's own spelling verifies the certificate", async () => {
    await using rig = await startAuthRig();
    const server = createHttpsServer(makeCertificate("localhost"), authService(rig.calls));
    const names = [];
    server.on("secureConnection", ({ servername }) => names.push(servername));
    const settings = { "auth-url": `https://localhost:${await rig.serve(server)}/` };
    rig.guard(settings, NGINX_PREFIX);
    expect([(await rig.get()).status, (await rig.get()).status, names]).toEqual([200, 200, ["localhost"]]);
    rig.guard(settings);
    expect(outcome(await rig.get())).toEqual(FAILED);
    expect(rig.logged.at(-1).detail).toContain("tls-verification-failed");
    expect(rig.calls).toHaveLength(2);
  });
});

describe("behind the guard", () => {
  test("an upload that expects 100 Continue is asked for its body only once it is admitted", async () => {
    await using rig = await startAuthRig();
    rig.guard();
    const upload = (status) =>
      rig.client().send(request("POST /", "Expect: 100-continue", "Content-Length: 4", `Answer: [${status}]`));
    expect(await upload(401).take()).toStartWith("HTTP/1.1 401");
    const admitted = upload(200);
    expect(await admitted.take()).toStartWith("HTTP/1.1 100");
    expect(await admitted.send("body").take()).toStartWith("HTTP/1.1 200");
    expect(rig.calls[1].headers).not.toContainAnyKeys(["expect", "content-length"]);
  });

  test("a WebSocket opens after a call that is no upgrade, and whose answer follows a 103", async () => {
    await using rig = await startAuthRig();
    const next = await rawService(rig);
    const app = await rig.rawApp({ queue: rig.revision("raw") });
    rig.route("app", { policy: rig.router.routes()[0].policy }, { backend: { revision: "raw", port: "http" } });
    const upgrade = ["Connection: Upgrade", "Upgrade: websocket"];
    const client = rig.client().send(request("GET /", ...upgrade));
    const service = await next();
    expect(service.call).not.toMatch(/upgrade/i);
    service.send(`HTTP/1.1 103 Early Hints\r\n\r\n${OK}`);
    const upstream = await app.next();
    expect(await upstream.take()).toContain("Upgrade: websocket");
    upstream.send(`HTTP/1.1 101 Switching Protocols\r\n${upgrade.join("\r\n")}\r\n\r\nframe`);
    expect(await client.take("frame")).toStartWith("HTTP/1.1 101");
  });
});

describe("headers that the service may set", () => {
  const FORGED = ["Remote-User: root", "remote_user: root", "Remote.User: root", "Remote-Groups: admin"];
  const names = { "auth-response-headers": "Remote-User, Remote-Groups, Authorization" };

  test("replace the client's in every spelling, in trailers too, whatever Connection names", async () => {
    await using rig = await startAuthRig();
    rig.guard(names);
    const { answer: verdict } = answer(200, { "Remote-User": "ada", "Remote-Other": "x" });
    rig.revision("raw");
    const app = await rig.rawApp({ queue: rig.queues.get("raw") });
    rig.route("app", { policy: rig.router.routes()[0].policy }, { backend: { revision: "raw", port: "http" } });
    const own = ["Connection: Remote-User", "Authorization: Bearer 1", "Transfer-Encoding: chunked"];
    rig
      .client()
      .send(`${request("POST /", ...FORGED, ...own, `Answer: ${verdict}`)}0\r\nRemote-User: root\r\nSum: 1\r\n\r\n`);
    const sent = await (await app.next()).take("Sum: 1");
    expect(sent.match(/^(remote|authorization).*/gim)).toEqual(["Remote-User: ada"]);
    expect(rig.calls[0].headers.authorization).toBe("Bearer 1");
  });

  test("are removed when satisfy: any admits the client without a call", async () => {
    await using rig = await startAuthRig();
    const [guards] = policyOf({ "auth-url": `http://127.0.0.1:${rig.authPort}/`, ...names }).guards;
    const allow = (range) =>
      rig.route("app", { policy: { guards: [{ ...guards, satisfyAny: true, allowSources: [range] }] } });
    allow("127.0.0.1");
    const { json } = await rig.get({ "Remote-User": "root", ...answer(401) });
    expect([json.host, json["remote-user"], rig.calls]).toEqual([HOST, undefined, []]);
    allow("192.0.2.0/24");
    expect((await rig.get(answer(200, { "Remote-User": "ada" }))).json["remote-user"]).toBe("ada");
    expect((await rig.get(answer(401))).status).toBe(401);
  });
});

describe("with no verdict", () => {
  test("a refused request wakes nothing, and neither does one whose service fails", async () => {
    await using rig = await startAuthRig();
    rig.guard();
    expect(outcome(await rig.get(answer(401)))).toEqual([401, "unauthorized"]);
    expect(outcome(await rig.get(answer(403)))).toEqual([403, "forbidden"]);
    expect(outcome(await rig.get(answer(302)))).toEqual(FAILED);
    expect(rig.logged.at(-1)).toMatchObject({ cause: "auth-failed", detail: "status 302" });
    rig.guard({ "auth-url": `http://127.0.0.1:${await rig.refusingPort()}/` });
    expect(outcome(await rig.get())).toEqual(FAILED);
    expect(arrivals(rig)).toBe(0);
  });

  test.each([
    ["is not HTTP", "SSH-2.0\r\n\r\n"],
    ["is cut short", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok"],
    ["switches protocols", "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n"],
    ["is only a 1xx", "HTTP/1.1 100 Continue\r\n\r\n"],
  ])("an answer that %s refuses the request", async (_, text) => {
    await using rig = await startAuthRig();
    const next = await rawService(rig);
    const response = rig.get();
    (await next()).socket.end(text);
    expect(outcome(await response)).toEqual(FAILED);
  });

  test("an endless body is not read to its end", async () => {
    await using rig = await startAuthRig();
    const next = await rawService(rig);
    const response = rig.get();
    await (await next()).send(`HTTP/1.1 200 OK\r\n\r\n${"x".repeat(70_000)}`).rest();
    expect((await response).status).toBe(200);
  });

  test("the request's body counts against the budget, and after 10 s it is refused and the call ends", async () => {
    await using rig = await startAuthRig();
    const next = await rawService(rig);
    const response = rig.get({}, "/", { method: "POST", body: "x".repeat(1000) });
    const service = await next();
    await until(() => rig.proxy.counters().bufferedBytes === 1000);
    await rig.clock.advance(9_800);
    expect(rig.proxy.counters().openRequests).toBe(1);
    await rig.clock.advance(400);
    expect(outcome(await response)).toEqual(FAILED);
    await service.rest();
    await rig.settled();
    expect(rig.proxy.counters().failures).toEqual({ "auth-timeout": 1 });
  });

  test("a client that leaves ends the call", async () => {
    await using rig = await startAuthRig();
    const next = await rawService(rig);
    const client = rig.client().send(request("GET /"));
    const service = await next();
    client.socket.resetAndDestroy();
    await service.rest();
    await rig.settled();
    expect(arrivals(rig)).toBe(0);
  });
});
