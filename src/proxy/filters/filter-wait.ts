import type { Filter, Verdict, Wait, Waiter } from "./filter.ts";

export interface FilterWaitOwner {
  /** Called at most once, and never after `cancel`. */
  waitEnded(waiting: FilterWait, verdict: Verdict | undefined): void;
  crashed(error: unknown): void;
}

/** How many requests wait in each filter. No revision counts them as open, so they need a limit of their own. */
const counts = new WeakMap<Filter, { requests: number }>();

/**
 * One request's wait in one filter. The verdict may arrive while the gateway serves another request, so exceptions are
 * caught here and end only this one.
 */
export class FilterWait implements Waiter {
  readonly #owner: FilterWaitOwner;
  /** Absent once the wait has ended. */
  #count: { requests: number } | undefined;

  constructor(
    owner: FilterWaitOwner,
    filter: Filter,
    readonly wait: Wait,
    readonly sinceMs: number,
  ) {
    this.#owner = owner;
    this.#count = counts.getOrInsertComputed(filter, noRequests);
    this.#count.requests++;
  }

  /** How many requests wait in the filter, this one included. */
  get requests(): number {
    return this.#count?.requests ?? 0;
  }

  decided(verdict: Verdict | undefined): void {
    try {
      if (this.#end()) this.#owner.waitEnded(this, verdict);
    } catch (error) {
      this.#owner.crashed(error);
    }
  }

  /** Work that was cancelled often fails, which is no fault. */
  failed(error: unknown): void {
    if (this.#end()) this.#owner.crashed(error);
  }

  cancel(): void {
    if (this.#end()) this.wait.cancel?.();
  }

  #end(): boolean {
    if (this.#count === undefined) return false;
    this.#count.requests--;
    this.#count = undefined;
    return true;
  }
}

function noRequests(): { requests: number } {
  return { requests: 0 };
}
