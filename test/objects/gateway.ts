import { join } from "node:path";
import { startAdmin } from "../../routes/server.ts";
import { FRONT_PLANNER } from "../../src/controller/fronts/planner.ts";
import { GATEWAY_API_PLANNERS } from "../../src/controller/gateway-api/planners.ts";
import { INGRESS_PLANNERS } from "../../src/controller/ingress/planners.ts";
import { KNATIVE_PLANNERS } from "../../src/controller/knative/planners.ts";
import { WORKLOAD_PLANNERS } from "../../src/controller/workloads/planner.ts";
import { kubernetesCapabilities } from "../../src/model/capabilities.ts";
import { Faults } from "../../src/model/faults.ts";
import { createKubernetesPlatform } from "../../src/platform/kubernetes/platform.ts";
import { CertificateStore } from "../../src/proxy/listeners/tls-certificates.ts";
import { bindTls } from "../../src/proxy/listeners/tls-listener.ts";
import { Gateway, NO_REPLICAS } from "../../src/serve/gateway.ts";
import { inspectorOf } from "../../src/serve/inspector.ts";
import { planSettings } from "../../src/serve/plan-settings.ts";
import { singleHost } from "../../src/serve/port-host.ts";
import { frozen } from "../support/frozen.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { LOOPBACK } from "./backends.ts";

/** A whole gateway in this process, on the given API server. `errors` gathers the log lines that tell of a bug. */
export async function startGateway(server, clock, flags, portHost = singleHost(LOOPBACK)) {
  const errors = [];
  const error = (message, fields) => errors.push({ message, ...fields });
  const warn = (message, fields) => message === "writes do not settle" && error(message, fields);
  const logger = { debug() {}, info() {}, warn, error };
  const faults = new Faults(clock, logger);
  const shared = { clock, logger, faults };
  using folder = tempFolder();
  folder.write("kubeconfig", server.kubeconfig);
  const kubeconfig = join(folder.path, "kubeconfig");
  const platform = createKubernetesPlatform({ ...shared, kubeconfig, knative: true, ownNamespace: "rouse-system" });
  const certificates = new CertificateStore(logger);
  const gateway = new Gateway({
    ...shared,
    platform,
    planners: [...KNATIVE_PLANNERS, ...INGRESS_PLANNERS, ...GATEWAY_API_PLANNERS, ...WORKLOAD_PLANNERS, FRONT_PLANNER],
    settings: {
      ...planSettings({ domain: "localhost", progressDeadline: 60_000 }),
      clusterDomain: "cluster.local",
      ...flags,
      capabilities: kubernetesCapabilities("rouse-system"),
    },
    replicas: NO_REPLICAS,
    portHost,
    trustedProxies: [],
    maxWaiting: 1_000,
    setCertificates: (source, changed) => certificates.replace(source, changed),
    servedCertificate: (host) => certificates.served(host),
    bindTls: (entrance) => bindTls(certificates, gateway.router, entrance),
  });
  await platform.start({
    changed: (kind, object) => gateway.controller.changed(kind, frozen(object)),
    removed: (ref) => gateway.controller.removed(ref),
  });
  await gateway.controller.start();
  await gateway.ledger.start();

  const address = { host: LOOPBACK, port: 0 };
  const apiErrors = () => platform.api.errors;
  const inspector = inspectorOf(gateway, { platform, faults, replicas: NO_REPLICAS, apiErrors });
  const admin = startAdmin({ ...shared, address, inspector });
  const ports = { admin: admin.address.port };
  for (const entrance of ["http", "https", "internal"]) {
    const bind = entrance === "https" ? bindTls(certificates, gateway.router) : undefined;
    ports[entrance] = (await gateway.proxy.listen(address, entrance, bind)).port;
  }
  async function stop() {
    await Promise.all([gateway.proxy.close(0), admin.stop()]);
    await gateway.stop();
  }
  return { gateway, ports, errors, faults, [Symbol.asyncDispose]: stop };
}
