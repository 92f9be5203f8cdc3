import { describe, expect, test } from "bun:test";
import { once } from "node:events";
import { connect as connectTls } from "node:tls";
import { makeCertificate } from "../support/certificate.ts";
import { http2Request, http2Session } from "../support/http2.ts";
import { policyOf } from "./support/auth-rig.ts";
import { startFront } from "./support/front-rig.ts";
import { ADDRESSES, CLIENT, LOCAL, v1, v2 } from "./support/proxy-headers.ts";
import { GET, HOST, Peer, Rig, request, until } from "./support/rig.ts";
import { startTlsRig } from "./support/tls-rig.ts";

const CDN = "198.51.100.9";
const BEHIND_BALANCER = { proxyProtocol: true, trustedProxies: ["127.0.0.1", CDN] };
const FORGED = request("GET /", "X-Forwarded-For: 10.9.9.9");
const echoClient = ({ headers }, response) => response.end(`<${headers["x-forwarded-for"]}>`);
const seenAs = async (peer, text = GET) => /<(.*)>/.exec(await peer.send(text).take(">"))[1];

async function startRig(options) {
  const rig = await startTlsRig(undefined, { ...BEHIND_BALANCER, ...options });
  await rig.app(echoClient);
  /** Sends the header, and then begins a handshake on the same connection. */
  async function tlsSocket(header, tls) {
    const { socket } = rig.client(rig.tlsPort).send(header);
    await once(socket, "connect");
    return connectTls({ socket, servername: HOST, rejectUnauthorized: false, ...tls });
  }
  return Object.assign(rig, { tlsSocket, tls: async (...given) => new Peer(await tlsSocket(...given)) });
}

describe.each([
  ["plain", (rig, header) => rig.client().send(header)],
  ["TLS", (rig, header) => rig.tls(header)],
])("on a %s port", (_, open) => {
  test.each([
    ["version 1 names the client, who cannot forge X-Forwarded-For", v1(CLIENT), CLIENT],
    ["so does version 2", v2(`${ADDRESSES} ea0003016162`), CLIENT],
    ["a client that is a trusted proxy itself is believed", v1(CDN), `10.9.9.9, ${CDN}`],
    ["after LOCAL nobody is believed", LOCAL, "127.0.0.1"],
    ["nor after UNKNOWN", "PROXY UNKNOWN\r\n", "127.0.0.1"],
    ["a trusted proxy may send no header", "", "10.9.9.9, 127.0.0.1"],
  ])("%s", async (_, header, chain) => {
    await using rig = await startRig();
    const client = await open(rig, header);
    expect([await seenAs(client, FORGED), await seenAs(client, FORGED)]).toEqual([chain, chain]);
  });

  test("another peer is served without a header, and refused with one", async () => {
    await using rig = await startRig({ trustedProxies: [CDN] });
    expect(await seenAs(await open(rig, ""), FORGED)).toBe("127.0.0.1");
    expect(await (await open(rig, v1(CLIENT))).send(GET).rest()).toBe("");
    const detail = "the peer is not in --trusted-proxies";
    expect(rig.logged).toEqual([{ cause: "proxy-header", peer: "127.0.0.1", detail }]);
  });

  test("a second header is not read, since the client may have sent it", async () => {
    await using rig = await startRig();
    expect(await (await open(rig, v1(CDN) + v1(CLIENT))).send(GET).rest()).not.toContain("<");
  });

  test("a large body passes both ways, though its reader stalls", async () => {
    await using rig = await startRig();
    await rig.app((incoming, response) => incoming.pipe(response.setHeader("Content-Length", body.length)), {
      queue: rig.revision("echo"),
    });
    rig.route("echo", { entrances: ["http", "https"], path: { type: "prefix", value: "/echo" } });
    const body = `${"0123456789".repeat(800_000)}>`;
    const client = await open(rig, v1(CLIENT));
    client.socket.pause();
    client.send(request("POST /echo", `Content-Length: ${body.length}`) + body);
    await until(() => rig.proxy.counters().bufferedBytes > 0);
    client.socket.resume();
    await client.take();
    await until(() => client.text.length >= body.length);
    expect(client.text === body).toBe(true);
  });
});

test("a header may come in pieces, with the request right behind it", async () => {
  await using rig = await startRig();
  for (const header of [v1(CLIENT), v2(ADDRESSES)]) {
    const client = rig.client();
    client.socket.setNoDelay(true);
    for (const piece of [header.slice(0, 2), header.slice(2, 15), header.slice(15, -1)]) {
      client.send(piece);
      // Another connection's round trip lets the gateway read the piece.
      await seenAs(rig.client());
    }
    expect(await seenAs(client, header.slice(-1) + GET)).toBe(CLIENT);
  }
});

