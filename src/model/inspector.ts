// How the admin API and metrics read a running gateway. The reports that they get are in `status/report.ts`.
import type { ObjectKey, ObjectRef } from "./object.ts";
import type { PeerCounters } from "./peers.ts";
import type { FileMistake, Notice } from "./platform.ts";
import type { FrontCounters } from "./routing/front.ts";
import type { ListenerPort } from "./routing/listener.ts";
import type { Entrance, Route, Unrouted } from "./routing/route.ts";
import type { ObjectReport, RevisionHistory, RevisionReport, ServiceReport } from "./status/report.ts";
import type { RevisionStats } from "./status/stats.ts";
import type { SavingsReport, WorkloadFilter } from "./workload/savings.ts";

export interface RevisionInspector {
  readonly ref: ObjectRef;
  report(): RevisionReport;
  history(): RevisionHistory;
  readonly stats: RevisionStats;
}

export type GatewayEvent = { atMs: number } & (
  | { type: "service"; service: ServiceReport }
  | { type: "revision"; revision: RevisionReport }
  | { type: "removed"; kind: string; namespace: string; name: string }
  | { type: "notice"; notice: Notice }
);

/** A request as the router sees it, for asking where it would go. */
export interface RouteQuestion {
  entrance: Entrance;
  host: string;
  /** The SNI of its connection. */
  serverName?: string;
  /** Path and query. */
  target: string;
  method: string;
  headers: Record<string, string>;
}

/** The running gateway, as the admin API and metrics read it. */
export interface Inspector {
  /** The first configuration is loaded and the gateway is not shutting down. */
  ready(): boolean;
  /** It is shutting down, but still accepts connections because of `--shutdown-delay`. */
  inShutdownDelay(): boolean;
  leader(): boolean;
  /** The routing table, with a list for each object that has routes. */
  routesByObject(): (readonly Route[])[];
  /** The ports that Gateways' listeners name. */
  ports(): ListenerPort[];
  explain(question: RouteQuestion): Route | Unrouted;
  services(): ServiceReport[];
  service(key: ObjectKey): ServiceReport | undefined;
  revisions(): RevisionInspector[];
  revision(key: ObjectKey): RevisionInspector | undefined;
  /** Only the objects that have problems or listeners. */
  objects(): ObjectReport[];
  object(key: ObjectKey): ObjectReport | undefined;
  fileMistakes(): FileMistake[];
  savings(wanted?: WorkloadFilter): Promise<SavingsReport[]>;
  counters(): GatewayCounters;
  /** Returns a function that unsubscribes. */
  subscribe(listener: (event: GatewayEvent) => void): () => void;
}

/** What the proxy counts, and the gateway reports unchanged. */
export interface TrafficCounters {
  acceptedConnections: number;
  refusedConnections: number;
  fronts: FrontCounters[];
  openRequests: number;
  bufferedBytes: number;
  retries: number;
}

export interface GatewayCounters extends TrafficCounters, PeerCounters {
  openConnections: number;
  /** By `Cause`. */
  failures: Record<string, number>;
  /** Answers that the gateway gave itself, by `Rouse-Error` code. */
  errors: Record<string, number>;
  /** Unexpected errors that were caught, by `FaultArea`. */
  faults: Record<string, number>;
  /** Failed calls to the platform's API. */
  apiErrors: number;
}
