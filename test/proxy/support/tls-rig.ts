import { CertificateStore } from "../../../src/proxy/listeners/tls-certificates.ts";
import { bindTls } from "../../../src/proxy/listeners/tls-listener.ts";
import { makeCertificate } from "../../support/certificate.ts";
import { HOST, Rig } from "./rig.ts";

export const CERTIFICATE = makeCertificate(HOST);

/** A rig that also listens for TLS, on `tlsPort`. With a `pair` of null its store starts empty. */
export async function startTlsRig(pair = CERTIFICATE) {
  const rig = await Rig.start();
  const log = { info() {}, warn: (_, { reason }) => rig.warnings.push(reason) };
  const store = new CertificateStore(log);
  if (pair) store.setDefault(pair);
  const { port } = await rig.proxy.listen({ host: "127.0.0.1", port: 0 }, "https", bindTls(store, rig.clock));
  rig.route("app", { entrances: ["http", "https"] });
  return Object.assign(rig, { log, store, tlsPort: port });
}
