/** An attempt costs about 0.1 ms of the serving thread, so this leaves most of it for requests. */
const ATTEMPTS_PER_SECOND = 4_000;

/** Slows the probing of starting instances, in the whole process, when very many start at once. */
export class ConnectBudget {
  #spentUntilMs = 0;

  spend(nowMs: number): void {
    this.#spentUntilMs = Math.max(this.#spentUntilMs, nowMs) + 1000 / ATTEMPTS_PER_SECOND;
  }

  /** How long to leave before the next attempt. Negative when there is no need. */
  pauseMs(nowMs: number): number {
    return this.#spentUntilMs - nowMs;
  }
}
