import { afterAll, describe, expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { keyOf, refOf } from "../../../src/model/object.ts";
import { CertificateStore } from "../../../src/proxy/listeners/tls-certificates.ts";
import { makeCertificate } from "../../support/certificate.ts";
import { tempFolder } from "../../support/temp-folder.ts";
import { World } from "../knative/support.ts";
import { object, plan, SETTINGS, secret, service } from "./support.ts";

const HOST = "shop.test";
const DAY_MS = 86_400_000;
const folder = tempFolder();
afterAll(folder[Symbol.dispose]);

const openssl = (command) =>
  execFileSync("openssl", command.split(" "), { cwd: folder.path, stdio: "pipe" }).toString();
const ec = (curve) => `ec -pkeyopt ec_paramgen_curve:${curve}`;
function issue(name, { key = ec("P-256"), days = 2, by, cn = name, extension = `subjectAltName=DNS:${HOST}` } = {}) {
  const signer = by ? ` -CA ${by}.crt -CAkey ${by}.key` : "";
  const files = `-out ${name}.crt -keyout ${name}.key`;
  openssl(`req -x509 -newkey ${key} -nodes -days ${days} -subj /CN=${cn} -addext ${extension} ${files}${signer}`);
  const read = (suffix) => readFileSync(folder.pathOf(`${name}.${suffix}`), "utf8");
  return { cert: read("crt"), key: read("key") };
}
const AUTHORITY = { extension: "keyUsage=keyCertSign" };
const root = issue("root", AUTHORITY);
const intermediate = issue("intermediate", { ...AUTHORITY, by: "root" });
const leaf = issue("leaf", { by: "intermediate" });
const namesake = issue("namesake", { by: "root", cn: "root" });
const rsaRoot = issue("rsa-root", { ...AUTHORITY, key: "rsa:2048" });
const pss = issue("pss", { key: `${ec("P-256")} -sigopt rsa_padding_mode:pss`, by: "rsa-root" });
const chain = (...rest) => ({ ...leaf, cert: leaf.cert + rest.join("") });
const GOOD = chain(intermediate.cert);
const OTHER = makeCertificate("other", [HOST]);
const lines = intermediate.cert.split("\n");

function withWrongSignature(pem) {
  const bytes = Buffer.from(new X509Certificate(pem).raw);
  bytes[bytes.length - 1] ^= 1;
  return new X509Certificate(bytes).toString();
}

const older = { creationTimestamp: "2020-01-01T00:00:00Z" };
const newer = { creationTimestamp: "2021-01-01T00:00:00Z" };
const GROUP = "gateway.networking.k8s.io";
const gatewayClass = object("GatewayClass", "ours", { controllerName: "rouse.dev/gateway" });
const backend = { service: { name: "web", port: { number: 80 } } };
function ingress(tls = [{ hosts: [HOST], secretName: "tls" }], hosts = [HOST], name = "web", metadata = newer) {
  const rules = hosts.map((host) => ({ host, http: { paths: [{ path: `/${name}`, backend }] } }));
  return object("Ingress", name, { ingressClassName: "rouse", tls, rules }, metadata);
}
function gateway(hostname = HOST, names = ["tls"]) {
  const certificateRefs = names.map((name) => ({ group: "", kind: "Secret", name }));
  const listeners = [{ name: "https", port: 443, protocol: "HTTPS", hostname, tls: { certificateRefs } }];
  return object("Gateway", "public", { gatewayClassName: "ours", listeners }, newer);
}

/** Plans the last object once the certificates of all of them are in a real store. */
function planServed(objects, { defaultPair, ...overrides } = {}) {
  const store = new CertificateStore({ warn() {} });
  if (defaultPair) store.setDefault(defaultPair);
  const others = [...objects, service("web"), gatewayClass];
  const planOne = (it) => plan(it, others, { servedCertificate: (host) => store.served(host), ...overrides });
  for (const it of objects.filter(({ kind }) => kind !== "Secret")) {
    store.replace(keyOf(refOf(it.kind, it)), planOne(it).certificates ?? []);
  }
  return { ...planOne(objects.at(-1)), served: store.served(HOST)?.cert };
}

function listenerSays({ status }) {
  const { Programmed, ResolvedRefs } = Object.fromEntries(status.listeners[0].conditions.map((it) => [it.type, it]));
  return {
    programmed: Programmed.status,
    resolved: ResolvedRefs.status,
    message: ResolvedRefs.message || Programmed.message,
  };
}

async function mappingWorld(pair, settings) {
  const world = await World.start(settings);
  await world.apply("Service", "web", { ports: [{ port: 80 }] });
  await world.apply("Secret", "tls", undefined, {}, { data: secret("tls", pair).data });
  await world.apply("DomainMapping", HOST, {
    ref: { apiVersion: "v1", kind: "Service", name: "web" },
    tls: { secretName: "tls" },
  });
  return world;
}

/** What an Ingress, a Gateway's listener and a DomainMapping say, and whether the store serves the pair. */
async function expectEverywhere(pair, served, reason, text) {
  const message = expect.stringContaining(text);
  const byIngress = planServed([secret("tls", pair), ingress()]);
  expect([byIngress.notices, byIngress.served]).toMatchObject([[{ reason, message }], served ? pair.cert : undefined]);
  const status = served ? "True" : "False";
  const byGateway = planServed([secret("tls", pair), gateway()]);
  expect(listenerSays(byGateway)).toEqual({ programmed: status, resolved: status, message });
  const world = await mappingWorld(pair);
  expect(world.condition("DomainMapping", HOST, "CertificateProvisioned")).toMatchObject({ status, message });
  expect(world.says("DomainMapping", HOST)).toBe(served ? "True" : `False ${reason}`);
  if (!served) return;
  const warnings = world.notices.filter(({ type }) => type === "Warning");
  expect([byGateway.notices, warnings]).toMatchObject([[{ reason, message }], [{ reason, message }]]);
}

test.each([
  [
    "an intermediate that lacks a line",
    chain(lines.toSpliced(2, 1).join("\n")),
    "intermediate certificate 1 is damaged",
  ],
  ["an intermediate that is cut short", chain(lines.slice(0, 3).join("\n")), "intermediate certificate 1 is damaged"],
  ["a chain in the wrong order", { ...leaf, cert: intermediate.cert + leaf.cert }, "wrong order"],
  ["another's key", { ...GOOD, key: root.key }, "not the certificate's key"],
  ["a damaged key", { ...GOOD, key: leaf.key.replace(/\n.{20}/, "\n") }, "key is damaged"],
  ["an encrypted key", { ...GOOD, key: openssl("pkey -in leaf.key -aes128 -passout pass:x") }, "encrypted; remove"],
  [
    "an old-style encrypted key",
    { ...GOOD, key: openssl("ec -in leaf.key -aes128 -passout pass:x") },
    "encrypted; remove",
  ],
  ["a curve that TLS lacks", issue("p224", { key: ec("P-224") }), "not supported"],
  ["an Ed448 key", issue("ed448", { key: "ed448" }), "not supported"],
  ["a 512-bit RSA key", issue("rsa512", { key: "rsa:512" }), "too weak"],
  ["files joined with no line break", { ...leaf, cert: leaf.cert.trim() + intermediate.cert }, "line break"],
  ["a chain after a byte order mark", { ...GOOD, cert: `\ufeff${GOOD.cert}` }, "byte order mark"],
  ["binary data", { cert: "\x30\x82\xff\x00", key: "\xff" }, "not in PEM form"],
])("%s is not served, and each kind of route says why", (_, pair, text) =>
  expectEverywhere(pair, false, "InvalidCertificate", text),
);

test.each([
  ["a 1024-bit RSA key", issue("rsa1024", { key: "rsa:1024" }), "UntrustedCertificate", "1024 bits"],
  ["a SHA-1 signature", issue("sha1", { key: `${ec("P-256")} -sha1`, by: "root" }), "UntrustedCertificate", "SHA-1"],
  ["the wrong intermediate", chain(root.cert), "UntrustedCertificate", "issuer"],
  [
    "an intermediate with a damaged signature",
    chain(withWrongSignature(intermediate.cert), root.cert),
    "UntrustedCertificate",
    "signature",
  ],
  ["an intermediate that lacks its first line", chain(lines.slice(1).join("\n")), "UntrustedCertificate", "BEGIN"],
  [
    "a client's certificate",
    issue("client", { extension: `subjectAltName=DNS:${HOST} -addext extendedKeyUsage=clientAuth` }),
    "UntrustedCertificate",
    "server",
  ],
  ["another host's certificate", makeCertificate("other.test"), "CertificateMismatch", HOST],
  [
    "a certificate with only a common name",
    issue(HOST, { extension: "keyUsage=digitalSignature" }),
    "CertificateMismatch",
    "no host",
  ],
])("%s is served, and each kind of route says that clients will refuse it", (_, pair, reason, text) =>
  expectEverywhere(pair, true, reason, text),
);

test.each([
  ["a leaf alone", leaf],
  ["a chain with its root, out of order", chain(root.cert, intermediate.cert)],
  ["a leaf twice", chain(leaf.cert)],
  ["a leaf that has its authority's name", namesake],
  ["a signature with RSA-PSS", { ...pss, cert: pss.cert + rsaRoot.cert }],
  ["a wildcard", makeCertificate("wild", ["*.TEST"])],
  ["an Ed25519 key", issue("ed25519", { key: "ed25519" })],
  [
    "one text for both, with CRLF",
    Object.fromEntries(["cert", "key"].map((it) => [it, (leaf.key + GOOD.cert).replaceAll("\n", "\r\n")])),
  ],
  ["a key after its curve's parameters", { ...GOOD, key: openssl("ecparam -name P-256") + openssl("ec -in leaf.key") }],
])("%s is served with no complaint", (_, pair) => {
  expect(planServed([secret("tls", pair), ingress()])).toMatchObject({ reasons: [], served: pair.cert });
  expect(listenerSays(planServed([secret("tls", pair), gateway()]))).toMatchObject({
    programmed: "True",
    resolved: "True",
  });
});

test("a certificate is reported outside its dates, with no change to any object", async () => {
  for (const subject of [ingress(), gateway()]) {
    const at = (nowMs) => planServed([secret("tls", GOOD), subject], { nowMs });
    const early = at(Date.now() - DAY_MS);
    const valid = at(early.againAtMs);
    expect([early, valid, at(valid.againAtMs)].map(({ notices }) => notices.map(({ message }) => message))).toEqual([
      [expect.stringContaining("not valid until")],
      [],
      [expect.stringContaining("expired")],
    ]);
  }
  const world = await mappingWorld(GOOD);
  expect(world.says("DomainMapping", HOST)).toBe("True");
  await world.pass(3 * DAY_MS);
  expect(world.notices.at(-1).reason).toBe("UntrustedCertificate");
});

test("a certificate expires with the intermediate that issued it", () => {
  const brief = issue("brief", { ...AUTHORITY, by: "root", days: 1 });
  const { cert, key } = issue("lasting", { by: "brief" });
  const objects = [secret("tls", { cert: cert + brief.cert, key }), ingress()];
  expect(planServed(objects, { nowMs: Date.now() + 1.5 * DAY_MS }).reasons).toEqual(["UntrustedCertificate"]);
});

test("each kind of route says when the gateway has no TLS listener", async () => {
  const settings = { ...SETTINGS, withoutTls: true };
  const planOne = (subject) => planServed([secret("tls", GOOD), subject], { settings });
  expect(planOne(ingress()).reasons).toEqual(["NoTlsListener"]);
  expect(planOne(ingress([])).reasons).toEqual([]);
  expect(listenerSays(planOne(gateway()))).toEqual({
    programmed: "False",
    resolved: "True",
    message: expect.stringContaining("--listen-tls"),
  });
  expect((await mappingWorld(GOOD, settings)).says("DomainMapping", HOST)).toBe("False NoTlsListener");
});

describe("a certificate that loses to an older object's", () => {
  const first = (secretName, hosts = [HOST]) => ingress([{ hosts, secretName }], hosts, "first", older);
  const secrets = [secret("tls", GOOD), secret("other", OTHER), secret("broken", { ...OTHER, key: "" })];

  test.each([ingress(), gateway()])("is reported on its $kind", (subject) => {
    expect(planServed([...secrets, first("other"), subject]).notices).toMatchObject([
      { reason: "CertificateConflict", message: expect.stringContaining("Ingress team/first") },
    ]);
  });

  test.each(["tls", "broken"])("is not reported if the older one names the Secret %s", (name) => {
    expect(planServed([...secrets, first(name), ingress()])).toMatchObject({ reasons: [], served: GOOD.cert });
  });

  test("is reported if it is a default, and --tls-cert comes first", () => {
    const anyHost = ingress([{ secretName: "tls" }], [undefined]);
    expect(planServed([...secrets, anyHost], { defaultPair: OTHER }).notices[0].message).toContain("--tls-cert");
  });

  test("is reported on a DomainMapping, which stays Ready", async () => {
    const world = await mappingWorld(GOOD);
    world.tls.replace("first", planServed([...secrets, first("other")]).certificates);
    await world.edit("patch", "DomainMapping", HOST, { patch: { metadata: { labels: { again: "true" } } } });
    expect(world.notices.filter(({ type }) => type === "Warning")).toMatchObject([{ reason: "CertificateConflict" }]);
    expect(world.says("DomainMapping", HOST)).toBe("True");
  });
});

describe("a host with no certificate of its own", () => {
  const wild = secret("tls", makeCertificate("wild", ["*.test"]));

  test.each([
    [undefined, ["NoCertificate"]],
    [makeCertificate("other.test"), ["CertificateMismatch"]],
    [GOOD, []],
  ])("depends on the default, case %#", (defaultPair, reasons) => {
    expect(planServed([ingress([{ hosts: [HOST] }])], { defaultPair }).reasons).toEqual(reasons);
  });

  test.each([
    ["one label under a wildcard", "*.test", HOST, []],
    ["two labels under a wildcard", "*.test", "a.shop.test", ["CertificateMismatch"]],
    ["in the certificate, but not in tls.hosts", "www.test", HOST, ["NoCertificate"]],
    ["in neither, and so plain HTTP", "www.test", "plain.example", []],
  ])("%s", (_, tlsHost, ruleHost, reasons) => {
    expect(planServed([wild, ingress([{ hosts: [tlsHost], secretName: "tls" }], [ruleHost])]).reasons).toEqual(reasons);
  });

  test.each([
    [HOST, []],
    ["a.shop.test", ["CertificateMismatch"]],
  ])("an HTTPRoute for %s on a wildcard listener", (host, reasons) => {
    const route = object("HTTPRoute", "web", {
      parentRefs: [{ group: GROUP, kind: "Gateway", name: "public" }],
      hostnames: [host],
    });
    expect(planServed([wild, gateway("*.test"), route]).reasons).toEqual(reasons);
  });
});

describe("an HTTPRoute on a listener whose certificate is not for it", () => {
  const parentRefs = [{ group: GROUP, kind: "Gateway", name: "public" }];
  const route = (value) =>
    object("HTTPRoute", "web", {
      parentRefs,
      hostnames: [HOST],
      rules: [{ matches: [{ path: { type: "Exact", value } }] }],
    });

  test.each([
    ["missing", []],
    ["damaged", [secret("tls", chain(lines.toSpliced(2, 1).join("\n")))]],
  ])("is pointed to the listener if the Secret is %s", (_, secrets) => {
    expect(planServed([...secrets, gateway(), route("/")]).notices).toMatchObject([
      { reason: "InvalidCertificateRef", message: expect.stringContaining("Listener https of Gateway team/public") },
    ]);
  });

  test("gets no Warning if it only answers an ACME challenge, which comes over plain HTTP", () => {
    const others = [secret("tls", makeCertificate("other.test")), gateway("*.test")];
    expect(planServed([...others, route("/")]).reasons).toEqual(["CertificateMismatch"]);
    expect(planServed([...others, route("/.well-known/acme-challenge/token")]).reasons).toEqual([]);
  });
});

test("a listener's host gets the certificate that covers it, though that is not the first", () => {
  const secrets = [secret("other", makeCertificate("other.test")), secret("tls", GOOD)];
  expect(planServed([...secrets, gateway(HOST, ["other", "tls"])])).toMatchObject({ reasons: [], served: GOOD.cert });
});
