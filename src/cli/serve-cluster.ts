import { GATEWAY_API_PLANNERS } from "../controller/gateway-api/planners.ts";
import { INGRESS_PLANNERS } from "../controller/ingress/planners.ts";
import { KNATIVE_PLANNERS } from "../controller/knative/planners.ts";
import { sleep } from "../model/clock.ts";
import { NO_PEERS } from "../model/peers.ts";
import { createKubernetesPlatform } from "../platform/kubernetes/platform.ts";
import { systemClock as clock } from "../system-clock.ts";
import { createLogger } from "../telemetry/logger.ts";
import { planSettings, runGateway } from "./serve-lifecycle.ts";
import type { ClusterOptions, GatewayOptions } from "./serve-options.ts";

/** How long a stopping pod goes on accepting, while its Service's endpoints are updated on every node. */
const ENDPOINT_LAG_MS = 5_000;

/** Serves a Kubernetes cluster until a signal ends it. */
export async function serveCluster(options: GatewayOptions & ClusterOptions): Promise<void> {
  const logger = createLogger({ level: options.logLevel });
  const ownNamespace = options.namespace;
  const platform = createKubernetesPlatform({ ...options, ownNamespace, clock, logger });
  await runGateway(options, {
    logger,
    settings: {
      ...planSettings(options),
      allowHostAccess: options.allowHostAccess ?? false,
      cluster: { domain: options.clusterDomain, namespace: ownNamespace, namespaces: options.namespaces },
    },
    platform,
    planners: [...(options.knative ? KNATIVE_PLANNERS : []), ...INGRESS_PLANNERS, ...GATEWAY_API_PLANNERS],
    replicas: { peers: NO_PEERS, routesChanged: () => {}, servedByPeers: () => true },
    apiErrors: () => platform.api.errors,
    async start({ controller }) {
      controller.setLeader(true);
      await controller.start();
    },
    async leave() {
      if (process.env.POD_IP) await sleep(clock, ENDPOINT_LAG_MS);
    },
  });
}
