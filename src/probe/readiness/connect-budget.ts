/** An attempt costs about 0.1 ms of the serving thread, so this rate leaves most of the thread's time for requests. */
const ATTEMPTS_PER_SECOND = 4_000;

/** One budget for the whole process. It slows the probing of starting instances when very many start at once. */
export class ConnectBudget {
  #spentUntilMs = 0;

  spend(nowMs: number): void {
    this.#spentUntilMs = Math.max(this.#spentUntilMs, nowMs) + 1000 / ATTEMPTS_PER_SECOND;
  }

  /** How long to wait before the next attempt. Negative when there is no need to wait. */
  pauseMs(nowMs: number): number {
    return this.#spentUntilMs - nowMs;
  }
}
