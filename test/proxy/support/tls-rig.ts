import { createServer } from "node:net";
import { CertificateStore } from "../../../src/proxy/listeners/tls-certificates.ts";
import { bindTls } from "../../../src/proxy/listeners/tls-listener.ts";
import { makeCertificate } from "../../support/certificate.ts";
import { HOST, Rig } from "./rig.ts";

export const CERTIFICATE = makeCertificate(HOST);

/** A rig that also listens for TLS, on `tlsPort`. With a `pair` of null its store starts empty. */
export async function startTlsRig(pair = CERTIFICATE, options = {}) {
  const rig = await Rig.start(options);
  const log = { info() {}, warn: (_, { reason }) => rig.warnings.push(reason) };
  const store = new CertificateStore(log);
  if (pair) store.setDefault(pair);
  const { port } = await rig.proxy.listen({ host: "127.0.0.1", port: 0 }, "https", bindTls(store, rig.router));
  rig.route("app", { entrances: ["http", "https"] });
  return Object.assign(rig, { log, store, tlsPort: port });
}

/** Passes one connection on to `port`. `damage` sends its "client" or its "server" a record that cannot be decrypted. */
export async function damagingRelay(rig, port) {
  const ends = {};
  const relay = createServer((client) => {
    Object.assign(ends, { client: client.on("error", () => {}), server: rig.client(port).socket });
    client.pipe(ends.server).pipe(client);
  });
  const damage = (end) => ends[end].write(Buffer.concat([Buffer.of(23, 3, 3, 0, 32), Buffer.alloc(32)]));
  return { port: await rig.serve(relay), damage };
}
