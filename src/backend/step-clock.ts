/**
 * The time of one step. Whatever waits for a later time asks through this, so that the step ends knowing when the next
 * one is due, and a revision needs one timer at most.
 */
export class StepClock {
  #nextAtMs = Number.POSITIVE_INFINITY;

  constructor(readonly nowMs: number) {}

  /** Infinity if nothing waits for a time. */
  get nextAtMs(): number {
    return this.#nextAtMs;
  }

  /** Whether that time has come. If it has not, there will be a step when it does. */
  reached(atMs: number): boolean {
    if (this.nowMs < atMs) this.stepAgainAt(atMs);
    return this.nowMs >= atMs;
  }

  stepAgainAt(atMs: number): void {
    this.#nextAtMs = Math.min(this.#nextAtMs, atMs);
  }
}
