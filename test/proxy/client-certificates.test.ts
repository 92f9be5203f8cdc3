import { describe, expect, test } from "bun:test";
import { X509Certificate } from "node:crypto";
import { connect } from "node:tls";
import { bindTls } from "../../src/proxy/listeners/tls-listener.ts";
import { makeCertificate } from "../support/certificate.ts";
import { http2Request, http2Session } from "../support/http2.ts";
import { policyOf } from "./support/auth-rig.ts";
import { HOST, Peer, Rig, request, until } from "./support/rig.ts";
import { startTlsRig } from "./support/tls-rig.ts";

const CA = makeCertificate("ca", []);
const OTHER_CA = makeCertificate("other-ca", []);
const INTERMEDIATE = makeCertificate("intermediate", [], { issuer: CA, authority: true });
const issued = (name, options) => makeCertificate(name, [], { issuer: CA, ...options });
const ALICE = issued('Zoë "A";Hash=0, Jr./O=Team', {
  extensions: ["extendedKeyUsage=clientAuth", "subjectAltName=URI:spiffe://team/alice,URI:x:a;DNS=b,DNS:alice.test"],
});
const DEEP = issued("deep", { issuer: INTERMEDIATE });
const EXPIRED = issued("expired", { days: -1 });
const FOR_SERVERS = issued("server", { extensions: ["extendedKeyUsage=serverAuth"] });
const STRANGER = issued("stranger", { issuer: OTHER_CA });

const OPEN = "open.example.com";
const REFUSED = "no answer";
const FORGED = ["X-Forwarded-Client-Cert: forged", "X_Forwarded_Client_Cert: forged"];

function validation(authorities, optional = false) {
  const ca = authorities.map(({ cert }) => cert).join("");
  return { ca, caDigest: String(Bun.hash(ca)), references: [], optional };
}

/** `HOST` asks for a certificate from `CA` on the shared port, and `OPEN` for none. */
async function startRig(options) {
  const rig = await startTlsRig(undefined, options);
  const backend = { backend: { revision: "app", port: "http" } };
  const seen = [];
  await rig.app(({ headers }, response) => {
    seen.push(Object.entries(headers).flatMap(([name, value]) => (/client.cert/.test(name) ? value : [])));
    response.end("ok");
  });
  const route = (name, clientValidation, match) => {
    const guards = [{ source: { kind: "Gateway", namespace: "default", name }, clientValidation }];
    rig.route(name, { entrances: ["https"], policy: clientValidation && { guards }, ...match }, backend);
  };
  route("app", validation([CA]));
  route("open", undefined, { host: OPEN });

  /** A connection. `get` gives the status of a request on it, and `session` what it could be resumed with. */
  function open(tls = {}) {
    const socket = connect({
      host: "127.0.0.1",
      port: rig.tlsPort,
      servername: HOST,
      rejectUnauthorized: false,
      ...tls,
    });
    const peer = new Peer(socket);
    socket.on("session", (session) => Object.assign(peer, { session }));
    socket.on("secureConnect", () => Object.assign(peer, { resumed: socket.isSessionReused() }));
    async function get(host = HOST, path = "/", ...headers) {
      peer.text = "";
      peer.send(request(`HEAD ${path}`, ...headers).replace(HOST, host));
      await until(() => peer.text.includes("\r\n\r\n") || peer.closed);
      return Number(peer.text.slice(9, 12)) || REFUSED;
    }
    return Object.assign(peer, { get });
  }
  return Object.assign(rig, { seen, protect: route, open, get: (tls, ...rest) => open(tls).get(...rest) });
}

