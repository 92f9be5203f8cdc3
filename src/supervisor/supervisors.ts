import type { RevisionQueue } from "../activator/revision-queue.ts";
import type { PeersObserver } from "../model/peers.ts";
import type { RevisionKey, RevisionSpec } from "../model/revision.ts";
import type { SupervisorContext } from "./context.ts";
import { Supervisor } from "./supervisor.ts";

/** A supervisor for each revision that some plan names. */
export class Supervisors implements PeersObserver {
  readonly queues = new Map<RevisionKey, RevisionQueue>();
  readonly #all = new Map<RevisionKey, Supervisor>();
  readonly #context: SupervisorContext;

  constructor(context: SupervisorContext) {
    this.#context = context;
  }

  get(key: RevisionKey): Supervisor | undefined {
    return this.#all.get(key);
  }

  list(): Supervisor[] {
    return [...this.#all.values()];
  }

  set(key: RevisionKey, spec: RevisionSpec | undefined): void {
    const known = this.#all.get(key);
    if (known && spec?.uid === known.spec.uid) {
      known.update(spec);
      return;
    }
    if (known) {
      this.#all.delete(key);
      this.queues.delete(key);
      known.retire();
      this.#context.peers.publish(key, undefined, false);
    }
    if (spec) {
      const supervisor = new Supervisor(spec, this.#context);
      this.#all.set(key, supervisor);
      this.queues.set(key, supervisor.queue);
    }
    this.#context.statusChanged(key);
  }

  shared(key: RevisionKey): void {
    this.#all.get(key)?.changed();
  }

  roleChanged(): void {
    for (const supervisor of this.#all.values()) supervisor.reconsider();
  }

  stop(): void {
    for (const supervisor of this.#all.values()) supervisor.stop();
  }
}
