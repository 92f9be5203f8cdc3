export interface Load {
  /** The time-weighted mean of requests waiting or running. */
  concurrency: number;
  /** How many arrived. */
  requests: number;
}

/** Measures a revision's load exactly, with a few additions a request. */
export class LoadMeter {
  /** Requests waiting or running now. */
  active = 0;
  /** When a request last arrived or ended. */
  lastActiveAtMs = Number.NEGATIVE_INFINITY;
  /** How many have arrived since the last `take`. */
  requests = 0;
  #requestMs = 0;
  #countedToMs = 0;
  #sinceMs = 0;

  arrived(nowMs: number): void {
    this.#countTo(nowMs);
    this.active++;
    this.requests++;
    this.lastActiveAtMs = nowMs;
  }

  left(nowMs: number): void {
    this.#countTo(nowMs);
    this.active--;
    this.lastActiveAtMs = nowMs;
  }

  /** Counts as a request that ended now would, but adds no load. */
  markActive(nowMs: number): void {
    this.lastActiveAtMs = nowMs;
  }

  /** Starts measuring from now, after a time with no samples. */
  restart(nowMs: number): void {
    this.#countTo(nowMs);
    this.#requestMs = 0;
    this.#sinceMs = nowMs;
  }

  /** The load since the last call. */
  take(nowMs: number): Load {
    this.#countTo(nowMs);
    const elapsedMs = nowMs - this.#sinceMs;
    const load = { concurrency: elapsedMs > 0 ? this.#requestMs / elapsedMs : this.active, requests: this.requests };
    this.requests = 0;
    this.restart(nowMs);
    return load;
  }

  #countTo(nowMs: number): void {
    this.#requestMs += this.active * (nowMs - this.#countedToMs);
    this.#countedToMs = nowMs;
  }
}
