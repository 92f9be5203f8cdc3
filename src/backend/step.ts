// The two values that a step passes between a backend and whatever decides for it. A plan can only be made from an
// observation, and only a plan can be applied, so the types fix the order of a step.

import type { Load } from "../activator/load-meter.ts";
import type { Problem } from "../model/condition.ts";
import type { RevisionShare } from "../model/peers.ts";
import type { Workload, WorkloadState } from "../model/platform.ts";
import type { Crash, Instance } from "../model/workload/instance.ts";
import type { Forecast } from "../model/workload/prediction.ts";
import type { RevisionSpec } from "../model/workload/revision.ts";
import type { Waker } from "../model/workload/wake-up.ts";
import type { StepClock } from "./step-clock.ts";

/** After this many failed starts in a row, requests are refused instead of held. */
export const FAILED_STARTS_TO_REFUSE = 2;

/** What a backend sees at the start of a step. */
export interface Observation {
  time: StepClock;
  spec: RevisionSpec;
  workload: Workload;
  /** Absent while the workload's object does not exist. */
  state: WorkloadState | undefined;
  /** By ID. Terminating instances are included. */
  instances: ReadonlyMap<string, InstanceView>;
  summary: InstanceSummary;
  load: LoadReading;
  /** The latest from the gateway's other replicas. */
  shares: readonly RevisionShare[];
  /** Present if the revision has `predict`. */
  forecast?: Forecast;
  /** The revision's start waits for a dependency. No instance takes requests, and `summary` counts none as ready. */
  awaitsDependencies?: boolean;
  /**
   * A dependent that is awake. `waiting` is true if a request waits for that dependent on this replica, and `standby` if
   * an instance on standby is enough for it.
   */
  neededBy?: { name: string; waiting: boolean; standby: boolean };
}

export interface InstanceView {
  readonly instance: Instance;
  readonly ready: boolean;
  /** This replica has found the instance ready at some time. */
  readonly wasReady: boolean;
  /** Its platform did not call the instance ready when this replica first saw it. */
  readonly seenStarting: boolean;
  /** Requests that this replica has on the instance. */
  readonly inFlight: number;
  /** Requests that all replicas have on the instance. */
  readonly load: number;
}

/** What is true of a revision's instances now, and what has happened to them since the last step. */
export interface InstanceSummary {
  /** The scale that the platform has been told. */
  replicas: number;
  /** Includes instances that are only too busy to answer their probe. */
  ready: number;
  /** Ready instances that have stayed so for `min-ready`. */
  stable: number;
  crashes: Crash[];
  /** New crashes, and new failures to start at all. `failedStart` is false for an instance that had been stable. */
  faults: { problem: Problem; failedStart: boolean }[];
  /** An instance has stopped passing its probes, and no crash explains it. */
  lost?: Problem;
  /** What the instances that are not ready are waiting for. */
  waitingFor?: Problem;
  /** The gateway lacks the descriptors or ports to probe an instance, so nobody knows how that instance is doing. */
  unprobed?: boolean;
  /** Instances that exited while their dependencies were starting, and have had to wait for a restart since. */
  backingOff: number;
  /** The progress deadline counts from here at the earliest. Infinity while a dependency is starting. */
  deadlineFromMs?: number;
  /** A dependency has failed, and has yet to recover. */
  dependencyFailing?: boolean;
  /** The ports whose number or address is invalid in every instance, so that waiting for them is pointless. */
  invalidPorts: string[];
}

/** A revision's load, summed over all replicas unless a field says otherwise. */
export interface LoadReading {
  /** The load of the second that has just ended. Present in one step a second, while the load is sampled. */
  sample: Load | undefined;
  /** Requests are waiting, so `active` and `rate` should stand in for the second that has not ended. */
  early: boolean;
  /** Requests waiting or running now. */
  active: number;
  /** Requests in the latest second. */
  rate: number;
  queued: number;
  /** The same as `active` and `queued`, on this replica alone. */
  activeHere: number;
  queuedHere: number;
  /** The open no-wake requests on this replica, which are no load. */
  noWakeHere: number;
  /** When a request was last open: Infinity while one is, and -Infinity before the first. */
  activeUntilMs: number;
  /** When another replica last had a request. */
  peerActiveAtMs: number;
}

/** How a backend is to serve until the next step. */
export interface BackendPlan {
  /** The instances that get no new requests, each with the token that names its drain. */
  drains: ReadonlyMap<string, string>;
  /** An instance is on standby or about to be. No-wake requests find the revision asleep, and any other ends that. */
  standby?: boolean;
  /** False once the revision is idle, so that a sleeper runs no timer. */
  sampling: boolean;
  /** The revision has failed and not recovered. */
  failed: boolean;
  /** Requests that find no instance are refused instead of held. */
  refusing: boolean;
  /** The `TrafficObserver` wants to hear of responses. */
  watchResponses: boolean;
  /** What to tell the other replicas besides the load. */
  share: Pick<RevisionShare, "scale" | "outcomes" | "leaving">;
}

/** What a backend tells and asks a scale loop between steps. Requests make these calls, so they must be cheap. */
export interface TrafficObserver {
  /** The revision is new or has just failed, so its ready instances go on being probed. */
  readonly unproven: boolean;
  /** A request has to wait, or is the first in a while. `unserved` is the request, if no instance serves. */
  requestArrived(unserved: Waker | undefined): void;
  /** A request is about to be sent to an instance on standby. */
  leavesStandby(): void;
  responded(status: number): void;
  /** A request was refused because the revision is failing. */
  refused(): void;
}
