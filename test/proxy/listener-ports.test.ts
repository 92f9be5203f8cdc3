import { describe, expect, test } from "bun:test";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:tls";
import { CertificateStore } from "../../src/proxy/listeners/tls-certificates.ts";
import { bindTls } from "../../src/proxy/listeners/tls-listener.ts";
import { listenerPort, listenersAt } from "../support/listeners.ts";
import { unusedPort } from "../support/unused-port.ts";
import { authService, policyOf } from "./support/auth-rig.ts";
import { CLIENT, v1 } from "./support/proxy-headers.ts";
import { GET, HOST, OK, Peer, Rig, request, until } from "./support/rig.ts";
import { CERTIFICATE } from "./support/tls-rig.ts";

/** A rig whose `setPorts` opens ports as a plan would. A Service's port keeps its gateway port, which is in `at`. */
async function startRig(options) {
  const rig = await Rig.start(options);
  const store = new CertificateStore({ warn() {} });
  const bind = (entrance) => bindTls(store, rig.router, entrance);
  // Every client has a replica's address here, as it may behind a node that replaces the source address.
  const { opened, listeners } = rig.proxy.openPorts({ host: "127.0.0.1", isReplica: () => true, changed() {} }, bind);
  const at = {};
  return Object.assign(rig, {
    opened,
    at,
    setPorts(ports, name = "edge") {
      const source = { kind: "Gateway", namespace: "default", name };
      const secure = ports.filter(({ protocol }) => protocol === "https");
      store.replace(
        name,
        secure.map(({ entrance }) => ({ source, createdAtMs: 0, hosts: [], entrance, ...CERTIFICATE })),
      );
      for (const { port } of ports) {
        while (at[port] === undefined) {
          const free = unusedPort();
          if (!Object.values(at).includes(free)) at[port] = free;
        }
      }
      const placed = ports.map((it) => ({ gatewayPort: at[it.port], ...it }));
      rig.router.replacePorts(name, placed);
      listeners.replace(name, placed);
    },
    async tlsClient(port, servername) {
      const socket = connect({ host: "127.0.0.1", port: at[port], servername, rejectUnauthorized: false });
      await once(socket, "secureConnect");
      return new Peer(socket);
    },
    /** Routes to a new revision, whose instance answers with its name. */
    async named(name, match) {
      const queue = rig.revision(name);
      rig.route(name, match);
      await rig.app((_, response) => response.writeHead(204, { From: name }).end(), { queue });
    },
  });
}

const edge = (port, hostnames = [""], more = {}) => listenerPort("edge", port, hostnames, more);
const on = (port, hostname = "") => listenersAt("edge", port, hostname);
const shared = (port, more) => ({ entrance: `shared:${port}`, protocol: "http", port, ...more });

