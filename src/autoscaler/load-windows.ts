import type { ScalePolicy } from "../model/workload/revision.ts";
import { LoadWindow } from "./load-window.ts";

/** The mean load over each of Knative's two windows. */
export interface LoadAverages {
  stable: number;
  panic: number;
}

export const NO_AVERAGES: LoadAverages = { stable: 0, panic: 0 };

/** One revision's stable window and panic window. */
export class LoadWindows {
  averages = NO_AVERAGES;

  #windows: { shape: string; stable: LoadWindow; panic: LoadWindow } | undefined;
  #second = 0;

  /** Takes the load of the second that has just ended. */
  sample(load: number, policy: ScalePolicy): void {
    this.estimate(load, policy);
    this.#second++;
  }

  /** Takes a guess for the second in progress, so that a decision need not wait for its end. */
  estimate(load: number, { metric, windowMs, panicWindowMs, aggregation }: ScalePolicy): void {
    const shape = `${metric} ${windowMs} ${panicWindowMs} ${aggregation}`;
    if (this.#windows?.shape !== shape) {
      const window = (ms: number): LoadWindow => new LoadWindow(Math.max(1, Math.round(ms / 1000)), aggregation);
      this.#windows = { shape, stable: window(windowMs), panic: window(panicWindowMs) };
    }
    const { stable, panic } = this.#windows;
    stable.record(this.#second, load);
    panic.record(this.#second, load);
    this.averages = { stable: stable.average(this.#second), panic: panic.average(this.#second) };
  }
}
