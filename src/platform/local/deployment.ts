import type { Cancel } from "../../model/clock.ts";
import type { Problem } from "../../model/condition.ts";
import { guard } from "../../model/faults.ts";
import type { ApiObject } from "../../model/object.ts";
import type { PodTemplate } from "../../model/workload/pod.ts";
import type { Reservation } from "../../model/workload/resize.ts";
import { reservationOf } from "../../model/workload/resources.ts";
import { LocalPod, type Machine } from "./pod.ts";

export type Deployment = ApiObject<{ replicas?: number; template: PodTemplate }>;

/** A scale may be any number, but each instance takes a process, a port and some of the gateway's descriptors. */
const MAX_INSTANCES = 1_000;
/** Starting a process holds the event loop for a moment, so a large scale is reached in batches. */
const BATCH_SIZE = 10;
const BATCH_PAUSE_MS = 100;

/** Keeps as many instances as one Deployment asks for. A Revision is immutable, so there is never a rollout. */
export class LocalDeployment {
  /** The oldest comes first. Terminating pods are included. */
  readonly pods = new Set<LocalPod>();
  replicas = 0;
  fullSize: Reservation | undefined;

  readonly #machine: Machine;
  readonly #onChange: () => void;
  #stopping: Set<Promise<void>> | undefined;
  #cancelBatch: Cancel | undefined;

  constructor(machine: Machine, onChange: () => void) {
    this.#machine = machine;
    this.#onChange = onChange;
  }

  get blocked(): Problem | undefined {
    if (this.replicas <= MAX_INSTANCES) return undefined;
    return { reason: "FailedCreate", message: `Standalone, a revision has at most ${MAX_INSTANCES} instances` };
  }

  update(deployment: Deployment): void {
    const { metadata, spec } = deployment;
    if (!spec) return;
    this.replicas = spec.replicas ?? 1;
    this.fullSize = reservationOf(spec.template.spec);
    this.shrinkTo(this.replicas, []);
    const missing = Math.min(this.replicas, MAX_INSTANCES) - this.#live().length;
    this.#cancelBatch?.();
    if (missing > BATCH_SIZE) {
      const { clock, fault } = this.#machine;
      this.#cancelBatch = clock.after(BATCH_PAUSE_MS, () => guard(() => this.update(deployment), fault));
    }
    const prefix = metadata.name.replace(/-deployment$/, "");
    for (let added = 0; added < Math.min(missing, BATCH_SIZE); added++) {
      this.pods.add(new LocalPod(metadata.namespace ?? "", prefix, spec.template, this.#machine, this.#onChange));
    }
    this.#onChange();
  }

  /** The instances to remove: the preferred ones, then the newest. */
  choose(count: number, preferred: readonly string[]): string[] {
    const live = new Set(this.#live().map(({ id }) => id));
    return [...new Set([...preferred.filter((id) => live.has(id)), ...[...live].reverse()])].slice(0, count);
  }

  shrinkTo(replicas: number, preferred: readonly string[]): void {
    if (this.pods.size <= replicas) return;
    const ids = this.choose(Math.max(0, this.#live().length - replicas), preferred);
    for (const pod of this.#live().filter(({ id }) => ids.includes(id))) {
      const stopped = pod
        .stop()
        .catch(this.#machine.fault)
        .then(() => {
          this.pods.delete(pod);
          this.#stopping?.delete(stopped);
          this.#onChange();
        });
      this.#stopping = (this.#stopping ?? new Set()).add(stopped);
    }
  }

  /** Resolves when the Deployment's last process is gone. */
  async stop(): Promise<void> {
    this.#cancelBatch?.();
    this.shrinkTo(0, []);
    await Promise.all(this.#stopping ?? []);
  }

  #live(): LocalPod[] {
    return [...this.pods].filter(({ terminating }) => !terminating);
  }
}
