import type { ObjectKey } from "../model/object.ts";
import type { WorkloadState } from "../model/platform.ts";
import { type RevisionSpec, workloadKeyOf } from "../model/workload/revision.ts";
import type { Ledger } from "./ledger.ts";
import { type Usage, usageOf } from "./rate.ts";

/** Tells the ledger whenever one revision's `Usage` changes. */
export class Meter {
  readonly #ledger: Ledger;
  #workload: ObjectKey = "";
  #usage: Usage | undefined;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** Call at each step. */
  observe(spec: RevisionSpec, state: WorkloadState | undefined, failed: boolean): void {
    const workload = workloadKeyOf(spec);
    // A Revision may be seen before its Configuration is, and outlives it.
    if (workload !== this.#workload) this.stop();
    const before = this.#usage;
    const usage = usageOf(state, spec.routed, failed);
    if (Bun.deepEquals(usage, before)) return;
    this.#workload = workload;
    this.#usage = usage;
    this.#ledger.replace(workload, before, usage);
  }

  stop(): void {
    if (this.#usage) this.#ledger.replace(this.#workload, this.#usage, undefined);
    this.#usage = undefined;
  }
}
