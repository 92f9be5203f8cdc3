import type { Cancel, Clock } from "../model/clock.ts";

/** A single timer: setting a time replaces the one before, and Infinity turns the timer off. */
export class Alarm {
  #atMs = Number.POSITIVE_INFINITY;
  #cancel: Cancel | undefined;

  constructor(
    readonly clock: Clock,
    readonly ring: () => void,
  ) {}

  set(atMs: number): void {
    if (atMs === this.#atMs) return;
    this.#cancel?.();
    this.#cancel = undefined;
    this.#atMs = atMs;
    if (atMs === Number.POSITIVE_INFINITY) return;
    this.#cancel = this.clock.after(Math.max(1, Math.ceil(atMs - this.clock.nowMs())), () => {
      this.set(Number.POSITIVE_INFINITY);
      this.ring();
    });
  }

  bringForward(atMs: number): void {
    if (atMs < this.#atMs) this.set(atMs);
  }
}