describe("a port of a Gateway's own Service", () => {
  test("holds a request for a sleeper, and treats it as one over TLS", async () => {
    await using rig = await startRig();
    rig.setPorts([edge(8443)]);
    rig.route("app", { ...on(8443), hsts: true, policy: { affinity: { by: "cookie", name: "sticky" } } });
    const causes = [];
    const enter = rig.queue.enter.bind(rig.queue);
    rig.queue.enter = (queued, nowMs) => causes.push(queued.wakeCause()) && enter(queued, nowMs);
    const host = `${HOST}:8443`;
    const client = (await rig.tlsClient(8443, HOST)).send(request("GET /", "X-Forwarded-Port: 1").replace(HOST, host));
    await until(() => rig.queue.queued === 1);
    expect(causes).toMatchObject([{ host, path: "/", client: "127.0.0.1" }]);
    const upstream = await (await rig.rawApp()).next();
    const sent = await upstream.take();
    expect(sent).toContain(`X-Forwarded-Host: ${host}\r\nX-Forwarded-Proto: https\r\n`);
    expect(sent).not.toContain("X-Forwarded-Port");
    upstream.send(OK);
    const answer = await client.take();
    expect(answer).toContain("Strict-Transport-Security");
    expect(answer).toMatch(/Set-Cookie: sticky=.*; Secure/);
    expect(await rig.client().send(GET).take()).toStartWith("HTTP/1.1 404");
    expect(rig.proxy.listensOn(rig.at[8443])).toBe(true);
  });

  test.each([80, 443])("takes a PROXY header and a health check, as port %i", async (port) => {
    const healthCheck = { path: "/up", ready: () => true };
    await using rig = await startRig({ proxyProtocol: true, trustedProxies: ["127.0.0.1"], healthCheck });
    rig.setPorts([edge(port)]);
    rig.route("app", on(port));
    await rig.app(({ headers }, response) => response.end(`${headers["x-forwarded-for"]}!`));
    let client = rig.client(rig.at[port]).send(v1(CLIENT));
    await once(client.socket, "connect");
    if (port === 443)
      client = new Peer(connect({ socket: client.socket, servername: HOST, rejectUnauthorized: false }));
    expect(await client.send(GET).take("!")).toEndWith(`\n${CLIENT}!`);
    expect(await client.send("GET /up HTTP/1.0\r\n\r\n").rest()).toEndWith("\nready\n");
  });

  test("shows a browser the waiting page", async () => {
    await using rig = await startRig({ settings: { waitingPageMs: 0 } });
    rig.setPorts([edge(8080)]);
    rig.route("app", on(8080));
    const client = rig.client(rig.at[8080]).send(request("GET /", "Accept: text/html", "Upgrade-Insecure-Requests: 1"));
    await until(() => rig.queue.queued === 1);
    await rig.clock.advance(400);
    expect(await client.take()).toMatch(/^HTTP\/1.1 503.*Rouse-Error: waking/s);
  });

  test("picks the listener by an absolute target's host, however it is spelt", async () => {
    await using rig = await startRig();
    rig.setPorts([edge(443, ["", "b.test"])]);
    await rig.named("any", { ...on(443), host: "" });
    await rig.named("exact", { ...on(443, "b.test"), host: "" });
    const absolute = request("GET https://B.test.:443/");
    expect(await (await rig.tlsClient(443, "B.TEST")).send(absolute).take()).toContain("From: exact");
    expect(await (await rig.tlsClient(443, HOST)).send(absolute).take()).toStartWith("HTTP/1.1 421");
  });

  test("says that its gateway port is in use, and opens it once that is free", async () => {
    await using rig = await startRig();
    const other = createServer().listen(0, "127.0.0.1");
    await once(other, "listening");
    const gatewayPort = other.address().port;
    rig.setPorts([edge(80, [""], { gatewayPort })]);
    await once(other.close(), "close");
    const problem = () => rig.opened.problem(gatewayPort, edge(80).entrance)?.message;
    expect(problem()).toBe(`listening on ${gatewayPort} failed: it is in use`);
    await rig.named("web", on(80));
    await rig.clock.advance(5_000);
    expect(problem()).toBeUndefined();
    expect(await rig.client(gatewayPort).send(GET).take()).toContain("From: web");
  });

  test("answers 421 on a connection that was made for another listener, but not to a client without SNI", async () => {
    await using rig = await startRig();
    rig.setPorts([edge(443, ["*.example.com", "b.example.com"])]);
    await rig.named("wild", on(443, "*.example.com"));
    const answerFor = async (servername) => (await rig.tlsClient(443, servername)).send(GET).take();
    expect(await answerFor("b.example.com")).toStartWith(
      "HTTP/1.1 421 Misdirected Request\r\nRouse-Error: misdirected",
    );
    expect(await answerFor("C.example.com")).toContain("From: wild");
    expect(await answerFor(undefined)).toContain("From: wild");
  });

  test("hands a request to another replica, which needs no such port", async () => {
    await using rig = await startRig();
    await using leader = await Rig.start();
    rig.setPorts([edge(80)]);
    rig.route("app", on(80));
    leader.route("app", on(80));
    await rig.handOverTo(leader);
    const client = rig.client(rig.at[80]).send(GET);
    await until(() => leader.queue.queued === 1);
    const queue = leader.revision("next");
    leader.queues.delete("app");
    leader.route("app", on(80), { backend: { revision: "next", port: "http" } });
    await leader.app((_, response) => response.end("moved"), { queue });
    await leader.clock.advance(200);
    expect(await client.take("moved")).toStartWith("HTTP/1.1 200");
  });
});

describe("when a more specific listener appears", () => {
  test("a held request and an open connection go to its route", async () => {
    await using rig = await startRig();
    rig.setPorts([edge(80)]);
    rig.route("app", on(80));
    await rig.named("exact", on(80, HOST));
    const client = rig.client(rig.at[80]).send(GET);
    await until(() => rig.queue.queued === 1);
    await rig.clock.advance(200);
    rig.setPorts([edge(80, ["", HOST])]);
    await rig.clock.advance(200);
    expect(await client.take()).toContain("From: exact");
    expect(await client.send(GET).take()).toContain("From: exact");
  });

  test("a held request whose SNI does not pick it stays, and the next one gets 421", async () => {
    await using rig = await startRig();
    rig.setPorts([edge(443)]);
    rig.route("app", on(443));
    await rig.named("exact", on(443, HOST));
    const client = (await rig.tlsClient(443, "other.test")).send(GET);
    await until(() => rig.queue.queued === 1);
    rig.setPorts([edge(443, ["", HOST])]);
    await rig.clock.advance(200);
    await rig.app((_, response) => response.end("held"));
    expect(await client.take("held")).toStartWith("HTTP/1.1 200");
    expect(await client.send(GET).take()).toStartWith("HTTP/1.1 421");
  });
});

