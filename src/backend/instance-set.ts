import type { Slot } from "../activator/slot.ts";
import type { Instance } from "../model/workload/instance.ts";
import type { RevisionPort } from "../model/workload/revision.ts";
import type { InstanceContext, ReadinessContext } from "../probe/readiness/context.ts";
import { TrackedInstance } from "./tracked-instance.ts";

export interface InstanceSetOwner {
  makeReadinessContext(): ReadinessContext;
  instanceRemoved(slot: Slot): void;
}

/** The instances that the platform lists for one revision, each with its probes. */
export class InstanceSet {
  readonly #byId = new Map<string, TrackedInstance>();
  readonly #owner: InstanceSetOwner;
  /** Made for the first instance, since a sleeper may never have one. */
  #context: InstanceContext | undefined;

  constructor(owner: InstanceSetOwner) {
    this.#owner = owner;
  }

  get byId(): ReadonlyMap<string, TrackedInstance> {
    return this.#byId;
  }

  /** The instances that are not terminating. */
  live(): TrackedInstance[] {
    return [...this.#byId.values()].filter(({ instance }) => !instance.terminating);
  }

  /** `crashed` is asked once about each instance, and says whether it has crashed since the last call. */
  sync(
    instances: readonly Instance[],
    ports: readonly RevisionPort[],
    crashed: (tracked: TrackedInstance, latest: Instance) => boolean,
  ): void {
    if (!this.#context && instances.length === 0) return;
    this.#context ??= {
      ...this.#owner.makeReadinessContext(),
      anotherAnswers: (portName) => this.live().some((tracked) => tracked.readinessOf(portName)?.answers),
    };
    const { checks } = this.#context;
    checks.keepOnly(ports);
    for (const instance of instances) {
      const tracked = this.#byId.get(instance.id) ?? new TrackedInstance(instance, this.#context);
      this.#byId.set(instance.id, tracked);
      if (crashed(tracked, instance)) {
        checks.forgetSlowAnswers();
        // News of a crash can come after the next run has answered, which must then prove itself like any other.
        tracked.forget();
      }
      tracked.update(instance, ports);
    }
    const present = new Set(instances.map(({ id }) => id));
    for (const [id, tracked] of this.#byId) {
      if (present.has(id)) continue;
      // A pod also leaves the list when its labels or its owner change, and then it goes on serving its connections.
      tracked.slot.gone = tracked.instance.terminating;
      this.#remove(tracked);
    }
  }

  /** Makes the probes follow a change in the revision's health. */
  refreshProbes(ports: readonly RevisionPort[]): void {
    for (const tracked of this.#byId.values()) tracked.update(tracked.instance, ports);
  }

  stop(): void {
    for (const tracked of this.#byId.values()) this.#remove(tracked);
  }

  #remove(tracked: TrackedInstance): void {
    this.#byId.delete(tracked.instance.id);
    tracked.forget();
    this.#owner.instanceRemoved(tracked.slot);
  }
}
