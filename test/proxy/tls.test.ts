import { expect, test } from "bun:test";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { connect } from "node:tls";
import { watchCertificateFiles } from "../../src/proxy/listeners/tls-files.ts";
import { bindTls } from "../../src/proxy/listeners/tls-listener.ts";
import { makeCertificate } from "../support/certificate.ts";
import { eventually } from "../support/eventually.ts";
import { http2Request, http2Session } from "../support/http2.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { GET, HOST, Peer, until } from "./support/rig.ts";
import { startTlsRig } from "./support/tls-rig.ts";

const PAIRS = Object.fromEntries(["a", "b", "c", "d"].map((name) => [name, makeCertificate(name)]));
const REFUSED = "no handshake";

async function startRig() {
  const rig = await startTlsRig(null);
  const { store, tlsPort: port } = rig;
  await rig.app((_, response) => response.end("ok"));
  const open = (options) => connect({ host: "127.0.0.1", port, rejectUnauthorized: false, ...options });
  return Object.assign(rig, {
    open,
    /** Each offer is `[hosts, pair]`. */
    offer(name, createdAtMs, ...offers) {
      const source = { kind: "Ingress", namespace: "default", name };
      return store.replace(
        name,
        offers.map(([hosts, pair]) => ({ source, createdAtMs, hosts, ...pair })),
      );
    },
    /** The common name of the certificate that a new connection gets. */
    async served(servername, at = port) {
      const socket = open({ servername, port: at });
      return once(socket, "secureConnect")
        .then(
          () => socket.getPeerCertificate().subject.CN,
          () => REFUSED,
        )
        .finally(() => socket.destroy());
    },
  });
}

test("the certificate is chosen by exact name, longest wildcard, then default", async () => {
  await using rig = await startRig();
  rig.offer("one", 0, [["x.example.com"], PAIRS.a], [["*.example.com"], PAIRS.b], [["*.deep.example.com"], PAIRS.c]);
  const names = ["X.Example.com", "y.example.com", "z.y.example.com", "y.deep.example.com", "example.com", undefined];
  const served = () => Promise.all(names.map((name) => rig.served(name)));
  expect(await served()).toEqual(["a", "b", "b", "c", REFUSED, REFUSED]);
  rig.offer("two", 0, [[], PAIRS.d]);
  expect(await served()).toEqual(["a", "b", "b", "c", "d", "d"]);
  rig.store.setDefault(PAIRS.a);
  rig.offer("one", 0);
  expect(await served()).toEqual(["a", "a", "a", "a", "a", "a"]);
});

test("a port of a Gateway's own Service has its own certificates, and a shared port has the common ones", async () => {
  await using rig = await startRig();
  const own = "gateway:default/one:443";
  rig.store.setDefault(PAIRS.a);
  rig.offer("shared", 0, [[HOST], PAIRS.b]);
  rig.offer("one", 1, [[HOST, "own.test"], { ...PAIRS.c, entrance: own }]);
  async function servedAt(entrance) {
    const { port } = await rig.proxy.listen(
      { host: "127.0.0.1", port: 0 },
      entrance,
      bindTls(rig.store, rig.router, entrance),
    );
    return Promise.all([HOST, "own.test", undefined].map((name) => rig.served(name, port)));
  }
  expect(await servedAt(own)).toEqual(["c", "c", REFUSED]);
  expect(await servedAt("gateway:default/one:8443")).toEqual([REFUSED, REFUSED, REFUSED]);
  expect(await servedAt("shared:8443")).toEqual(["b", "a", "a"]);
});

test("the older source wins a host, in any order of arrival, until it leaves", async () => {
  await using rig = await startRig();
  rig.offer("young", 2, [[HOST], PAIRS.a]);
  rig.offer("old-z", 1, [[HOST], PAIRS.b]);
  rig.offer("old-a", 1, [[HOST], PAIRS.c], [[HOST], PAIRS.d]);
  for (const [leaving, want] of [
    ["old-a", "c"],
    ["old-z", "b"],
    ["young", "a"],
  ]) {
    expect(await rig.served(HOST)).toBe(want);
    rig.offer(leaving, 0);
  }
  expect(await rig.served(HOST)).toBe(REFUSED);
});