test("HTTP/2 follows a header, with TLS and without", async () => {
  await using rig = await startRig();
  const sockets = {
    http: rig.client().send(v2(ADDRESSES)).socket,
    https: await rig.tlsSocket(v2(ADDRESSES), { ALPNProtocols: ["h2"] }),
  };
  for (const [scheme, socket] of Object.entries(sockets)) {
    using session = http2Session(`${scheme}://${HOST}`, { createConnection: () => socket });
    expect((await http2Request(session, { ":path": "/" })).text).toBe(`<${CLIENT}>`);
  }
  expect(sockets.https.alpnProtocol).toBe("h2");
});

test("TLS keeps its ciphers, its sessions and its check of clients' certificates", async () => {
  await using rig = await startRig();
  const weak = await rig.tls(v1(CLIENT), { maxVersion: "TLSv1.2", ciphers: "ECDHE-ECDSA-AES128-SHA" });
  expect(await weak.send(GET).rest()).toBe("");

  const first = await rig.tls(v1(CDN));
  const [[session]] = await Promise.all([once(first.socket, "session"), seenAs(first)]);
  const resumed = await rig.tls(v1(CLIENT), { session });
  expect([await seenAs(resumed), resumed.socket.isSessionReused()]).toEqual([CLIENT, true]);

  const known = makeCertificate("known", []);
  const clientValidation = { ca: known.cert, caDigest: "known", references: [], optional: false };
  const guards = [{ source: { kind: "Gateway", namespace: "default", name: "edge" }, clientValidation }];
  rig.route("app", { entrances: ["https"], policy: { guards } });
  expect(await seenAs(await rig.tls(v1(CLIENT), known))).toBe(CLIENT);
  for (const tls of [{}, { session }]) expect(await (await rig.tls(v1(CLIENT), tls)).send(GET).rest()).toBe("");
});

test("guards, the access log and a replica that takes the request over all get the client", async () => {
  const logged = [];
  await using rig = await Rig.start({
    ...BEHIND_BALANCER,
    observer: { finished: ({ client }) => logged.push(client) },
  });
  await using leader = await Rig.start(BEHIND_BALANCER);
  await leader.app(echoClient);
  await rig.handOverTo(leader);
  rig.route("app", { policy: policyOf({ "allow-sources": `${CLIENT}, 10.9.9.9` }) });
  expect(await seenAs(rig.client(), v1(CLIENT) + GET)).toBe(CLIENT);
  expect(
    await rig
      .client()
      .send(v1("192.0.2.66") + FORGED)
      .take(),
  ).toStartWith("HTTP/1.1 403");
  expect(logged).toEqual([CLIENT, "192.0.2.66"]);
});

test("a front Service passes such bytes on unread", async () => {
  await using rig = await startFront(BEHIND_BALANCER);
  const app = await rig.rawApp();
  rig.client(rig.frontPort).send(v1(CLIENT));
  expect(await (await app.next()).take("\n")).toBe(v1(CLIENT));
});

test("a health check that has reset its connection before it is accepted is not taken for a stranger", async () => {
  await using rig = await startRig();
  const check = `await Bun.connect({ hostname: "127.0.0.1", port: ${rig.port}, socket: { data() {},
    open(socket) { socket.write("PROXY UNKNOWN\\r\\n"); socket.terminate(); } } })`;
  // The gateway runs in this process, so it accepts nothing until the check has exited.
  expect(Bun.spawnSync([process.execPath, "-e", check]).exitCode).toBe(0);
  await seenAs(rig.client());
  expect(rig.logged).toEqual([]);
});

test("a header that is malformed or late costs its connection, and a mere connect is not logged", async () => {
  await using rig = await startRig();
  expect(
    await rig
      .client()
      .send(v1("nowhere") + GET)
      .rest(),
  ).toBe("");
  for (const port of [rig.port, rig.tlsPort]) {
    for (const header of ["", LOCAL]) {
      const check = rig.client(port).send(header);
      check.socket.end();
      expect(await check.rest()).toBe("");
    }
  }
  expect(rig.logged.map(({ detail }) => detail)).toEqual(["its line is malformed"]);

  const waiting = [rig.client(), rig.client().send("PROXY TCP4 "), rig.client(rig.tlsPort).send(v1(CLIENT))];
  await Promise.all(waiting.map(({ socket }) => once(socket, "connect")));
  await seenAs(rig.client());
  await rig.clock.advance(10_000);
  expect([await waiting[0].rest(), await waiting[1].rest()]).toEqual(["", ""]);
  // The third has sent its header, and so has the time of a TLS handshake.
  await rig.clock.advance(20_000);
  expect(await waiting[2].rest()).toBe("");
  expect(rig.proxy.counters().failures).toEqual({ "proxy-header": 2 });
});
