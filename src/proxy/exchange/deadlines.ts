import type { Cancel, Clock } from "../../model/clock.ts";
import type { OpenExchange } from "./open-exchanges.ts";

/** Sweeps one exchange just when a timeout of its route ends, because the periodic sweep could come too late. */
export class Deadlines {
  readonly #clock: Clock;
  readonly #exchange: OpenExchange;
  readonly #cancels: Cancel[] = [];

  constructor(clock: Clock, exchange: OpenExchange) {
    this.#clock = clock;
    this.#exchange = exchange;
  }

  add(atMs: number): void {
    this.#cancels.push(this.#clock.after(Math.max(0, Math.ceil(atMs - this.#clock.nowMs())), () => this.#reach(atMs)));
  }

  cancel(): void {
    for (const cancel of this.#cancels) cancel();
  }

  #reach(atMs: number): void {
    const nowMs = this.#clock.nowMs();
    try {
      // A timer may fire a fraction of a millisecond early, and a very long one weeks early.
      if (nowMs < atMs) this.add(atMs);
      else this.#exchange.sweep(nowMs);
    } catch (error) {
      this.#exchange.crashed(error);
    }
  }
}
