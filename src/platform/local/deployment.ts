import type { ApiObject } from "../../model/object.ts";
import type { PodTemplate } from "../../model/pod.ts";
import { LocalPod, type Machine } from "./pod.ts";

export type Deployment = ApiObject<{ replicas?: number; template: PodTemplate }>;

/** Keeps as many instances as one Deployment asks for. A Revision is immutable, so there is never a rollout. */
export class LocalDeployment {
  /** Oldest first, with those that are terminating. */
  readonly pods = new Set<LocalPod>();
  replicas = 0;

  readonly #machine: Machine;
  readonly #onChange: () => void;
  readonly #stopping = new Set<Promise<void>>();

  constructor(machine: Machine, onChange: () => void) {
    this.#machine = machine;
    this.#onChange = onChange;
  }

  update({ metadata, spec }: Deployment): void {
    if (!spec) return;
    this.replicas = spec.replicas ?? 1;
    const surplus = this.#live().length - this.replicas;
    this.remove(this.choose(Math.max(0, surplus), []));
    const prefix = metadata.name.replace(/-deployment$/, "");
    for (let missing = -surplus; missing > 0; missing--) {
      this.pods.add(new LocalPod(metadata.namespace ?? "", prefix, spec.template, this.#machine, this.#onChange));
    }
    this.#onChange();
  }

  /** The instances to remove: the preferred ones, then the newest. */
  choose(count: number, preferred: readonly string[]): string[] {
    const live = new Set(this.#live().map(({ id }) => id));
    return [...new Set([...preferred.filter((id) => live.has(id)), ...[...live].reverse()])].slice(0, count);
  }

  remove(ids: readonly string[]): void {
    for (const pod of this.#live().filter(({ id }) => ids.includes(id))) {
      const stopped = pod.stop().then(() => {
        this.pods.delete(pod);
        this.#stopping.delete(stopped);
        this.#onChange();
      });
      this.#stopping.add(stopped);
    }
  }

  /** Resolves when its last process is gone. */
  async stop(): Promise<void> {
    this.remove(this.#live().map(({ id }) => id));
    await Promise.all(this.#stopping);
  }

  #live(): LocalPod[] {
    return [...this.pods].filter(({ terminating }) => !terminating);
  }
}
