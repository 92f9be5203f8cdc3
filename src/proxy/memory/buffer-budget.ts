import type { Limits } from "../limits.ts";
import type { MemoryUse } from "./shedding.ts";

/** An exchange, as the holder of buffered bytes. */
export interface BufferOwner {
  /** Owners in one group share a part of the budget. It is their revision, or their route while they are filtered. */
  readonly bufferGroup: object | undefined;
  /** Ends the exchange to get its memory back. It must `set` its bytes to 0. */
  fail(cause: "buffer-budget"): void;
}

class Account {
  bytes = 0;
  /** The owners that wait for a slow reader, the longest wait first. */
  readonly stalled = new Set<BufferOwner>();
}

/** Counts the body bytes that exchanges hold in memory, for the process and for each group. */
export class BufferBudget {
  /** The total for the process. */
  bytes = 0;
  readonly #limits: Limits;
  readonly #accounts = new WeakMap<object, Account>();
  readonly #held = new Map<BufferOwner, { account: Account; bytes: number }>();

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  memoryUses(): MemoryUse[] {
    return Array.from(this.#held, ([owner, { bytes }]) => ({
      bytes,
      group: owner.bufferGroup ?? "",
      drop: () => owner.fail("buffer-budget"),
    }));
  }

  /**
   * Records what `owner` holds now, in the group that it is in now. If the group is then over its limit, the exchanges
   * that have been stalled longest are ended; if that is not enough, `owner` is.
   */
  set(owner: BufferOwner, bytes: number, stalled: boolean): void {
    if (bytes === 0 || owner.bufferGroup === undefined) {
      this.#release(owner);
      return;
    }
    const account = this.#accountOf(owner.bufferGroup);
    let held = this.#held.get(owner);
    if (held?.account !== account) {
      this.#release(owner);
      held = { account, bytes: 0 };
      this.#held.set(owner, held);
    }
    const growth = bytes - held.bytes;
    held.bytes = bytes;
    account.bytes += growth;
    this.bytes += growth;
    if (stalled) account.stalled.add(owner);
    else account.stalled.delete(owner);
    if (growth > 0) this.#enforce(account, owner);
  }

  #accountOf(group: object): Account {
    let account = this.#accounts.get(group);
    if (account === undefined) {
      account = new Account();
      this.#accounts.set(group, account);
    }
    return account;
  }

  #release(owner: BufferOwner): void {
    const held = this.#held.get(owner);
    if (held === undefined) return;
    this.#held.delete(owner);
    held.account.bytes -= held.bytes;
    held.account.stalled.delete(owner);
    this.bytes -= held.bytes;
  }

  #enforce(account: Account, newcomer: BufferOwner): void {
    // As with the queues, a group may take at most half of what the others leave free.
    const share = (this.#limits.bufferedBytes - this.bytes + account.bytes) / 2;
    const limit = Math.min(this.#limits.revisionBufferedBytes, share);
    for (const owner of account.stalled) {
      if (account.bytes <= limit) return;
      owner.fail("buffer-budget");
    }
    if (account.bytes > limit) newcomer.fail("buffer-budget");
  }
}
