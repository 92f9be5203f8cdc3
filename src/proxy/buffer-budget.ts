import type { RevisionQueue } from "../activator/revision-queue.ts";
import type { Limits } from "./limits.ts";
import type { Holding } from "./shedding.ts";

export interface Holder {
  readonly queue: RevisionQueue | undefined;
  /** Ends the exchange to get its memory back. It must `set` its bytes to 0. */
  evict(): void;
}

class Account {
  bytes = 0;
  /** Those who wait for a slow reader, the longest wait first. */
  readonly stalled = new Set<Holder>();
}

/** Counts the body bytes that exchanges hold in memory, for the process and for each revision. */
export class BufferBudget {
  readonly #limits: Limits;
  readonly #process = new Account();
  readonly #revisions = new WeakMap<RevisionQueue, Account>();
  readonly #held = new Map<Holder, number>();

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  get bytes(): number {
    return this.#process.bytes;
  }

  holdings(): Holding[] {
    return Array.from(this.#held, ([holder, bytes]) => ({
      bytes,
      owner: holder.queue ?? "",
      drop: () => holder.evict(),
    }));
  }

  /**
   * Records what `holder` holds now. Over a limit, the exchanges that have been stalled longest are evicted;
   * if that is not enough, `holder` is.
   */
  set(holder: Holder, queue: RevisionQueue, bytes: number, stalled: boolean): void {
    let revision = this.#revisions.get(queue);
    if (revision === undefined) {
      revision = new Account();
      this.#revisions.set(queue, revision);
    }
    const growth = bytes - (this.#held.get(holder) ?? 0);
    if (bytes > 0) this.#held.set(holder, bytes);
    else this.#held.delete(holder);
    for (const account of [revision, this.#process]) {
      account.bytes += growth;
      if (stalled && bytes > 0) account.stalled.add(holder);
      else account.stalled.delete(holder);
    }
    if (growth <= 0) return;
    // As with the queues, a revision may take at most half of what the others leave free.
    const share = (this.#limits.bufferedBytes - this.#process.bytes + revision.bytes) / 2;
    this.#enforce(revision, Math.min(this.#limits.revisionBufferedBytes, share), holder);
  }

  #enforce(account: Account, limit: number, newcomer: Holder): void {
    for (const holder of account.stalled) {
      if (account.bytes <= limit) return;
      holder.evict();
    }
    if (account.bytes > limit) newcomer.evict();
  }
}
