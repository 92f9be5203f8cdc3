import type { ServedCertificate } from "../model/certificate.ts";
import type { ObjectKey } from "../model/object.ts";
import type { ServiceReport } from "../model/report.ts";
import type { RevisionKey, RevisionSpec, RevisionStatus } from "../model/revision.ts";
import type { Certificate, Conflict, Route } from "../model/route.ts";

/** The running gateway, as the controller changes and reads it. A setter is called only with a new value. */
export interface Effects {
  /** Returns the sources whose conflicts changed. */
  setRoutes(source: ObjectKey, routes: Route[]): Iterable<ObjectKey>;
  setCertificates(source: ObjectKey, certificates: Certificate[]): void;
  /** A plan's revisions are set before its routes name them, and removed after they have stopped. */
  setRevision(key: RevisionKey, spec: RevisionSpec | undefined): void;
  serviceChanged(key: ObjectKey, report: ServiceReport | undefined): void;
  revisionStatus(key: RevisionKey): RevisionStatus | undefined;
  conflicts(source: ObjectKey): Conflict[];
  servedCertificate(host: string): ServedCertificate | undefined;
  servedByPeers(source: ObjectKey, routes: readonly Route[]): boolean;
}
