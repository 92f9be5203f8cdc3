import type { WorkloadState } from "../../../model/platform.ts";
import type { WorkloadRef } from "../../../model/workload/revision.ts";
import type { ClusterState } from "../state/cluster-state.ts";

/** What a workload's objects say, whether or not they are up to date. */
export type SeenState = Omit<WorkloadState, "stale">;

/**
 * A workload's state, computed on demand and kept until something changes. A burst of changes calls `onChange` once.
 */
export class CachedState {
  readonly #cluster: ClusterState;
  readonly #ref: WorkloadRef;
  readonly #compute: () => SeenState | undefined;
  readonly #onChange: () => void;
  readonly #unsubscribe: () => void;
  #known: { state: WorkloadState | undefined } | undefined;
  #notifying = false;
  #closed = false;

  constructor(cluster: ClusterState, ref: WorkloadRef, compute: () => SeenState | undefined, onChange: () => void) {
    this.#cluster = cluster;
    this.#ref = ref;
    this.#compute = compute;
    this.#onChange = onChange;
    this.#unsubscribe = cluster.subscribe(ref, () => this.changed());
  }

  get(): WorkloadState | undefined {
    this.#known ??= { state: this.#withStale(this.#compute()) };
    return this.#known.state;
  }

  changed(): void {
    this.#known = undefined;
    if (this.#notifying) return;
    this.#notifying = true;
    queueMicrotask(() => {
      this.#notifying = false;
      if (!this.#closed) this.#onChange();
    });
  }

  close(): void {
    this.#closed = true;
    this.#unsubscribe();
    this.#cluster.liveListeners.delete(this);
  }

  /** A sleeper has nothing to scale down or to distrust. It is never stale, so a watch that drops costs it no step. */
  #withStale(seen: SeenState | undefined): WorkloadState | undefined {
    const awake = seen !== undefined && (seen.replicas > 0 || seen.instances.length > 0);
    if (awake && !this.#closed) this.#cluster.liveListeners.add(this);
    else this.#cluster.liveListeners.delete(this);
    return seen && { ...seen, stale: awake && !this.#cluster.live(this.#ref) };
  }
}
