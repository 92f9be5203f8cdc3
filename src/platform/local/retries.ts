import { backoffMs, type Cancel, type Clock } from "../../model/clock.ts";
import type { FaultArea, Faults } from "../../model/faults.ts";
import { keyOf, type ObjectKey, type ObjectRef } from "../../model/object.ts";

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 30_000;

/** Runs `work` for an object at once. An exception is reported on that object, and the work is retried with backoff. */
export class Retries {
  readonly #area: FaultArea;
  readonly #clock: Clock;
  readonly #faults: Faults;
  readonly #work: (ref: ObjectRef) => void;
  readonly #pending = new Map<ObjectKey, Cancel>();

  /** `work` must look at the present state, since a retry stands for every call that came before it. */
  constructor(area: FaultArea, { clock, faults }: { clock: Clock; faults: Faults }, work: (ref: ObjectRef) => void) {
    this.#area = area;
    this.#clock = clock;
    this.#faults = faults;
    this.#work = work;
  }

  run(ref: ObjectRef, failures = 0): void {
    const key = keyOf(ref);
    this.#pending.get(key)?.();
    this.#pending.delete(key);
    try {
      this.#work(ref);
    } catch (error) {
      this.#faults.report(this.#area, error, ref);
      const delayMs = backoffMs(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS);
      this.#pending.set(
        key,
        this.#clock.after(delayMs, () => this.run(ref, failures + 1)),
      );
    }
  }

  stop(): void {
    for (const cancel of this.#pending.values()) cancel();
  }
}
