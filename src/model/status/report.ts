import type { Condition, Problem, Truth } from "../condition.ts";
import type { PredictionReport } from "../workload/prediction.ts";
import type { Reservation } from "../workload/resize.ts";
import type { Protocol } from "../workload/revision.ts";
import type { WakeUp } from "../workload/wake-up.ts";
import type { Blame, FailureKind } from "./failure.ts";
import type { FailureCount } from "./stats.ts";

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