describe("open connections", () => {
  test.each([
    ["closes", []],
    ["turns to HTTPS", [edge(80, [""], { protocol: "https" })]],
  ])("finish their requests and begin no more when their port %s", async (_, ports) => {
    await using rig = await startRig();
    rig.setPorts([edge(80)]);
    rig.route("app", on(80));
    const [held, idle] = [rig.client(rig.at[80]).send(GET), rig.client(rig.at[80])];
    await until(() => rig.queue.queued === 1 && rig.proxy.counters().connections === 2);
    rig.setPorts(ports);
    await rig.named("newer", { ...on(80), createdAtMs: -1 });
    await rig.clock.advance(200);
    expect(await idle.send(GET).rest()).toStartWith("HTTP/1.1 421");
    await rig.app((_, response) => response.end("held"));
    expect(await held.rest()).toMatch(/^HTTP\/1.1 200.*Connection: close.*held$/s);
    if (ports.length > 0) expect(await (await rig.tlsClient(80, HOST)).send(GET).take()).toContain("From: newer");
    else expect(rig.proxy.listensOn(rig.at[80])).toBe(false);
  });

  test("go on when their port moves to another gateway port", async () => {
    await using rig = await startRig();
    rig.setPorts([edge(80)]);
    await rig.named("web", on(80));
    const client = rig.client(rig.at[80]);
    await client.send(GET).take();
    const gatewayPort = unusedPort();
    rig.setPorts([edge(80, [""], { gatewayPort })]);
    for (const each of [client, rig.client(gatewayPort)]) expect(await each.send(GET).take()).toContain("From: web");
    expect(rig.opened.gatewayPorts()).toEqual([gatewayPort]);
    expect(rig.opened.problem(rig.at[80], "front:team/db:5432")).toMatchObject({ taken: true });
  });
});

test("a port of Service rouse is open while any Gateway names it, and may be renumbered at once", async () => {
  await using rig = await startRig();
  rig.setPorts([shared(8080)], "one");
  rig.setPorts([shared(8080)], "two");
  rig.setPorts([], "one");
  const answer = () => rig.client(rig.at[8080]).send(GET).take();
  expect(await answer()).toStartWith("HTTP/1.1 404");
  await rig.named("web", { entrances: ["shared:8080"] });
  expect(await answer()).toContain("From: web");
  rig.setPorts([shared(8081, { gatewayPort: rig.at[8080] })], "two");
  expect(rig.opened.listensFor(rig.at[8080])).toBe("shared:8081");
  rig.setPorts([], "two");
  expect(rig.opened.gatewayPorts()).toEqual([]);
});

describe("a redirect", () => {
  const VIA_TLS = "X-Forwarded-Proto: https";

  test.each([
    [edge(8080), {}, [], "http://b.test:8080/"],
    [edge(80), {}, [], "http://b.test/"],
    [shared(8080), {}, [], "http://b.test:8080/"],
    [edge(8080), { scheme: "https" }, [], "https://b.test/"],
    [edge(8080), { port: 81 }, [], "http://b.test:81/"],
    [edge(8080), {}, [VIA_TLS], "https://b.test:99/"],
    [edge(8080), { scheme: "https", port: 8080 }, [VIA_TLS], "https://b.test:8080/"],
    [undefined, {}, [], "http://b.test:99/"],
  ])("has the port that its listener gives it: case %#", async (port, redirect, headers, location) => {
    await using rig = await startRig({ trustedProxies: ["127.0.0.1"] });
    rig.setPorts(port ? [port] : []);
    const entrances = [port?.listeners?.[0].entrance ?? port?.entrance ?? "http"];
    rig.route("app", { entrances }, { backend: undefined, redirect: { status: 302, host: "b.test", ...redirect } });
    const text = request("GET /", ...headers).replace(HOST, `${HOST}:99`);
    expect(await rig.client(rig.at[port?.port]).send(text).take()).toContain(`Location: ${location}\r\n`);
  });

  test("to HTTPS gives way to the Gateway's HTTPS route if a trusted proxy has ended the client's TLS", async () => {
    await using rig = await startRig({ trustedProxies: ["127.0.0.1"] });
    rig.setPorts([edge(80), edge(443)]);
    rig.route("app", on(80), { backend: undefined, redirect: { status: 301, scheme: "https" } });
    await rig.named("ingress", { entrances: ["https"] });
    await rig.named("secure", on(443));
    const client = rig.client(rig.at[80]);
    expect(await client.send(request("GET /", VIA_TLS)).take()).toContain("From: secure");
    expect(await client.send(GET).take()).toStartWith("HTTP/1.1 301");
  });
});

