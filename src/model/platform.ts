import type { Problem } from "./condition.ts";
import type { ApiObject, Kind, ObjectRef } from "./object.ts";
import type { Instance } from "./workload/instance.ts";
import type { InstanceSize, Reservation } from "./workload/resize.ts";
import type { RevisionPort, WorkloadRef } from "./workload/revision.ts";

/** A patch that needs no Lease. It is always conditional, so a replica that is behind cannot undo a newer write. */
export interface Repair {
  op: "repair";
  ref: ObjectRef;
  resourceVersion: string;
  patch: object;
}

/** One change to an object. Patches are JSON merge patches; a `resourceVersion` makes a write conditional. */
export type Write =
  | { op: "create"; kind: Kind; object: ApiObject }
  | { op: "patch"; ref: ObjectRef; resourceVersion?: string; patch: object }
  | Repair
  /** Replaces the whole status. */
  | { op: "status"; ref: ObjectRef; resourceVersion?: string; status: object }
  | { op: "scale"; ref: ObjectRef; resourceVersion?: string; replicas: number }
  /** Also removes what the object owns. */
  | { op: "delete"; ref: ObjectRef; uid?: string };

/** A failed write. `stale` covers a conflict, creating an object that exists, and changing one that is gone. */
export class WriteError extends Error {
  constructor(
    readonly kind: "stale" | "refused" | "unavailable",
    message: string,
  ) {
    super(message);
  }
}

/** Something that a person should be able to find later: a Kubernetes Event, or a log line. */
export interface Notice extends Problem {
  about: ObjectRef;
  uid?: string;
  type: "Normal" | "Warning";
}

/** A mistake that keeps an edit of a manifest from being applied. */
export interface FileMistake {
  file: string;
  /** It begins with the place: `FILE:LINE:COLUMN`. */
  message: string;
}

export interface ObjectObserver {
  changed(kind: Kind, object: ApiObject): void;
  removed(ref: ObjectRef): void;
}

export interface WorkloadState {
  /** The number of instances that the platform has been asked for, by Rouse or anyone else. */
  replicas: number;
  /** The field manager that set `replicas` with the rest of the object, as a tool that deploys it does. */
  deployedBy?: string;
  /** Some replica of this installation set `replicas` last. */
  scaledByRouse?: boolean;
  instances: readonly Instance[];
  /** Old and new templates are both running, so shrinking now would remove the wrong instances. */
  rollingOut: boolean;
  /** In a rollout, only old instances are ready. One that is removed now may get a broken replacement. */
  onlyOldServe?: boolean;
  /** Why instances cannot be created at all: a quota, an admission policy. */
  blocked?: Problem;
  /** Set where instances share one machine and their starts slow each other: load starts only this many at first. */
  startsAtOnce?: number;
  /** What one instance of the present template reserves. */
  fullSize?: Reservation;
  /** The platform cannot be reached, so this may be out of date. It need not be set for a sleeper. */
  stale: boolean;
}

/** A revision's instances, and the means to change their number. */
export interface Workload {
  /** Absent while the workload's object does not exist. */
  state(): WorkloadState | undefined;
  /** The IDs of the `count` instances that lowering the scale would remove, following `preferred` where it can. */
  wouldRemove(count: number, preferred: readonly string[]): string[];
  /**
   * Sets the scale, so that the instances in `leaving` are those that go. On success, `state()` shows the new scale.
   *
   * Rejects with a `WriteError`, also if someone else has changed the scale since `state()`, or if the scale is lowered
   * while `state()` has missed a change of the instances. After `unavailable` the write may have happened anyway; after
   * any other kind it has not. `signal` cancels a write that has not been sent yet, which then rejects as `stale`.
   */
  scale(replicas: number, leaving: readonly string[], signal?: AbortSignal): Promise<void>;
  /**
   * Takes instances that a scale-down was meant to remove, and returns those that the platform is certainly not about to
   * delete. Returns none while the platform has yet to act on the present scale, and rejects if the platform cannot be
   * asked. Absent on a platform that removes instances at once.
   */
  keeps?(instanceIds: readonly string[]): Promise<string[]>;
  /**
   * Gives a running instance another size, and never restarts it. On success, `state()` shows it as `resized`, or for
   * `full` no longer does. Resolves with the reason if the size could not be changed as asked: the instance is then still
   * `resized`, so that it stands by at full size and is not asked about again. Any replica may ask for `full`, and only
   * the leader for `standby`. Rejects with a `WriteError` if it is worth another try. Absent if Rouse does not scale it.
   */
  resize?(instanceId: string, size: InstanceSize): Promise<Problem | undefined>;
  /** Stops following the workload. Its instances keep running, and get their full size back. */
  close(): void;
}

/** Holds the configuration and runs instances. Only the start-up code knows which platform is in use. */
export interface Platform {
  /** Resolves once every object that exists has been given to the observer, and workloads are known. */
  start(observer: ObjectObserver): Promise<void>;
  /** Rejects with a `WriteError`. The observer has seen the result by the time it resolves. */
  write(write: Write): Promise<void>;
  /** How many objects may have writes in flight, where that can be more than an API server should get. */
  readonly writesAtOnce?: number;
  /** Never fails and never blocks. */
  record(notice: Notice): void;
  /** One of `FOLLOWED_KINDS` reaches the observer only while one caller follows it. Call the result once to stop. */
  follow(ref: ObjectRef): () => void;
  /** `onChange` runs whenever `state()` may have changed, never from inside this call. */
  open(workload: WorkloadRef, ports: readonly RevisionPort[], onChange: () => void): Workload;
  /** Absent where the configuration is not in files. */
  fileMistakes?(): FileMistake[];
  stop(): Promise<void>;
}
