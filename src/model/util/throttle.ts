/** Lets each key through once in an interval, so that something which repeats does not flood a log. */
export class Throttle {
  /** Oldest first. */
  readonly #passedAtMs = new Map<string, number>();

  constructor(readonly intervalMs: number) {}

  allows(key: string, nowMs: number): boolean {
    for (const [earlier, atMs] of this.#passedAtMs) {
      if (nowMs - atMs < this.intervalMs) break;
      this.#passedAtMs.delete(earlier);
    }
    if (this.#passedAtMs.has(key)) return false;
    this.#passedAtMs.set(key, nowMs);
    return true;
  }
}
