import type { Condition, Problem, Truth } from "../condition.ts";
import type { ObjectKey, ObjectRef } from "../object.ts";
import type { PeerCounters } from "../peers.ts";
import type { FileMistake, Notice } from "../platform.ts";
import type { FrontCounters } from "../routing/front.ts";
import type { ListenerPort } from "../routing/listener.ts";
import type { Entrance, Route, Unrouted } from "../routing/route.ts";
import type { PredictionReport } from "../workload/prediction.ts";
import type { Reservation } from "../workload/resize.ts";
import type { Protocol } from "../workload/revision.ts";
import type { SavingsReport, WorkloadFilter } from "../workload/savings.ts";
import type { WakeUp } from "../workload/wake-up.ts";
import type { Blame, FailureKind } from "./failure.ts";
import type { FailureCount, RevisionStats } from "./stats.ts";

export type ObjectName = { kind: string; namespace: string; name: string };

/** What the admin API shows. None of it may hold an environment value or a Secret. */
interface Summary extends ObjectName {
  ready: Truth;
  reason: string;
  message: string;
  conditions: Condition[];
}

export interface ServiceReport extends Summary {
  url: string;
  traffic: { revisionName: string; percent: number; tag?: string; url?: string; latestRevision?: boolean }[];
  latestCreatedRevisionName: string;
  latestReadyRevisionName: string;
}

export type InstanceState = "pending" | "probing" | "ready" | "draining" | "terminating";

export interface InstanceReport {
  name: string;
  /** `HOST:PORT`, or "" before the instance has an address. */
  address: string;
  state: InstanceState;
  protocol: Protocol | "tcp" | "unknown";
  /** Present if the port in `address` is reached over TLS. `h2c` then stands for HTTP/2. */
  tls?: boolean;
  restarts: number;
  inFlight: number;
}

/** How a route reaches one port over TLS. */
export interface TlsReport {
  /** The pod's port. For a backend that did not opt in, the name of the Service's port, which may be "". */
  port: number | string;
  /** The certificate must be for one of these. Absent if any certificate is accepted. */
  verifiedNames?: string[];
  serverName?: string;
  clientCertificate: boolean;
}

export interface FailureReport extends FailureCount {
  /** The `Rouse-Error` code that goes with the cause. */
  error: FailureKind;
  blame: Blame;
  message: string;
  advice: string;
  /** The failure last happened within `RECENT_FAILURE_MINUTES`. */
  recent: boolean;
}

export const RECENT_FAILURE_MINUTES = 5;

export interface StandbyReport {
  sinceMs: number;
  /** When the revision goes to zero if no request comes. Absent for `always`, and while a dependent keeps it. */
  untilMs?: number;
  /** What the instance reserves meanwhile. */
  reserved?: Reservation;
}

export interface RevisionReport extends Summary {
  state: "asleep" | "standby" | "waking" | "serving" | "failing";
  /** Present while the state is `standby`. */
  standby?: StandbyReport;
  /** How long its last instance stands by once it is idle. Absent while `rouse.dev/standby` is off. */
  standbyForMs?: number | "always";
  /** The entries of `rouse.dev/schedule`. */
  schedule?: string[];
  awakeUntilMs?: number;
  /** The revisions that `rouse.dev/depends-on` stands for. */
  dependencies?: ObjectName[];
  /** For a Knative Revision, the name of its Configuration, which is also that of its Service. */
  configuration?: string;
  /** Present while `rouse.dev/predict` applies. */
  prediction?: PredictionReport;
  /**
   * No route names the revision and a later one exists. Its state is then never `failing`, though it may not be Ready.
   */
  superseded: boolean;
  inFlight: number;
  queued: number;
  scale: { desired: number; ready: number; reason: string; panic: boolean };
  instances: InstanceReport[];
  /** Absent if no route reaches the revision over TLS. */
  tls?: TlsReport[];
  /**
   * One for each cause that this replica has seen, the latest first. Absent if there are none, and in the event stream.
   */
  failures?: FailureReport[];
}

export interface ScaleRecord {
  atMs: number;
  from: number;
  to: number;
  /** Why the scale changed, including the numbers that led to it. */
  reason: string;
}

/** The steps of one wake-up from zero. Those that have not happened are absent. */
export interface ColdStart {
  requestAtMs: number;
  scaleCallAtMs?: number;
  scheduledAtMs?: number;
  addressAtMs?: number;
  probePassedAtMs?: number;
  firstByteAtMs?: number;
}

export interface LoadSample {
  atMs: number;
  concurrency: number;
  requests: number;
  queued: number;
  ready: number;
  desired: number;
}

export type ScaleChange = Pick<LoadSample, "atMs" | "ready" | "desired">;

/** The recent past of a revision, oldest first and bounded. Samples come each second while it is awake. */
export interface RevisionHistory {
  decisions: ScaleRecord[];
  /** Unlike the rest, these are the same on every replica. */
  wakeUps: WakeUp[];
  coldStarts: ColdStart[];
  samples: LoadSample[];
  /** Each change in the number of ready or desired instances. Unlike samples, these are kept while it is idle too. */
  scaleChanges: ScaleChange[];
}

export interface ObjectProblem extends Problem {
  /** With an `error`, requests fail or something is not served. With a `warning`, something is not done as asked. */
  severity: "error" | "warning";
}

/** One listener of a Gateway or ListenerSet. */
export interface ListenerReport {
  name: string;
  protocol: string;
  port: number;
  hostname?: string;
  attachedRoutes: number;
  /** Why it does not serve, or not all that it was asked to. */
  problem?: Problem;
}

/** What the plan of one object has to say of it. */
export interface ObjectReport extends ObjectName {
  problems: ObjectProblem[];
  listeners: ListenerReport[];
}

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