describe.each(["TLSv1.2", "TLSv1.3"])("with %s", (maxVersion) => {
  test("only a current client certificate that leads to the CA gets a connection", async () => {
    await using rig = await startRig();
    const answers = (...clients) => Promise.all(clients.map((client) => rig.get({ maxVersion, ...client })));
    const withChain = (leaf, issuer) => ({ ...leaf, cert: leaf.cert + issuer.cert });
    const bad = [{}, DEEP, FOR_SERVERS, STRANGER, withChain(STRANGER, OTHER_CA), OTHER_CA];
    expect(await answers(EXPIRED)).toEqual([REFUSED]);
    expect(rig.logged).toMatchObject([{ host: HOST, client: "127.0.0.1", detail: "certificate has expired" }]);
    expect(await answers(...bad)).toEqual(bad.map(() => REFUSED));
    await until(() => rig.proxy.counters().failures["client-certificate"] === bad.length + 1);
    expect(rig.proxy.counters().acceptedConnections).toBe(0);
    expect(await answers(ALICE, withChain(DEEP, INTERMEDIATE))).toEqual([200, 200]);

    rig.protect("app", validation([INTERMEDIATE, OTHER_CA]));
    expect(await answers(ALICE, DEEP, STRANGER)).toEqual([REFUSED, 200, 200]);
  });

  test.each([HOST, undefined])(
    "a session for SNI %p is resumed only while its CA and certificate hold",
    async (name) => {
      await using rig = await startRig();
      const tls = { maxVersion, servername: name };
      async function sessionOf(client) {
        const first = rig.open({ ...tls, ...client });
        expect(await first.get()).toBe(200);
        await until(() => first.session);
        return { ...tls, session: first.session };
      }
      const protect = (clientValidation) => rig.protect("app", clientValidation, { host: name ?? "" });
      protect(undefined);
      const unasked = await sessionOf({});
      protect(validation([CA], true));
      const unverified = await sessionOf(STRANGER);
      protect(validation([CA]));
      const verified = await sessionOf(ALICE);
      expect([await rig.get(unasked), await rig.get(unverified)]).toEqual([REFUSED, REFUSED]);

      const again = rig.open(verified);
      expect([await again.get(), again.resumed]).toEqual([200, true]);
      expect(rig.seen.at(-1)[0]).toContain("DNS=alice.test");
      rig.protect("rival", validation([OTHER_CA]), { host: "rival.test" });
      expect(await rig.get({ ...verified, servername: "rival.test" }, "rival.test")).toBe(REFUSED);
      protect(validation([OTHER_CA]));
      expect(await rig.get(verified)).toBe(REFUSED);
      protect(validation([CA]));
      rig.clock.wallAheadMs = Date.parse(new X509Certificate(ALICE.cert).validTo) + 1_000 - rig.clock.nowMs();
      expect(await rig.get(verified)).toBe(REFUSED);
    },
  );
});

test("a protected route cannot be reached through another handshake, or with none", async () => {
  await using rig = await startRig({ trustedProxies: ["127.0.0.1"] });
  rig.protect("rival", validation([OTHER_CA]), { host: "rival.test" });
  expect(await rig.get({ servername: OPEN, ...ALICE })).toBe(421);
  expect(await rig.get({ servername: undefined, ...ALICE })).toBe(421);
  expect(await rig.get({ servername: "rival.test", ...STRANGER })).toBe(421);
  // A plain request that a trusted proxy calls HTTPS gets the HTTPS route in place of this redirect.
  rig.route("redirect", {}, { backend: undefined, redirect: { status: 308, scheme: "https" } });
  const plain = rig.client().send(request("GET /", "X-Forwarded-Proto: https", ...FORGED));
  expect(await plain.take()).toStartWith("HTTP/1.1 403");
  expect([rig.seen, rig.heard]).toEqual([[], []]);
});

test("an auth call does not take the client's certificate to another namespace's host", async () => {
  await using rig = await startRig();
  const { guards } = policyOf({ "auth-url": `https://127.0.0.1:${rig.tlsPort}/` });
  rig.protect("app", undefined, { policy: { guards: [{ clientValidation: validation([CA]) }, ...guards] } });
  const callRouteOf = (namespace) => {
    rig.router.replace("auth", []);
    rig.protect("auth", validation([CA]), { host: "127.0.0.1", reserved: true, source: { namespace } });
    return rig.get(ALICE);
  };
  expect([await callRouteOf("other"), rig.seen]).toEqual([500, []]);
  expect(await callRouteOf("default")).toBe(200);
});

test("other hosts are not asked for a certificate, even under a protected wildcard", async () => {
  await using rig = await startRig();
  const asked = async (host) => {
    // Whoever is asked sends the stranger's certificate, and is refused for it.
    return (await rig.get({ servername: host, ...STRANGER }, host)) === REFUSED;
  };
  expect(await Promise.all([HOST, OPEN, "new.example.com"].map(asked))).toEqual([true, false, false]);
  rig.protect("app", validation([CA]), { host: "" });
  expect(await Promise.all([HOST, OPEN, "new.example.com"].map(asked))).toEqual([true, false, true]);
});

test("where objects share a host, each route keeps its own protection", async () => {
  await using rig = await startRig();
  rig.protect("public", undefined, { path: { type: "prefix", value: "/public" } });
  rig.protect("rival", validation([OTHER_CA]), { path: { type: "prefix", value: "/rival" }, createdAtMs: 1 });
  const answers = (client) => Promise.all(["/", "/public", "/rival"].map((path) => rig.get(client, HOST, path)));
  expect(await answers({})).toEqual([403, 200, 421]);
  expect(await answers(ALICE)).toEqual([200, 200, 421]);
  expect(await answers(STRANGER)).toEqual([403, 200, 421]);
});

