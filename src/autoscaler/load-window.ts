import type { ScalePolicy } from "../model/workload/revision.ts";

/** The load of the last few seconds, one bucket a second. Times are whole seconds from any origin. */
export class LoadWindow {
  readonly #buckets: Float64Array;
  #firstSecond = 0;
  #lastSecond = Number.NEGATIVE_INFINITY;

  constructor(
    seconds: number,
    readonly aggregation: ScalePolicy["aggregation"],
  ) {
    this.#buckets = new Float64Array(seconds);
  }

  /** Replaces that second's value. Seconds skipped between writes count as zeros. */
  record(second: number, value: number): void {
    const size = this.#buckets.length;
    if (second <= this.#lastSecond - size) return;
    if (second - this.#lastSecond >= size) {
      this.#buckets.fill(0);
      this.#firstSecond = second;
    } else {
      for (let skipped = this.#lastSecond + 1; skipped < second; skipped++) this.#buckets[skipped % size] = 0;
    }
    this.#buckets[second % size] = value;
    this.#firstSecond = Math.min(this.#firstSecond, second);
    this.#lastSecond = Math.max(this.#lastSecond, second);
  }

  /** Time before the first write and after the last is left out, so a partly filled window does not read low. */
  average(nowSecond: number): number {
    const size = this.#buckets.length;
    const oldest = Math.max(this.#firstSecond, Math.max(nowSecond, this.#lastSecond) - size + 1);
    if (oldest > this.#lastSecond) return 0;
    const smoothing = Math.max(0.2, 1 - 0.0001 ** (1 / size));
    let sum = 0;
    for (let second = oldest; second <= this.#lastSecond; second++) {
      const weight =
        this.aggregation === "linear"
          ? 1 / (this.#lastSecond - oldest + 1)
          : smoothing * (1 - smoothing) ** Math.max(0, nowSecond - second);
      sum += weight * (this.#buckets[second % size] ?? 0);
    }
    // Without rounding, a floating-point error in the last digit could ask for one more instance.
    return Math.round(sum * 1e6) / 1e6;
  }
}
