import { WaitingRoom } from "../activator/waiting-requests.ts";
import { LeftoverRequests } from "../backend/leftover-requests.ts";
import { Controller } from "../controller/controller.ts";
import type { Effects } from "../controller/effects.ts";
import type { AddressRule } from "../model/addresses/address-rule.ts";
import type { Clock } from "../model/clock.ts";
import type { Faults } from "../model/faults.ts";
import type { Logger } from "../model/logger.ts";
import { keyOf, type ObjectKey, type ObjectRef, parseKey, refOf } from "../model/object.ts";
import { NO_PEERS, type Peers } from "../model/peers.ts";
import type { Planner, PlanSettings } from "../model/plan.ts";
import type { Platform } from "../model/platform.ts";
import type { RecordStorage } from "../model/records.ts";
import type { PortEntrance } from "../model/routing/listener.ts";
import type { PortServers } from "../model/routing/opened-port.ts";
import type { Certificate, Route } from "../model/routing/route.ts";
import type { RequestObserver } from "../model/status/request-record.ts";
import type { RevisionKey } from "../model/workload/revision.ts";
import { runDeclaredProbe } from "../probe/declared.ts";
import { probeProtocolForGrpc } from "../probe/greeting.ts";
import { ConnectBudget } from "../probe/readiness/connect-budget.ts";
import { STRATEGIES } from "../probe/registry.ts";
import { DEFAULT_LIMITS } from "../proxy/limits.ts";
import type { Bind } from "../proxy/listeners/listener.ts";
import type { PlannedPorts, PlannedPortsOptions } from "../proxy/planned-ports.ts";
import { ProxyServer } from "../proxy/proxy.ts";
import { RecordStore } from "../records/store.ts";
import { DependencyGraph } from "../revision/dependency-graph.ts";
import { RecentSamples } from "../revision/recent-samples.ts";
import { Revisions } from "../revision/revisions.ts";
import { WorkQueue } from "../revision/work-queue.ts";
import { Router } from "../router/router.ts";
import { Ledger, UPTIME_KEY } from "../savings/ledger.ts";
import { FormerReplicas } from "./former-replicas.ts";
import { GatewayEvents } from "./gateway-events.ts";
import { type PortHost, portServers, singleHost } from "./port-host.ts";
import { jitPostponer } from "./postpone-jit.ts";
import { SharedParts } from "./shared-parts.ts";

/** Planning and writing status would otherwise compete with a wake-up's scale call, and then with its first request. */
const ROUTINE_STATUS_DELAY_MS = 100;

/** The other replicas of the gateway, and which routes they serve. */
export interface Replicas {
  peers: Peers;
  routesChanged(source: ObjectKey, routes: readonly Route[]): void;
  servedByPeers(source: ObjectKey, routes: readonly Route[]): boolean;
}

export const NO_REPLICAS: Replicas = { peers: NO_PEERS, routesChanged: () => {}, servedByPeers: () => true };

export interface GatewayParts {
  clock: Clock;
  logger: Logger;
  faults: Faults;
  platform: Platform;
  planners: readonly Planner[];
  /** Read when a plan is made, so the public port may be filled in once it is bound. */
  settings: PlanSettings;
  replicas: Replicas;
  /** Absent on a platform that has no front Services. */
  portHost?: PortHost;
  /** Without one, records last only as long as the process. */
  storage?: RecordStorage;
  /** The namespaces that it serves, if not all. */
  namespaces?: string[];
  trustedProxies: string[];
  proxyProtocol?: boolean;
  healthPath?: string;
  clientIdleMs?: number;
  /** Absent standalone, where an auth service commonly is on loopback. */
  addressRule?: AddressRule;
  maxConnections: number | undefined;
  maxWaiting: number;
  observer: RequestObserver | undefined;
  setCertificates(source: ObjectKey, certificates: Certificate[]): void;
  servedCertificate: Effects["servedCertificate"];
  bindTls(entrance: PortEntrance): Bind;
}

/** Joins the controller, the revisions, the router and the proxy, on whichever platform it is given. */
export class Gateway {
  readonly controller: Controller;
  readonly revisions: Revisions;
  readonly router = new Router();
  readonly proxy: ProxyServer;
  readonly plannedPorts: PlannedPorts;
  readonly records: RecordStore;
  readonly ledger: Ledger;
  readonly events: GatewayEvents;
  /** What `/readyz` and `--health-path` answer. */
  serving = false;
  /** Called when a plan begins to name a revision. */
  revisionAdded: (ref: ObjectRef) => void = () => {};

  readonly #parts: GatewayParts;
  readonly #work: WorkQueue;
  #formerReplicas: FormerReplicas | undefined;
  readonly #portServers: PortServers;