test.each([
  ["https://$host/check", HOST, ""],
  ["https://sso.test/check", "sso.test", "sso.test"],
])("a call to %s stays within the request's Gateway", async (url, host, hostname) => {
  await using rig = await startRig();
  rig.setPorts([edge(443, ["", "sso.test"])]);
  await rig.named("web", { ...on(443), policy: policyOf({ "auth-url": url }) });
  const match = { host, path: { type: "exact", value: "/check" } };
  await rig.named("ingress", { ...match, entrances: ["https"] });
  const calls = [];
  const queue = rig.revision("sso");
  rig.route("sso", { ...match, ...on(443, hostname) });
  await rig.app(authService(calls), { queue });
  expect(await (await rig.tlsClient(443, HOST)).send(GET).take()).toContain("From: web");
  expect(calls).toMatchObject([{ url: "/check" }]);
});

describe("an auth call and a Gateway's own Service", () => {
  const check = { path: { type: "exact", value: "/check" } };
  const host = "a.shop.test";
  const foreign = { source: { namespace: "other", name: "sso" } };
  const anyHost = (port, hostname) => ({ ...on(port, hostname), host: "", listenerHostname: hostname });

  /** The status of a request to a route that has this auth URL, and how many calls the route `sso` got for it. */
  async function outcome(rig, url, web, sso, host = HOST) {
    await rig.named("web", { ...web, policy: policyOf({ "auth-url": url }) });
    const calls = [];
    rig.route("sso", { ...check, ...sso });
    await rig.app(authService(calls), { queue: rig.revision("sso") });
    const response = await rig.client(rig.at[80]).send(GET.replace(HOST, host)).take();
    return [Number(response.split(" ")[1]), calls.length];
  }

  // biome-ignore format: one case to a line
  test.each([
    ["a listener for the URL's host", "http://sso.test/check", anyHost(80, ""), anyHost(80, "sso.test"), [204, 1]],
    ["the listener that fixes the request's host", "http://$host/check", anyHost(80, host), { ...on(80, host), host }, [204, 1]],
    ["a listener that the client picks under a wildcard", "https://$host/check", anyHost(80, "*.shop.test"), { ...anyHost(443, host), ...foreign }, [500, 0]],
  ])("a route on %s", async (_, url, web, sso, want) => {
    await using rig = await startRig();
    rig.setPorts([edge(80, [web.listenerHostname, "sso.test"]), edge(443, [host])]);
    expect(await outcome(rig, url, web, sso, host)).toEqual(want);
  });

  test("another namespace's route for the same host on Service rouse does not decide who gets in", async () => {
    await using rig = await startRig();
    rig.setPorts([edge(80)]);
    const host = "127.0.0.1";
    const web = { ...on(80), host, path: { type: "exact", value: "/" } };
    const sso = { host, entrances: ["https"], ...foreign };
    // The call is left to DNS, which leads to a port without TLS here.
    expect(await outcome(rig, `https://${host}:${rig.port}/check`, web, sso, host)).toEqual([500, 0]);
  });

  test("the Gateway through which a client came does not answer for the guards of a route on Service rouse", async () => {
    await using rig = await startRig();
    rig.setPorts([edge(80)]);
    const policy = policyOf({ "auth-url": "http://$host/check" });
    await rig.named("private", { host: "private.test", reserved: true, policy });
    expect(
      await outcome(rig, "http://private.test/", { ...on(80), host: HOST }, { ...on(80), host: "", ...foreign }),
    ).toEqual([500, 0]);
  });
});

test("an auth URL whose host another namespace routes on a Gateway's Service is called through its port", async () => {
  await using rig = await startRig();
  rig.setPorts([edge(80)]);
  const policy = policyOf({ "auth-url": `http://127.0.0.1:${rig.at[80]}/check` });
  await rig.named("web", { ...on(80), policy });
  const calls = [];
  rig.route("sso", { ...on(80), host: "", source: { namespace: "other", name: "sso" } });
  await rig.app(authService(calls), { queue: rig.revision("sso") });
  expect(await rig.client(rig.at[80]).send(GET).take()).toContain("From: web");
  expect(calls).toMatchObject([{ url: "/check" }]);
});
