import type { Problem } from "../model/condition.ts";
import type { WorkloadState } from "../model/platform.ts";
import type { Forecast } from "../model/workload/prediction.ts";
import type { RevisionSpec } from "../model/workload/revision.ts";
import type { LoadAverages } from "./load-windows.ts";
import type { Phase, ScaleChange } from "./phase.ts";

/** Everything that the scale decision may know of a revision, at one moment and in plain values. */
export interface Snapshot {
  nowMs: number;
  /** The same moment by the wall clock, which schedules follow. */
  wallMs: number;
  spec: RevisionSpec;
  phase: Phase;
  /** The leader makes any write, and a follower only wakes. Nobody writes for a revision or workload that is gone. */
  role: "leader" | "follower" | "observer";
  /** False while another replica of the gateway is silent, so that its load is unknown. */
  allHeard: boolean;
  /**
   * Present while the revision is asleep, if `wake` was called on this replica, or a request waits on this follower for
   * the revision or for one of its dependents.
   */
  wakeReason?: string;
  /** A workload that depends on this one is awake. */
  neededBy?: string;
  /** An instance on standby is enough for every dependent. */
  neededOnStandby?: boolean;
  /** Present if the revision has `predict`. */
  forecast?: Forecast;
  /** Since when an instance has been on standby, by its own record. */
  standbySinceMs?: number;
  workload: Pick<WorkloadState, "replicas" | "rollingOut" | "onlyOldServe" | "startsAtOnce" | "stale">;
  /** How many instances are ready, counting those that are only too busy to answer their probe. */
  ready: number;
  /** The instances that are not terminating, in the order in which a lower scale would remove them. For the leader only. */
  instances: readonly InstanceSnapshot[];
  health: HealthSnapshot;
  load: LoadSnapshot;
  writes: WritesSnapshot;
}

export interface InstanceSnapshot {
  id: string;
  ready: boolean;
  /** No replica of the gateway has a request on the instance, and none would send it one once it is named a drain. */
  drained: boolean;
  /** Its node has no room to give it its full size back. */
  cannotGrow?: boolean;
}

export interface HealthSnapshot {
  wasReady: boolean;
  /** A start is under way, and has neither succeeded nor been given up. */
  starting: boolean;
  failure?: Problem;
  /** Instances that exited while their dependencies were starting, and have had to wait for a restart since. */
  backingOff: number;
}

/** Summed over all replicas of the gateway. */
export interface LoadSnapshot extends LoadAverages {
  /** Requests waiting or running now. */
  active: number;
  /** Requests in the latest second. */
  rate: number;
  /** When the revision has had no request for long enough to sleep: Infinity while one is open, -Infinity before any. */
  idleAtMs: number;
  /** Requests are waiting or the settings have changed, so the load is judged now and not at the next interval. */
  decideNow: boolean;
}

export interface WritesSnapshot {
  /** A write of the scale is unanswered. */
  busy: boolean;
  /** The instances that the unanswered write gives up. */
  leaving: readonly string[];
  /** An instance that an earlier write gave up has yet to start terminating. */
  deletionsPending: boolean;
  /** The earliest time for each kind of write, after a failed write or a conflict with another tool. */
  notBeforeMs: Record<ScaleChange, number>;
}
