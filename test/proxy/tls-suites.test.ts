import { expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:tls";
import { CERTIFICATE, startTlsRig } from "./support/tls-rig.ts";

const pem = execFileSync("openssl", "req -x509 -newkey rsa:2048 -nodes -subj /CN=rsa -keyout -".split(" "), {
  encoding: "utf8",
  stdio: "pipe",
});
const RSA = { key: pem.slice(0, pem.indexOf("-----BEGIN CERT")), cert: pem.slice(pem.indexOf("-----BEGIN CERT")) };
const STATIC_RSA = ["AES128-GCM-SHA256", "AES256-GCM-SHA384", "AES128-SHA", "AES256-SHA"];

test.each([
  ["RSA", "the default", RSA, undefined],
  ["RSA", "chosen by name", RSA, "named.example.com"],
  ["ECDSA", "the default", CERTIFICATE, undefined],
  ["ECDSA", "chosen by name", CERTIFICATE, "named.example.com"],
])("TLS 1.2 has no static RSA and no CBC with an %s certificate that is %s", async (type, _, pair, servername) => {
  await using rig = await startTlsRig(servername ? null : pair);
  const source = { kind: "Ingress", namespace: "default", name: "named" };
  if (servername) rig.store.replace("named", [{ source, createdAtMs: 0, hosts: [servername], ...pair }]);
  const suites = (...names) => names.map((name) => `ECDHE-${type}-${name}`);
  const strong = suites("AES128-GCM-SHA256", "AES256-GCM-SHA384", "CHACHA20-POLY1305");
  const accepted = [];
  for (const ciphers of [...STATIC_RSA, ...suites("AES128-SHA", "AES256-SHA"), ...strong]) {
    const options = { servername, ciphers, maxVersion: "TLSv1.2", rejectUnauthorized: false };
    const socket = connect({ host: "127.0.0.1", port: rig.tlsPort, ...options });
    await once(socket, "secureConnect").then(
      () => accepted.push(socket.getCipher().name),
      () => {},
    );
    socket.destroy();
  }
  expect(accepted).toEqual(strong);
});
