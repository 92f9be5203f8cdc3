import type { RevisionQueue } from "../../activator/revision-queue.ts";
import type { Limits } from "../limits.ts";
import type { MemoryUse } from "./shedding.ts";

export interface BufferOwner {
  readonly queue: RevisionQueue | undefined;
  /** Ends the exchange to get its memory back. It must `set` its bytes to 0. */
  evict(): void;
}

class Account {
  bytes = 0;
  /** Those who wait for a slow reader, the longest wait first. */
  readonly stalled = new Set<BufferOwner>();
}

/** Counts the body bytes that exchanges hold in memory, for the process and for each revision. */
export class BufferBudget {
  readonly #limits: Limits;
  readonly #process = new Account();
  readonly #revisions = new WeakMap<RevisionQueue, Account>();
  readonly #held = new Map<BufferOwner, number>();

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  get bytes(): number {
    return this.#process.bytes;
  }

  memoryUses(): MemoryUse[] {
    return Array.from(this.#held, ([owner, bytes]) => ({
      bytes,
      owner: owner.queue ?? "",
      drop: () => owner.evict(),
    }));
  }

  /**
   * Records what `owner` holds now. Over a limit, the exchanges that have been stalled longest are evicted;
   * if that is not enough, `owner` is.
   */
  set(owner: BufferOwner, queue: RevisionQueue, bytes: number, stalled: boolean): void {
    let revision = this.#revisions.get(queue);
    if (revision === undefined) {
      revision = new Account();
      this.#revisions.set(queue, revision);
    }
    const growth = bytes - (this.#held.get(owner) ?? 0);
    if (bytes > 0) this.#held.set(owner, bytes);
    else this.#held.delete(owner);
    for (const account of [revision, this.#process]) {
      account.bytes += growth;
      if (stalled && bytes > 0) account.stalled.add(owner);
      else account.stalled.delete(owner);
    }
    if (growth <= 0) return;
    // As with the queues, a revision may take at most half of what the others leave free.
    const share = (this.#limits.bufferedBytes - this.#process.bytes + revision.bytes) / 2;
    this.#enforce(revision, Math.min(this.#limits.revisionBufferedBytes, share), owner);
  }

  #enforce(account: Account, limit: number, newcomer: BufferOwner): void {
    for (const owner of account.stalled) {
      if (account.bytes <= limit) return;
      owner.evict();
    }
    if (account.bytes > limit) newcomer.evict();
  }
}
