import type { Problem, Verdict } from "../condition.ts";
import type { OtherUse } from "../installations.ts";
import { keyOf, type ObjectKey, type ObjectRef } from "../object.ts";
import type { BackendTls } from "./backend-tls.ts";
import type { DependencyLinks, DependencyName } from "./dependency.ts";
import type { StandbySettings } from "./resize.ts";
import type { AwakeTimes } from "./schedule.ts";

/** `h2c` stands for HTTP/2 on a port with TLS too. */
export type Protocol = "http1" | "h2c";

/** What runs a revision's instances. A `Service` is followed through its EndpointSlices and never scaled. */
export type WorkloadRef = ObjectRef<"Deployment" | "StatefulSet" | "Service">;

/** The resolved `autoscaling.knative.dev/*` annotations. */
export interface ScalePolicy {
  metric: "concurrency" | "rps";
  /** The load that one instance should carry, utilisation already applied. */
  target: number;
  minScale: number;
  /** 0 means no limit. */
  maxScale: number;
  initialScale: number;
  /** 1 when unset. */
  activationScale: number;
  windowMs: number;
  panicWindowMs: number;
  /** As a ratio: 2 for 200%. */
  panicThreshold: number;
  scaleDownDelayMs: number;
  retentionMs: number;
  aggregation: "linear" | "weighted-exponential";
  maxScaleUpRate: number;
  maxScaleDownRate: number;
}

/** A limit of 0 is off. */
export interface Timeouts {
  /**
   * From arrival until the response starts, queueing included. Unlike the other two, this limit cannot be turned off.
   */
  requestMs: number;
  /** From being sent to an instance until the response starts. */
  responseStartMs: number;
  /** The longest time with no byte in either direction. */
  idleMs: number;
}

/** Everything that annotations and the Knative spec fields configure, with defaults filled in. */
export interface RevisionSettings extends AwakeTimes {
  /** The hard limit of requests on one instance; 0 means none. */
  containerConcurrency: number;
  queueLimit: number;
  timeouts: Timeouts;
  scaling: ScalePolicy;
  /** The name of a probe strategy. */
  probe: string;
  minReadyMs: number;
  progressDeadlineMs: number;
  /** An entry that ends in `/*` covers what is below it. */
  noWakePaths: string[];
  // The settings below are absent while they are off.
  /** Parts of a `User-Agent`, in lower case. */
  noWakeAgents?: string[];
  /** A browser that has waited this long for a start gets the waiting page. */
  waitingPageMs?: number;
  dependsOn?: DependencyName[];
  standby?: StandbySettings;
  /** The CPU that a new instance may use until it is ready. */
  startupCpuCores?: number;
  predict?: true;
}

/** A port that routes send to. */
export interface RevisionPort {
  /** Unique in the revision: targets and instances refer to the port by it. */
  name: string;
  /** A container port's number or name; for a `Service` workload, the name of the Service's port. */
  target: number | string;
  /** `tcp` is for a port whose bytes are relayed unread. */
  protocol: Protocol | "detect" | "tcp";
  /** Absent for a plain port. Its certificates may be replaced while the port keeps its name. */
  tls?: BackendTls;
}

/** How a new revision is doing under its first real requests, when rollback is on. */
export type Probation = { kind: "off" } | { kind: "open" } | { kind: "passed" } | { kind: "failed"; problem: Problem };

/** What must outlive the gateway's process. The controller keeps it in the Revision's status. */
export interface RevisionMemory {
  /** At some time, the revision reached its initial scale and stayed up for `minReadyMs`. */
  wasReady: boolean;
  /** The failure that the revision has not yet recovered from. */
  failure?: Problem;
  probation: Probation;
}

/** What the controller knows about the Deployment that it makes for a Knative Revision. */
export interface DeploymentState {
  exists: boolean;
  /** Why the Deployment cannot be made or kept up to date, such as an invalid spec or a refused write. */
  problem?: Verdict;
}

/** The thing that scales: a Knative Revision, an opted-in Deployment or StatefulSet, or a plain backend. */
export interface RevisionSpec extends RevisionSettings, DependencyLinks {
  /** The object that users know it by, and that gets its Events. */
  ref: ObjectRef;
  /** A new UID under the same name is a new revision. */
  uid: string;
  workload: WorkloadRef;
  /** Empty for a workload that no route leads to, such as a database. It is then ready when its platform says so. */
  ports: RevisionPort[];
  /** False once no route names the revision. Its minimum scale, delay and retention then end, and its streams drain. */
  routed: boolean;
  /** A front Service that also has endpoints from elsewhere, so that some of its load cannot be seen. */
  bypassedBy?: string;
  /** Present while another installation uses the workload too. No plan sets it. */
  otherUse?: OtherUse;
  /** No route names the revision and a later one exists, so a failure of this one no longer needs attention. */
  superseded?: boolean;
  /** What the controller last stored. An existing workload counts as having been Ready. */
  memory: RevisionMemory;
  /** Present only for a Knative Revision. It affects nothing but the revision's conditions. */
  deployment?: DeploymentState;
}

/** `keyOf(spec.ref)`. */
export type RevisionKey = ObjectKey;

/** What the gateway has observed of a revision, for the controller to publish. */
export interface RevisionStatus extends RevisionMemory {
  /** What keeps an instance from being ready, whether in a first start or in a wake-up. */
  waitingFor?: Problem;
  /** A dependency has failed, or `depends-on` names something that Rouse cannot wake. */
  dependencyProblem?: Problem;
  activity: "active" | "activating" | "inactive";
  /** The last instance is on standby. It is ready, so to Knative the revision is active. */
  standby?: true;
  desired: number;
  ready: number;
  /** Image digests by container name, as the runtime reported them for the first instance. */
  imageDigests: Record<string, string>;
}

/** False for a backend that Rouse only routes to. */
export function isScaled({ workload, otherUse }: Pick<RevisionSpec, "workload" | "otherUse">): boolean {
  return workload.kind !== "Service" && !otherUse?.scales;
}

/** What users call the workload. A Knative Service's revisions come and go, and share its key. */
export function workloadKeyOf({ ref, configuration }: Pick<RevisionSpec, "ref" | "configuration">): ObjectKey {
  return keyOf(configuration === undefined ? ref : { ...ref, kind: "Configuration", name: configuration });
}

/** How many instances a revision should have. */
export interface ScaleDecision {
  desired: number;
  /** For a person, with the arithmetic. */
  reason: string;
  /** The load has jumped, so the short panic window sets the scale and nothing is removed. */
  panic: boolean;
}

/** How long after its last request a revision goes to zero. */
export function idleLimitMs({ scaling, routed }: Pick<RevisionSpec, "scaling" | "routed">): number {
  return scaling.windowMs + (routed ? scaling.scaleDownDelayMs + scaling.retentionMs : 0);
}

/** How many instances must be ready together before a new revision is Ready. */
export function initialTarget({ initialScale, minScale, maxScale }: ScalePolicy): number {
  return Math.min(Math.max(initialScale, minScale), maxScale || Number.POSITIVE_INFINITY);
}