test.each([
  ["an empty Secret", { cert: "", key: "" }, "not in PEM form"],
  ["a missing key", { ...PAIRS.b, key: "" }, "key is not in PEM form"],
  ["another's key", { ...PAIRS.b, key: PAIRS.c.key }, "does not belong"],
  ["a cut certificate", { ...PAIRS.b, cert: PAIRS.b.cert.slice(0, 200) }, "unusable"],
])("%s is reported once and the old certificate stays", async (_, bad, problem) => {
  await using rig = await startRig();
  rig.offer("one", 0, [[HOST, "dropped.example.com"], PAIRS.a]);
  const offerBad = () => rig.offer("one", 0, [[HOST], bad], [["new.example.com"], PAIRS.d]);
  expect([offerBad(), offerBad()]).toEqual(Array(2).fill([expect.stringContaining(problem)]));
  expect(rig.warnings).toHaveLength(1);
  expect(await Promise.all([HOST, "new.example.com", "dropped.example.com"].map((name) => rig.served(name)))).toEqual([
    "a",
    "d",
    REFUSED,
  ]);
  expect(rig.offer("one", 0, [[HOST], PAIRS.b])).toEqual([]);
  expect(await rig.served(HOST)).toBe("b");
});

test("connections outlive the change and the removal of their certificate", async () => {
  await using rig = await startRig();
  rig.offer("one", 0, [[HOST], PAIRS.a]);
  const http1 = new Peer(rig.open({ servername: HOST }));
  using session = http2Session(`https://127.0.0.1:${rig.tlsPort}`, { servername: HOST, rejectUnauthorized: false });
  for (const offers of [[[[HOST], PAIRS.b]], [], []]) {
    expect(await http1.send(GET).take("\r\n\r\nok")).toStartWith("HTTP/1.1 200");
    expect((await http2Request(session, { ":authority": HOST })).text).toBe("ok");
    rig.offer("one", 0, ...offers);
    Bun.gc(true);
  }
});

test("files are followed; bad ones are reported once, and the last good pair stays", async () => {
  await using rig = await startRig();
  using folder = tempFolder();
  const files = { certPath: join(folder.path, "cert"), keyPath: join(folder.path, "key") };
  const write = ({ cert, key }) => [folder.write("cert", cert), folder.write("key", key)];
  const watch = () => watchCertificateFiles(files, rig.store, rig);
  const afterPolls = (check) => eventually(() => rig.clock.advance(1_000).then(check));

  await expect(watch()).rejects.toThrow(`cannot serve TLS with ${files.certPath}`);
  write(PAIRS.a);
  const stop = await watch();
  expect(await rig.served()).toBe("a");
  write(PAIRS.b);
  await afterPolls(async () => expect([await rig.served(), await rig.served(HOST)]).toEqual(["b", "b"]));

  write({ ...PAIRS.c, key: PAIRS.d.key });
  await afterPolls(() => expect(rig.warnings).toEqual([expect.stringContaining("does not belong")]));
  rmSync(files.keyPath);
  await afterPolls(() => expect(rig.warnings.slice(1)).toEqual([expect.stringContaining("ENOENT")]));
  expect(await rig.served()).toBe("b");
  write(PAIRS.c);
  await afterPolls(async () => expect(await rig.served()).toBe("c"));
  stop();
});

test.each([
  [["http/1.1", "h2"], "h2"],
  [["http/1.1"], "http/1.1"],
  [undefined, false],
])("ALPN of %p gives %p", async (ALPNProtocols, want) => {
  await using rig = await startRig();
  rig.store.setDefault(PAIRS.a);
  const socket = rig.open({ ALPNProtocols, servername: HOST });
  await once(socket, "secureConnect");
  expect(socket.alpnProtocol).toBe(want);
  socket.destroy();
});

test("plain text is turned away, and an unfinished handshake ends after 30 s", async () => {
  await using rig = await startRig();
  rig.store.setDefault(PAIRS.a);
  const silent = rig.client(rig.tlsPort);
  await once(silent.socket, "connect");
  expect(await rig.client(rig.tlsPort).send(GET).rest()).not.toContain("HTTP");
  await rig.clock.advance(30_000);
  await until(() => silent.ended || silent.closed);
  expect(rig.proxy.counters().acceptedConnections).toBe(0);
});