  constructor(parts: GatewayParts) {
    const { clock, logger, faults, platform, trustedProxies, observer, maxConnections, healthPath, clientIdleMs } =
      parts;
    this.#parts = parts;
    this.#work = new WorkQueue(clock, faults, jitPostponer(clock));
    this.events = new GatewayEvents(parts);
    faults.record = (notice) => this.events.publish(notice);
    this.records = new RecordStore({
      storage: parts.storage,
      namespaces: parts.namespaces,
      clock,
      logger,
      faults,
      leading: () => this.leader(),
      exists: (key) => key === UPTIME_KEY || this.controller.has(parseKey(key)),
    });
    this.ledger = new Ledger({ clock, logger, records: this.records, exists: (ref) => this.controller.has(ref) });
    this.revisions = new Revisions({
      clock,
      logger,
      faults,
      platform,
      peers: parts.replicas.peers,
      prober: {
        strategies: STRATEGIES,
        declared: runDeclaredProbe,
        forGrpc: probeProtocolForGrpc,
        budget: new ConnectBudget(),
      },
      work: this.#work,
      dependencies: new DependencyGraph((key) => this.revisions.get(key)),
      records: this.records,
      ledger: this.ledger,
      samples: new RecentSamples(),
      leftovers: new LeftoverRequests(),
      room: new WaitingRoom(parts.maxWaiting),
      record: (notice) => this.events.publish(notice),
      statusChanged: (key) => this.#statusChanged(key),
      others: parts.settings.others,
    });
    this.controller = new Controller({
      ...parts,
      platform: {
        write: (write) => platform.write(write),
        writesAtOnce: platform.writesAtOnce,
        follow: (ref) => platform.follow(ref),
        record: (notice) => this.events.record(notice),
      },
      effects: this.#effects(),
      leading: () => this.leader(),
    });
    this.proxy = new ProxyServer({
      router: this.router,
      queues: this.revisions.queues,
      clock,
      logger,
      faults,
      trustedProxies,
      observer,
      addressRule: parts.addressRule,
      proxyProtocol: parts.proxyProtocol,
      healthCheck: healthPath === undefined ? undefined : { path: healthPath, ready: () => this.serving },
      limits: {
        connections: maxConnections ?? DEFAULT_LIMITS.connections,
        idleConnectionMs: clientIdleMs ?? DEFAULT_LIMITS.idleConnectionMs,
      },
    });
    const { portHost = singleHost(undefined) } = parts;
    const options: PlannedPortsOptions = {
      host: portHost.host ?? "",
      isReplica: (address) => portHost.isReplica(address),
      changed: (port) => {
        portHost.portChanged(port, this.plannedPorts.opened.listensFor(port));
        this.controller.peersChanged();
      },
    };
    this.plannedPorts = this.proxy.openPorts(options, parts.bindTls);
    this.#portServers = portServers(portHost, this.plannedPorts.opened);
  }

  /** Resolves once the platform has delivered its objects, and the records have been read. */
  async load(): Promise<void> {
    const records = this.records.load();
    this.#formerReplicas = new FormerReplicas(this.records, this.#parts.clock, records, () => this.leader());
    const sharedParts = new SharedParts();
    const objects = this.#parts.platform.start({
      changed: (kind, object) => {
        sharedParts.share(kind, object, this.controller.get(refOf(kind, object)));
        this.controller.changed(kind, object);
        this.#formerReplicas?.changed(kind, object);
      },
      removed: (ref) => {
        sharedParts.forget(this.controller.get(ref));
        this.controller.removed(ref);
        this.records.remove(keyOf(ref));
      },
    });
    await Promise.all([objects, records]);
  }

  /** Ends all work. Instances in a cluster stay as they are; local processes are stopped. */
  async stop(): Promise<void> {
    this.controller.stop();
    this.#formerReplicas?.stop();
    this.records.stop();
    this.ledger.stop();
    this.revisions.stop();
    await this.#parts.platform.stop();
  }

  /** Call when what `Peers` answers about this replica's role may have changed: who leads, who admits, who is heard. */
  roleChanged(concernsSleepers: boolean): void {
    this.controller.roleChanged();
    this.revisions.roleChanged(concernsSleepers);
    this.#formerReplicas?.roleChanged();
  }

  /** What `PlanSettings.others` answers may have changed for the objects that `affects` accepts. */
  othersChanged(affects: (key: ObjectKey) => boolean): void {
    this.revisions.othersChanged(affects);
    this.controller.othersChanged(affects);
  }

  leader(): boolean {
    return this.#parts.replicas.peers.leading();
  }

  #effects(): Effects {
    const { replicas, clock } = this.#parts;
    return {
      setRoutes: (source, routes) => {
        const conflicts = this.router.replace(source, routes);
        this.plannedPorts.fronts.replace(source, routes);
        replicas.routesChanged(source, routes);
        return conflicts;
      },
      setPorts: (source, ports) => {
        this.router.replacePorts(source, ports);
        this.plannedPorts.listeners.replace(source, ports);
      },
      setCertificates: this.#parts.setCertificates,
      servedCertificate: this.#parts.servedCertificate,
      setRevision: (key, spec) => {
        if (spec && !this.revisions.get(key)) this.revisionAdded(spec.ref);
        this.revisions.set(key, spec);
      },
      serviceChanged: (key, service) => {
        const atMs = clock.nowMs();
        this.events.emit(service ? { atMs, type: "service", service } : { atMs, type: "removed", ...parseKey(key) });
      },
      revisionStatus: (key) => this.revisions.get(key)?.status,
      conflicts: (source) => this.router.conflicts(source),
      servedByPeers: (source, routes) => replicas.servedByPeers(source, routes),
      portServers: () => this.#portServers,
    };
  }

  #statusChanged(key: RevisionKey): void {
    const revision = this.revisions.get(key);
    const replan = (): void => this.controller.revisionChanged(key);
    if (revision?.healthyAndBusy) this.#work.afterUrgent(ROUTINE_STATUS_DELAY_MS, replan);
    else replan();
    if (!this.events.hasListeners) return;
    const atMs = this.#parts.clock.nowMs();
    const report = revision?.report();
    this.events.emit(
      report ? { atMs, type: "revision", revision: report } : { atMs, type: "removed", ...parseKey(key) },
    );
  }
}
