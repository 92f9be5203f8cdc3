import type { RevisionQueue } from "../activator/revision-queue.ts";
import { Slot } from "../activator/slot.ts";
import type { Admission } from "../model/peers.ts";
import type { RevisionKey, RevisionPort } from "../model/workload/revision.ts";
import type { BackendPlan, Observation } from "./step.ts";
import type { TrackedInstance } from "./tracked-instance.ts";

/** How long requests wait before an unreachable leader is tried again. */
const LEADER_RETRY_MS = 250;

/** Opens and closes the slots of a queue: those of the ready instances, or one that stands for the leader. */
export class Admitter {
  readonly #key: RevisionKey;
  readonly #queue: RevisionQueue;
  #leader: { admission: Admission; ports: readonly RevisionPort[]; slot: Slot } | undefined;
  #leaderRetryAtMs = Number.NEGATIVE_INFINITY;

  constructor(key: RevisionKey, queue: RevisionQueue) {
    this.#key = key;
    this.#queue = queue;
  }

  /** Whether requests are handed to the leader. */
  get forwarding(): boolean {
    return this.#leader !== undefined;
  }

  leaderUnreachable(nowMs: number): void {
    this.#leaderRetryAtMs = nowMs + LEADER_RETRY_MS;
  }

  /** Stops admitting at once, ahead of the next `arrange`. */
  closeAll(instances: Iterable<TrackedInstance>): void {
    for (const { slot } of instances) this.#queue.close(slot);
    if (this.#leader) this.#queue.close(this.#leader.slot);
  }

  /** Admits no request itself, so that all slots that open together share the queue at the next `dispatch`. */
  arrange(
    admission: Admission,
    instances: Iterable<TrackedInstance>,
    seen: Observation,
    { drains, standby = false }: BackendPlan,
  ): void {
    let anyReady = false;
    for (const tracked of instances) {
      const { slot } = tracked;
      const ready = tracked.ready && !seen.awaitsDependencies;
      tracked.prepareSlot();
      anyReady ||= ready;
      slot.draining = standby || drains.has(slot.id);
      if (ready && !drains.has(slot.id) && admission.kind === "here") this.#queue.open(slot);
      else this.#queue.close(slot);
    }
    this.#arrangeLeader(admission, anyReady, seen);
  }

  #arrangeLeader(admission: Admission, anyReady: boolean, { spec: { ports }, time }: Observation): void {
    if (this.#leader && (this.#leader.admission !== admission || this.#leader.ports !== ports)) {
      this.#queue.close(this.#leader.slot);
      this.#leader = undefined;
    }
    if (admission.kind !== "forward") return;
    if (!this.#leader) {
      const slot = new Slot("leader", "leader", false);
      slot.endpoints = Object.fromEntries(ports.map(({ name }) => [name, admission.endpoint(this.#key, name)]));
      this.#leader = { admission, ports, slot };
    }
    // Through a cold start requests wait on this replica, where losing the leader costs them nothing.
    if (anyReady && time.reached(this.#leaderRetryAtMs)) this.#queue.open(this.#leader.slot);
    else this.#queue.close(this.#leader.slot);
  }
}
