import type { ScalePolicy } from "../model/revision.ts";
import { applyBounds, type Circumstances } from "./bounds.ts";
import { type Decision, decideOnLoad, type LoadMemory, NO_MEMORY } from "./load-decision.ts";
import { LoadWindow } from "./load-window.ts";

export interface ScaleDecision extends Decision {
  panic: boolean;
}

interface Windows {
  shape: string;
  stable: LoadWindow;
  panic: LoadWindow;
}

/** One revision's windows and what its last decision left behind. */
export class Autoscaler {
  #windows: Windows | undefined;
  #memory: LoadMemory = NO_MEMORY;
  #second = 0;
  /** The latest second with a value, which may be an estimate for one that is not over. */
  #latestSecond = 0;

  /** Takes the load of the second that has just ended. */
  sample(load: number, policy: ScalePolicy): void {
    this.estimate(load, policy);
    this.#second++;
  }

  /** Takes a guess for the second in progress, so that a decision need not wait for its end. */
  estimate(load: number, policy: ScalePolicy): void {
    const { stable, panic } = this.#windowsFor(policy);
    stable.record(this.#second, load);
    panic.record(this.#second, load);
    this.#latestSecond = this.#second;
  }

  decide(ready: number, circumstances: Circumstances, policy: ScalePolicy, nowMs: number): ScaleDecision {
    const seen = {
      stable: this.#windows?.stable.average(this.#latestSecond) ?? 0,
      panic: this.#windows?.panic.average(this.#latestSecond) ?? 0,
      ready,
      routed: circumstances.routed,
    };
    const byLoad = decideOnLoad(seen, this.#memory, policy, nowMs);
    this.#memory = byLoad.memory;
    const decision = applyBounds(byLoad, circumstances, policy);
    return { ...decision, panic: decision.desired > 0 && byLoad.memory.panic !== undefined };
  }

  /** Forgets all load, so that the next request starts fresh windows. */
  reset(): void {
    this.#windows = undefined;
    this.#memory = NO_MEMORY;
  }

  #windowsFor({ metric, windowMs, panicWindowMs, aggregation }: ScalePolicy): Windows {
    const shape = `${metric} ${windowMs} ${panicWindowMs} ${aggregation}`;
    if (this.#windows?.shape !== shape) {
      const window = (ms: number): LoadWindow => new LoadWindow(Math.max(1, Math.round(ms / 1000)), aggregation);
      this.#windows = { shape, stable: window(windowMs), panic: window(panicWindowMs) };
    }
    return this.#windows;
  }
}
