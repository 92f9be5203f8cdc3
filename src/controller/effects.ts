import type { ObjectKey } from "../model/object.ts";
import type { View } from "../model/plan.ts";
import type { ListenerPort } from "../model/routing/listener.ts";
import type { PortServers } from "../model/routing/opened-port.ts";
import type { Certificate, Conflict, Route } from "../model/routing/route.ts";
import type { ServiceReport } from "../model/status/report.ts";
import type { RevisionKey, RevisionSpec, RevisionStatus } from "../model/workload/revision.ts";

/** The running gateway, as the controller changes and reads it. A setter is called only with a new value. */
export interface Effects {
  /** Returns the objects whose route conflicts changed as a result. */
  setRoutes(source: ObjectKey, routes: Route[]): Iterable<ObjectKey>;
  setCertificates(source: ObjectKey, certificates: Certificate[]): void;
  setPorts(source: ObjectKey, ports: ListenerPort[]): void;
  /** A revision is set before any route names it, and removed only after the routes have stopped naming it. */
  setRevision(key: RevisionKey, spec: RevisionSpec | undefined): void;
  serviceChanged(key: ObjectKey, report: ServiceReport | undefined): void;
  revisionStatus(key: RevisionKey): RevisionStatus | undefined;
  conflicts(source: ObjectKey): Conflict[];
  servedCertificate: View["servedCertificate"];
  servedByPeers(source: ObjectKey, routes: readonly Route[]): boolean;
  portServers(): PortServers;
}
