import type { Cancel, Clock } from "../model/clock.ts";
import type { Kind, ObjectKey } from "../model/object.ts";

/** The longest that planning keeps requests waiting. */
const SLICE_MS = 4;
/**
 * These kinds are planned before all others, in this order. A Revision comes first, so that no route names one that the
 * gateway has yet to hear of. Each later kind reports the status of those before it, so it needs fewer plans and writes
 * if they have settled.
 */
const FIRST_KINDS: readonly Kind[] = ["Revision", "Configuration", "Route", "KnativeService"];
const PREFIXES = FIRST_KINDS.map((kind) => `${kind}/`);
const SERVICE_STAGE = FIRST_KINDS.length - 1;
/** The Services that were there at the start. Each few are finished before more are begun, which leaves less garbage. */
const BACKLOG_STAGE = FIRST_KINDS.length;
const LAST_STAGE = BACKLOG_STAGE + 1;
/** An object goes ahead this many times while the queue is busy, and then waits in line, so it cannot starve others. */
const TURNS_AHEAD = 16;

export interface PlanWork {
  plan(key: ObjectKey): void;
  /** Whether some writes could start now. */
  writesWait(): boolean;
  /** Runs at the end of every slice, also one that had nothing to plan. */
  afterSlice(writesDue: boolean): void;
}

/** The objects whose plans are out of date. It plans them in short slices, so that requests are served in between. */
export class PlanQueue {
  readonly #clock: Clock;
  readonly #work: PlanWork;
  readonly #stages = Array.from({ length: LAST_STAGE + 1 }, () => new Line());
  readonly #waiting = new Set<ObjectKey>();
  readonly #turnsAhead = new Map<ObjectKey, number>();
  #running = false;
  #cancelSlice: Cancel | undefined;

  constructor(clock: Clock, work: PlanWork) {
    this.#clock = clock;
    this.#work = work;
  }

  get size(): number {
    return this.#waiting.size;
  }

  keys(): Iterable<ObjectKey> {
    return this.#waiting;
  }

  has(key: ObjectKey): boolean {
    return this.#waiting.has(key);
  }

  add(key: ObjectKey): void {
    if (!this.#waiting.has(key)) this.#stages[this.#stageOf(key)]?.push(key);
    this.#waiting.add(key);
    this.scheduleSlice();
  }

  /** Takes a Service out of the backlog, if it is there. Its old place in line is skipped when its turn comes. */
  hasten(key: ObjectKey): void {
    if (this.#waiting.has(key)) this.#stages[this.#stageOf(key)]?.push(key);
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

  #stageOf(key: ObjectKey): number {
    const stage = PREFIXES.findIndex((prefix) => key.startsWith(prefix));
    if (stage < 0) return LAST_STAGE;
    if (!this.#running) return stage === SERVICE_STAGE ? BACKLOG_STAGE : stage;
    const turns = this.#turnsAhead.get(key) ?? 0;
    this.#turnsAhead.set(key, turns + 1);
    return turns < TURNS_AHEAD ? stage : LAST_STAGE;
  }

  #runSlice(): void {
    const endMs = this.#clock.nowMs() + SLICE_MS;
    this.#cancelSlice = undefined;
    let lastStage = LAST_STAGE;
    // A slice makes no more plans than were waiting, so a plan that outdates itself cannot hold the event loop.
    for (let budget = this.size; budget > 0 && this.#clock.nowMs() < endMs; budget--) {
      const stage = this.#stages.findIndex((line) => !line.empty);
      // The writes of an earlier stage would outdate the plans of a later one.
      if (stage > lastStage && this.#work.writesWait()) break;
      const key = this.#stages[stage]?.shift();
      if (key === undefined) break;
      if (!this.#waiting.delete(key)) continue;
      lastStage = stage;
      this.#work.plan(key);
    }
    // Nothing is being starved if the slice got as far as the backlog, and no other kind waits.
    if (this.size === 0 || (lastStage === BACKLOG_STAGE && this.#stages[LAST_STAGE]?.empty)) this.#turnsAhead.clear();
    this.#work.afterSlice(this.size === 0 || lastStage < LAST_STAGE);
    if (this.size > 0) this.scheduleSlice();
  }
}

/** First in, first out. Taking the first key of a `Set` instead would cost a step for each key taken before it. */
class Line {
  #front: ObjectKey[] = [];
  #back: ObjectKey[] = [];

  get empty(): boolean {
    return this.#front.length + this.#back.length === 0;
  }

  push(key: ObjectKey): void {
    this.#back.push(key);
  }

  shift(): ObjectKey | undefined {
    if (this.#front.length === 0) [this.#front, this.#back] = [this.#back.reverse(), []];
    return this.#front.pop();
  }
}
