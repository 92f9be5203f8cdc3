import { LRUCache } from "lru-cache";
import type { RateLimit } from "../../../model/routing/guards.ts";

/** The most buckets that are kept, for all routes together. */
export const MAX_RATE_COUNTS = 100_000;

/** One client's count towards one rate limit. */
export interface RateCount {
  readonly key: string;
  readonly rate: RateLimit;
}

/** A leaky bucket. A request adds `periodMs` to the level and a millisecond takes `requests` off, so nothing is rounded. */
interface Bucket {
  readonly level: number;
  readonly atMs: number;
}

/** What each client has used of its limits. It is kept outside the filters, so that it outlives a change of routes. */
export class ClientCounts {
  /**
   * A refused request marks its bucket as used too, so a client that keeps trying is never dropped. Only one that stays
   * silent while others fill the whole table starts afresh.
   */
  readonly #buckets = new LRUCache<string, Bucket>({ maxSize: MAX_RATE_COUNTS, sizeCalculation: () => 1 });
  /** This map needs no size limit, because the gateway limits how many requests are open. */
  readonly #open = new Map<string, number>();

  /** Counts a request towards all of the rates and returns 0, or else towards none and returns how long it is early. */
  take(counts: readonly RateCount[], nowMs: number): number {
    let earlyMs = 0;
    const levels = counts.map(({ key, rate: { requests, periodMs, burst } }) => {
      const { level = 0, atMs = nowMs } = this.#buckets.get(key) ?? {};
      const next = Math.max(0, level - Math.max(0, nowMs - atMs) * requests) + periodMs;
      earlyMs = Math.max(earlyMs, (next - burst * periodMs) / requests);
      return next;
    });
    if (earlyMs > 0) return earlyMs;
    for (const [index, { key }] of counts.entries())
      this.#buckets.set(key, { level: levels[index] as number, atMs: nowMs });
    return 0;
  }

  /** Returns false, and counts nothing, if the client already has `most` requests open. */
  open(key: string, most: number): boolean {
    const count = this.#open.get(key) ?? 0;
    if (count < most) this.#open.set(key, count + 1);
    return count < most;
  }

  close(key: string): void {
    const count = this.#open.get(key) as number;
    if (count > 1) this.#open.set(key, count - 1);
    else this.#open.delete(key);
  }
}
