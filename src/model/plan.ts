import type { Capabilities } from "./capabilities.ts";
import type { Problem } from "./condition.ts";
import type { OtherInstallations } from "./installations.ts";
import type { ApiObject, Kind, ObjectRef } from "./object.ts";
import type { Notice, Repair, Write } from "./platform.ts";
import type { ListenerPort, PortEntrance } from "./routing/listener.ts";
import type { PortServers } from "./routing/opened-port.ts";
import type { Certificate, Conflict, Route } from "./routing/route.ts";
import type { ListenerReport, ServiceReport } from "./status/report.ts";
import type { ServedCertificate } from "./tls/certificate.ts";
import type { RevisionKey, RevisionSpec, RevisionStatus } from "./workload/revision.ts";

/** What an installation serves, and the name under which it writes. */
export interface OwnClass {
  /** An Ingress may name this class even if there is no such IngressClass. */
  name: string;
  /** Each IngressClass and GatewayClass that has this controller is served. */
  controller: string;
  /** The API server records the gateway's writes under this name. It follows from the controller. */
  fieldManager: string;
}

/** What plans depend on besides objects: the flags, and what the platform can do. */
export interface PlanSettings {
  domain: string;
  /** The port that URLs in status carry, when it is not the scheme's default. */
  publicPort?: number;
  progressDeadlineMs: number;
  /** Whether revisions may use host paths, host namespaces and privileged containers. */
  allowHostAccess: boolean;
  /** The names that `rouse.dev/probe` may have. */
  probeStrategies: string[];
  /** The DNS suffix of cluster-local hosts. */
  clusterDomain: string;
  /** The platform stores only Services that it has validated, and what plans make of them. */
  validated?: boolean;
  /** Objects may ask for TLS, but the gateway has no TLS listener. */
  withoutTls?: boolean;
  /** The names of the ports that the gateway always has. Without this, no port is opened behind Service `rouse`. */
  fixedPorts?: Record<number, string>;
  /** Absent for the default class. Read it with `ownClass`. */
  ownClass?: OwnClass;
  /** Serve the classes of ingress-nginx too, and carry out its annotations. */
  ingressNginx?: boolean;
  /** Present if Rouse is to replace the old address in those Ingresses' status: the time at which this gateway started. */
  ingressNginxStatusSinceMs?: number;
  /** Each Gateway gets a Service of its own. */
  servicePerGateway?: boolean;
  /** The type of those Services, unless a Gateway chooses another. */
  gatewayServiceType?: string;
  /** Absent outside a cluster. The code that changes its answers must have the affected objects planned again. */
  others?: OtherInstallations;
  capabilities: Capabilities;
}

/** Finds objects of one kind by something other than their name. Declare each index once, as a constant. */
export interface Index<T extends ApiObject = ApiObject> {
  kind: Kind;
  keys(object: T): string[];
  /** As with `getSpec`, a change of status or metadata does not outdate a plan, unless it changes the object's keys. */
  specOnly?: boolean;
}

/** The present state. A plan is made again whenever something that it read here changes. */
export interface View {
  readonly settings: PlanSettings;
  readonly nowMs: number;
  /** Reading a Secret or ConfigMap is what makes the platform follow it, so the first read finds nothing. */
  get<T extends ApiObject>(kind: Kind, namespace: string, name: string): T | undefined;
  /** Like `get`, but a change of status or metadata does not outdate the plan. For objects that many plans read. */
  getSpec<T extends ApiObject>(kind: Kind, namespace: string, name: string): T["spec"] | undefined;
  find<T extends ApiObject>(index: Index<T>, key: string): T[];
  /** What the gateway has observed of a revision. Absent until a plan that names the revision is in effect. */
  revisionStatus(revision: RevisionKey): RevisionStatus | undefined;
  /** The routes of this object's last plan that lose to another object's. */
  conflicts(source: ObjectRef): Conflict[];
  /** The certificate that a client gets for this host under the plans in effect. Without `entrance`, on a shared port. */
  servedCertificate(host: string, entrance?: PortEntrance): ServedCertificate | undefined;
  /** Why the platform refused a write of this object's plan. Cleared once its writes succeed. */
  refusedWrite(source: ObjectRef): string | undefined;
  /** Whether every other ready replica of the gateway serves exactly these routes for this object. */
  servedByPeers(source: ObjectRef, routes: readonly Route[]): boolean;
  portServers(): PortServers;
}

/**
 * What should follow from one object. Every replica puts routes, revisions and certificates into effect, before the
 * leader alone makes the writes. Once the writes are made, planning again must give none.
 */
export interface Plan {
  routes?: Route[];
  /** Several plans may name one revision: they must agree on all but its ports, which are merged. */
  revisions?: RevisionSpec[];
  certificates?: Certificate[];
  /** Several plans may name one shared port. */
  ports?: ListenerPort[];
  /** How the admin API shows this object. */
  service?: ServiceReport;
  /** Writes are made in order. The first failure ends them, and the object is planned again. */
  writes?: Write[];
  /** No write needs an earlier one, so a failure does not end them. */
  independentWrites?: boolean;
  /** What a replica that does not lead writes in place of `writes`. */
  repairs?: Repair[];
  /**
   * Each notice is recorded once, when it first appears in this object's plan. It is recorded again whenever its `round`
   * changes, which keeps its Event from expiring.
   */
  notices?: (Notice & { round?: number })[];
  /** Each reason for which some of the routes answer 500, for `rouse check`. Notices and status may join several. */
  refusals?: Problem[];
  /** What the object's status gives as reasons that it is not served, in whole or in part. For the admin API. */
  unserved?: Problem[];
  listeners?: ListenerReport[];
  /** When to plan again even if nothing changes. */
  againAtMs?: number;
}

export interface Planner<T extends ApiObject = ApiObject> {
  kind: Kind;
  plan(object: T, view: View): Plan;
}