test("a protected path leaves the rest of its host to an open wildcard", async () => {
  await using rig = await startRig();
  rig.protect("wildcard", undefined, { host: "*.example.com" });
  expect(await rig.get({})).toBe(REFUSED);
  rig.protect("app", validation([CA]), { path: { type: "prefix", value: "/admin" } });
  expect([await rig.get({}), await rig.get({}, HOST, "/admin")]).toEqual([200, 403]);
});

test("an open connection loses a route that comes to trust other CAs, and is told to close", async () => {
  await using rig = await startRig();
  const [unasked, verified] = [rig.open({ servername: OPEN }), rig.open(ALICE)];
  expect([await unasked.get(OPEN), await verified.get()]).toEqual([200, 200]);
  rig.protect("open", validation([CA]), { host: OPEN });
  rig.protect("app", validation([OTHER_CA, CA]));
  expect([await unasked.get(OPEN), await verified.get()]).toEqual([421, 200]);
  rig.protect("app", validation([OTHER_CA]));
  await rig.clock.advance(200);
  expect([await unasked.get(OPEN), await verified.get()]).toEqual([421, 421]);
  await until(() => unasked.closed && verified.closed);
});

test("a trusted proxy may describe a certificate on an open route, and only the gateway on one that asks", async () => {
  await using rig = await startRig({ trustedProxies: ["127.0.0.1"] });
  rig.protect("app", validation([CA], true));
  expect(await rig.get({ servername: OPEN }, OPEN, "/", FORGED[0])).toBe(200);
  expect(rig.seen.splice(0)).toEqual([["forged"]]);
  for (const client of [{}, STRANGER, EXPIRED, ALICE]) {
    const { get } = rig.open(client);
    expect(await get(HOST, "/", ...FORGED, "Connection: X-Forwarded-Client-Cert")).toBe(200);
    expect(await get(HOST, "/", ...FORGED)).toBe(200);
  }
  const hash = Bun.SHA256.hash(new X509Certificate(ALICE.cert).raw, "hex");
  const subject = String.raw`O=Team,CN=Zo\C3\AB \"A\"\;Hash=0\, Jr.`;
  const names = 'URI=spiffe://team/alice;URI="x:a;DNS=b";DNS=alice.test';
  const identity = `Hash=${hash};Cert="${encodeURIComponent(ALICE.cert)}";Subject="${subject}";${names}`;
  expect(rig.seen).toEqual([[], [], [], [], [], [], [identity], [identity]]);
});

test("a client cannot send the header on a route that asks for no certificate", async () => {
  await using rig = await startRig();
  expect(await rig.get({ servername: OPEN }, OPEN, "/", ...FORGED)).toBe(200);
  expect(rig.seen).toEqual([[]]);
});

test("over HTTP/2, a request waits for a cold start on another replica and keeps its client's name", async () => {
  await using rig = await startTlsRig();
  await using leader = await Rig.start();
  const guards = [{ source: { kind: "Gateway" }, clientValidation: validation([CA]) }];
  rig.route("app", { entrances: ["https"], policy: { guards } });
  await rig.handOverTo(leader);
  using session = http2Session(`https://127.0.0.1:${rig.tlsPort}`, {
    servername: HOST,
    rejectUnauthorized: false,
    ...ALICE,
  });
  const answer = http2Request(session, { ":authority": HOST });
  await until(() => leader.queue.queued === 1);
  await leader.app(({ headers }, response) => response.end(headers["x-forwarded-client-cert"]));
  expect((await answer).text).toEndWith("DNS=alice.test");
});

test("a port of a Gateway's own Service asks every client, with or without a route", async () => {
  await using rig = await startRig();
  const entrance = "gateway:default/own:443";
  const listeners = [{ entrance: "listener:default/own:443:", hostname: "" }];
  rig.router.replacePorts("own", [{ entrance, listeners, clientValidation: validation([OTHER_CA]) }]);
  rig.store.replace("own", [{ source: { kind: "Gateway" }, createdAtMs: 0, hosts: [], entrance, ...FOR_SERVERS }]);
  const bind = bindTls(rig.store, rig.router, entrance);
  const { port } = await rig.proxy.listen({ host: "127.0.0.1", port: 0 }, entrance, bind);
  for (const servername of [HOST, undefined]) {
    const answers = [{}, ALICE, STRANGER].map((client) => rig.get({ port, servername, ...client }));
    expect(await Promise.all(answers)).toEqual([REFUSED, REFUSED, 404]);
  }
});
