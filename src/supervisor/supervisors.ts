import type { RevisionQueue } from "../activator/revision-queue.ts";
import type { PeersObserver } from "../model/peers.ts";
import type { RevisionKey, RevisionSpec } from "../model/revision.ts";
import type { SupervisorContext } from "./context.ts";
import { Supervisor } from "./supervisor.ts";

/** A supervisor for each revision that some plan names. */
export class Supervisors implements PeersObserver {
  readonly queues = new Map<RevisionKey, RevisionQueue>();
  readonly #all = new Map<RevisionKey, Supervisor>();
  /** No plan names them any more, but they had requests open. */
  readonly #retiring = new Set<Supervisor>();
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
      this.#retire(known);
      this.#context.peers.publish(key, undefined, false);
    }
    if (spec) {
      const supervisor = new Supervisor(spec, this.#context, (instanceId) => this.#leftOpen(instanceId));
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
    for (const supervisor of [...this.#all.values(), ...this.#retiring]) supervisor.stop();
  }

  #retire(supervisor: Supervisor): void {
    supervisor.retire();
    for (const earlier of this.#retiring) if (earlier.stopped) this.#retiring.delete(earlier);
    if (supervisor.stopped) return;
    this.#retiring.add(supervisor);
    // Any of these may have the same instances.
    for (const other of this.#all.values()) if (other.ref.namespace === supervisor.ref.namespace) other.changed();
  }

  #leftOpen(instanceId: string): number {
    let open = 0;
    for (const supervisor of this.#retiring) open += supervisor.openOn(instanceId);
    return open;
  }
}
