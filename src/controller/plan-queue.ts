import type { Cancel, Clock } from "../model/clock.ts";
import type { ObjectKey } from "../model/object.ts";

/** The longest that planning keeps requests waiting. */
const SLICE_MS = 4;

export interface PlanWork {
  plan(key: ObjectKey): void;
  /** Runs at the end of every slice, also one that had nothing to plan. */
  afterSlice(): void;
}

/** The objects whose plans are out of date. It plans them in short slices, so that requests are served in between. */
export class PlanQueue {
  readonly #clock: Clock;
  readonly #work: PlanWork;
  /** Revisions are planned before all else, so that no route names one that the gateway has yet to hear of. */
  readonly #revisions = new Set<ObjectKey>();
  readonly #others = new Set<ObjectKey>();
  #running = false;
  #cancelSlice: Cancel | undefined;

  constructor(clock: Clock, work: PlanWork) {
    this.#clock = clock;
    this.#work = work;
  }

  get size(): number {
    return this.#revisions.size + this.#others.size;
  }

  keys(): ObjectKey[] {
    return [...this.#revisions, ...this.#others];
  }

  has(key: ObjectKey): boolean {
    return this.#setFor(key).has(key);
  }

  add(key: ObjectKey): void {
    this.#setFor(key).add(key);
    this.scheduleSlice();
  }

  /** Runs the first slice at once. Until then, keys are only collected. */
  start(): void {
    this.#running = true;
    this.#runSlice();
  }

  stop(): void {
    this.#running = false;
    this.#cancelSlice?.();
  }

  scheduleSlice(): void {
    if (this.#running) this.#cancelSlice ??= this.#clock.after(0, () => this.#runSlice());
  }

  #setFor(key: ObjectKey): Set<ObjectKey> {
    return key.startsWith("Revision/") ? this.#revisions : this.#others;
  }

  #runSlice(): void {
    const endMs = this.#clock.nowMs() + SLICE_MS;
    this.#cancelSlice = undefined;
    // A slice makes no more plans than were waiting, so a plan that outdates itself cannot hold the event loop.
    for (let budget = this.size; budget > 0 && this.#clock.nowMs() < endMs; budget--) {
      const keys = this.#revisions.size > 0 ? this.#revisions : this.#others;
      const [key] = keys;
      if (key === undefined) break;
      keys.delete(key);
      this.#work.plan(key);
    }
    this.#work.afterSlice();
    if (this.size > 0) this.scheduleSlice();
  }
}
