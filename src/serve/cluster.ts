import { FRONT_PLANNER } from "../controller/fronts/planner.ts";
import { GATEWAY_API_PLANNERS } from "../controller/gateway-api/planners.ts";
import { INGRESS_PLANNERS } from "../controller/ingress/planners.ts";
import { KNATIVE_PLANNERS } from "../controller/knative/planners.ts";
import { unlessServedByAnother } from "../controller/other-installations.ts";
import {
  CLASS_OVERLAP,
  FRONT_OVERLAP,
  INGRESS_OVERLAP,
  KNATIVE_OVERLAP,
  responsibilitiesOf,
} from "../controller/overlap-rules.ts";
import { WORKLOAD_PLANNERS } from "../controller/workloads/planner.ts";
import { ownClassOf } from "../manifest/own-class.ts";
import { kubernetesCapabilities } from "../model/capabilities.ts";
import { Faults } from "../model/faults.ts";
import { readClusterDomain } from "../platform/kubernetes/cluster-domain.ts";
import { PORTS } from "../platform/kubernetes/install/gateway.ts";
import { ALL_NAMESPACES } from "../platform/kubernetes/installations/precedence.ts";
import { InstallationTracker } from "../platform/kubernetes/installations/tracker.ts";
import { createKubernetesPlatform, type KubernetesPlatform } from "../platform/kubernetes/platform.ts";
import { RecordConfigMaps } from "../platform/kubernetes/record-config-maps.ts";
import { systemClock as clock } from "../system-clock.ts";
import { createLogger } from "../telemetry/logger.ts";
import { bindable } from "./address.ts";
import { NO_REPLICAS } from "./gateway.ts";
import { awaitUnlisted, ENDPOINT_LAG_MS, isListed } from "./leaving.ts";
import { type PlatformSetup, runGateway } from "./lifecycle.ts";
import type { ClusterOptions, GatewayOptions } from "./options.ts";
import { planSettings } from "./plan-settings.ts";
import { addressForPods, singleHost } from "./port-host.ts";
import { Replica } from "./replica.ts";

type Role = Pick<PlatformSetup, "replicas" | "portHost" | "start" | "join" | "leave" | "shutdownDelayMs" | "stop">;

/** A gateway that runs outside a pod cannot be found by other replicas, so it acts as the only one and always leads. */
async function alone({ listenInternal }: GatewayOptions, apiServer: URL): Promise<Role> {
  return {
    replicas: NO_REPLICAS,
    portHost: singleHost(await addressForPods(listenInternal?.host ?? "", apiServer)),
    start: ({ controller }) => controller.start(),
    stop: ({ records }) => records.flush(),
  };
}

/** The name of each port that the gateway itself uses: those that `rouse install` gives the pods, and the flags'. */
function fixedPorts({ listen, listenTls, listenInternal, admin }: GatewayOptions): Record<number, string> {
  const flags = { http: listen?.port, https: listenTls?.port, internal: listenInternal?.port, admin: admin?.port };
  const ports = [...Object.entries(PORTS), ...Object.entries(flags)];
  return Object.fromEntries(ports.flatMap(([name, port]) => (port ? [[port, name]] : [])));
}

/** Serves a Kubernetes cluster until a signal ends it. */
export async function serveCluster(options: GatewayOptions & ClusterOptions): Promise<void> {
  const logger = createLogger({ level: options.logLevel });
  const faults = new Faults(clock, logger);
  const ownNamespace = options.namespace;
  const ownClass = ownClassOf(options);
  const { fieldManager } = ownClass;
  const platform = createKubernetesPlatform({ ...options, ownNamespace, fieldManager, clock, logger, faults });
  const domain = options.clusterDomain ?? (await readClusterDomain());
  const pod = process.env.POD_NAME;
  const namespaces = options.namespaces?.length ? options.namespaces : [ALL_NAMESPACES];
  const others = new InstallationTracker({
    namespace: ownNamespace,
    namespaces,
    serves: responsibilitiesOf({ ...options, controller: ownClass.controller }),
  });
  const replica = pod ? new Replica(platform, ownNamespace, pod, others) : undefined;
  const role = pod && replica ? asReplica(replica, pod, options) : await alone(options, platform.apiServer);
  await runGateway(options, {
    logger,
    faults,
    settings: {
      ...planSettings(options),
      ownClass,
      allowHostAccess: options.allowHostAccess ?? false,
      ingressNginx: options.ingressNginx,
      ingressNginxStatusSinceMs: options.ingressNginxStatus ? clock.wallMs() : undefined,
      servicePerGateway: options.servicePerGateway,
      gatewayServiceType: options.gatewayServiceType,
      clusterDomain: domain,
      withoutTls: !options.listenTls,
      fixedPorts: fixedPorts(options),
      others,
      capabilities: kubernetesCapabilities(ownNamespace, options.namespaces),
    },
    platform,
    storage: new RecordConfigMaps(platform.api, ownNamespace, faults),
    namespaces: options.namespaces,
    planners: [
      ...(options.knative ? unlessServedByAnother(KNATIVE_OVERLAP, KNATIVE_PLANNERS) : []),
      ...unlessServedByAnother(INGRESS_OVERLAP, INGRESS_PLANNERS),
      ...unlessServedByAnother(CLASS_OVERLAP, GATEWAY_API_PLANNERS),
      ...WORKLOAD_PLANNERS,
      ...unlessServedByAnother(FRONT_OVERLAP, [FRONT_PLANNER]),
    ],
    apiErrors: () => platform.api.errors,
    ...restoring(role, platform, () => !replica?.anotherServes()),
  });
}

/** Makes a role also restore resized pods. When the last replica stops, no pod may be left on standby or boosted. */
function restoring(role: Role, { restorer }: KubernetesPlatform, isLast: () => boolean): Role {
  return {
    ...role,
    async join(gateway) {
      await role.join?.(gateway);
      restorer.start();
    },
    async leave(gateway, timeoutMs) {
      restorer.leave(isLast);
      return (await role.leave?.(gateway, timeoutMs)) ?? timeoutMs;
    },
    async stop(gateway) {
      await Promise.all([restorer.finish(), role.stop(gateway)]);
    },
  };
}

function asReplica(replica: Replica, pod: string, { shutdownDelay }: GatewayOptions): Role {
  const { group } = replica;
  const { host } = bindable({ host: "", port: 0 });
  return {
    replicas: {
      peers: group,
      routesChanged: (source, routes) => group.routesChanged(source, routes),
      servedByPeers: (source, routes) => group.servedByPeers(source, routes),
    },
    portHost: {
      host,
      pods: () => replica.pods,
      serving: (port, entrance, listensHere) =>
        replica.podsServingPort(port, entrance, listensHere, Boolean(shutdownDelay)),
      leaderMissing: () => replica.leaderMissing(),
      portChanged: (port, entrance) => group.portChanged(port, entrance),
      isReplica: (address) => replica.pods.some(({ addresses }) => addresses.includes(address)),
    },
    async start(gateway) {
      await replica.coexistence.start(gateway);
      await gateway.controller.start();
    },
    join: (gateway) => replica.join(gateway, host),
    leave(gateway, timeoutMs) {
      replica.leave();
      // The last replica stays listed to its end, so it has nothing to wait for.
      return awaitUnlisted(clock, timeoutMs, () => replica.anotherServes() && isListed(gateway, pod));
    },
    shutdownDelayMs: ENDPOINT_LAG_MS,
    stop: () => replica.stop(),
  };
}
