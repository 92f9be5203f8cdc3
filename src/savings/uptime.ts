import type { Clock } from "../model/clock.ts";

/**
 * How long some gateway of this installation has been running, in all. Savings are stored against this and not the date,
 * so time with no gateway does not count, and it does not matter what any machine's clock shows.
 */
export class Uptime {
  readonly #clock: Clock;
  readonly #startMs: number;
  #aheadSeconds = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#startMs = clock.nowMs();
  }

  /** This process's own time, which never jumps. */
  get localSeconds(): number {
    return Math.round(this.#clock.nowMs() - this.#startMs) / 1_000;
  }

  get seconds(): number {
    return Number((this.localSeconds + this.#aheadSeconds).toFixed(3));
  }

  /** Some gateway has stored this uptime, so it is at least that now. */
  advanceTo(seconds: number): void {
    this.#aheadSeconds = Math.max(this.#aheadSeconds, seconds - this.localSeconds);
  }
}
