import type { RevisionQueue } from "../activator/revision-queue.ts";
import { Slot } from "../activator/slot.ts";
import type { Admission, RevisionShare } from "../model/peers.ts";
import type { RevisionKey, RevisionPort } from "../model/revision.ts";
import type { Member } from "./member.ts";

/** How long requests wait before the leader is tried again. */
const LEADER_RETRY_MS = 250;

/** Decides which slots of a queue are open: the ready instances, or one that stands for the leader. */
export class Admitter {
  /** When the leader may be tried again. */
  nextCheckAtMs = Number.POSITIVE_INFINITY;

  readonly #key: RevisionKey;
  readonly #queue: RevisionQueue;
  #leader: { admission: Admission; ports: readonly RevisionPort[]; slot: Slot } | undefined;

  constructor(key: RevisionKey, queue: RevisionQueue) {
    this.#key = key;
    this.#queue = queue;
  }

  get forwarding(): boolean {
    return this.#leader !== undefined;
  }

  leaderUnreachable(nowMs: number): void {
    this.nextCheckAtMs = nowMs + LEADER_RETRY_MS;
  }

  /** Stops admitting at once, ahead of the next `arrange`. */
  closeAll(members: Iterable<Member>): void {
    for (const { slot } of members) this.#queue.close(slot);
    if (this.#leader) this.#queue.close(this.#leader.slot);
  }

  /** Opens and closes slots, and admits nothing. */
  arrange(
    admission: Admission,
    members: Iterable<Member>,
    ports: readonly RevisionPort[],
    shares: readonly RevisionShare[],
    nowMs: number,
  ): void {
    let anyReady = false;
    for (const member of members) {
      member.slot.elsewhere = shares.reduce((sum, share) => sum + (share.inFlight[member.instance.id] ?? 0), 0);
      member.prepareSlot();
      anyReady ||= member.ready;
      const usable = member.ready && member.drainToken === undefined && admission.kind === "here";
      if (usable) this.#queue.open(member.slot);
      else this.#queue.close(member.slot);
    }
    this.#arrangeLeader(admission, ports, anyReady, nowMs);
  }

  #arrangeLeader(admission: Admission, ports: readonly RevisionPort[], anyReady: boolean, nowMs: number): void {
    if (this.#leader && (this.#leader.admission !== admission || this.#leader.ports !== ports)) {
      this.#queue.close(this.#leader.slot);
      this.#leader = undefined;
    }
    if (nowMs >= this.nextCheckAtMs) this.nextCheckAtMs = Number.POSITIVE_INFINITY;
    if (admission.kind !== "forward") return;
    if (!this.#leader) {
      const slot = new Slot("leader", "leader", false);
      slot.endpoints = Object.fromEntries(ports.map(({ name }) => [name, admission.endpoint(this.#key, name)]));
      this.#leader = { admission, ports, slot };
    }
    // Through a cold start requests wait here, where losing the leader costs them nothing.
    if (anyReady && this.nextCheckAtMs === Number.POSITIVE_INFINITY) this.#queue.open(this.#leader.slot);
    else this.#queue.close(this.#leader.slot);
  }
}
