import { backoffMs, type Cancel, type Clock } from "../model/clock.ts";
import type { Problem } from "../model/condition.ts";
import { type Faults, faultProblem } from "../model/faults.ts";
import type { ObjectRef } from "../model/object.ts";

/** The longest that steps keep requests waiting. */
const SLICE_MS = 4;
/** After a pause this long, the event loop has had its turn and a new slice begins. */
const PAUSE_MS = 1;
/** How often `afterUrgent` waits at most, so that a gateway which is always behind still does its routine work. */
const MOST_WAITS = 10;
/** A wake-up this recent is taken to be part of a crowd that is still arriving. */
const CROWD_GAP_MS = 20;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 30_000;

export interface Job {
  readonly ref: ObjectRef;
  /** Requests depend on this job's next step, so it runs before the jobs that have no requests. */
  readonly urgent: boolean;
  step(): void;
}

interface Retry {
  problem: Problem;
  failures: number;
  failedAtMs: number;
  atMs: number;
  cancel: Cancel;
}

/**
 * Runs every revision's steps. A step that throws is reported on its object and tried again with backoff, and a long
 * run of steps, as after a change of leader, is cut into slices with requests served in between.
 */
export class WorkQueue {
  readonly #clock: Clock;
  readonly #faults: Faults;
  readonly #onWakeUp: (() => void) | undefined;
  readonly #urgent = new Set<Job>();
  readonly #routine = new Set<Job>();
  readonly #retries = new Map<Job, Retry>();
  #scheduled = false;
  #paused = false;
  #sliceEndMs = 0;
  #workedUntilMs = Number.NEGATIVE_INFINITY;
  #wakeUpAtMs = Number.NEGATIVE_INFINITY;

  constructor(clock: Clock, faults: Faults, onWakeUp?: () => void) {
    this.#clock = clock;
    this.#faults = faults;
    this.#onWakeUp = onWakeUp;
  }

  /** Asks for one step, after whatever else is happening in this turn of the event loop. */
  add(job: Job): void {
    const retry = this.#retries.get(job);
    // A change may have removed the cause of the exception, so the retry comes sooner. It does not come at once,
    // because a step that asks for the next and then throws would otherwise run in a tight loop.
    if (retry) this.#retryBy(job, retry, retry.failedAtMs + FIRST_RETRY_MS);
    else this.#enqueue(job);
  }

  /**
   * Asks for the step that answers a request for a sleeping revision. It does not wait for the next slice, or the scale
   * calls of a crowd would leave only after every request of the crowd had been read.
   */
  addWakeUp(job: Job): void {
    this.#wakeUpAtMs = this.#clock.nowMs();
    this.#onWakeUp?.();
    this.add(job);
    queueMicrotask(() => {
      if (this.#urgent.has(job)) this.run(job);
    });
  }

  /** Runs one step now. */
  run(job: Job): void {
    const failures = this.#retries.get(job)?.failures ?? 0;
    this.remove(job);
    try {
      job.step();
    } catch (error) {
      this.#failed(job, error, failures);
    }
  }

  remove(job: Job): void {
    this.#urgent.delete(job);
    this.#routine.delete(job);
    this.#retries.get(job)?.cancel();
    this.#retries.delete(job);
  }

  /** Calls back after `delayMs`, and waits that long again while requests wait for steps or a crowd wakes up. */
  afterUrgent(delayMs: number, callback: () => void, waits = 1): void {
    this.#clock.after(delayMs, () => {
      const busy = this.#urgent.size > 0 || this.#clock.nowMs() < this.#wakeUpAtMs + CROWD_GAP_MS;
      if (busy && waits < MOST_WAITS) this.afterUrgent(delayMs, callback, waits + 1);
      else callback();
    });
  }

  /** Present while the job's latest step has thrown. */
  problemOf(job: Job): Problem | undefined {
    return this.#retries.get(job)?.problem;
  }

  #enqueue(job: Job): void {
    (job.urgent ? this.#urgent : this.#routine).add(job);
    if (this.#scheduled || this.#paused) return;
    this.#scheduled = true;
    queueMicrotask(() => this.#runSlice());
  }

  #runSlice(): void {
    let nowMs = this.#clock.nowMs();
    // Timers that fall due together each ask for a step of their own, and those share one slice.
    if (this.#paused || nowMs - this.#workedUntilMs >= PAUSE_MS) this.#sliceEndMs = nowMs + SLICE_MS;
    for (let job = this.#next(); job && nowMs < this.#sliceEndMs; job = this.#next()) {
      this.run(job);
      nowMs = this.#clock.nowMs();
    }
    this.#workedUntilMs = nowMs;
    this.#scheduled = false;
    this.#paused = this.#next() !== undefined;
    if (this.#paused) this.#clock.after(0, () => this.#runSlice());
  }

  #next(): Job | undefined {
    const [job] = this.#urgent.size > 0 ? this.#urgent : this.#routine;
    return job;
  }

  #failed(job: Job, error: unknown, failures: number): void {
    const failedAtMs = this.#clock.nowMs();
    this.remove(job);
    const retry = { problem: faultProblem(error), failures: failures + 1, failedAtMs, atMs: Infinity, cancel() {} };
    this.#retries.set(job, retry);
    this.#retryBy(job, retry, failedAtMs + backoffMs(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS));
    this.#faults.report("step", error, job.ref);
  }

  #retryBy(job: Job, retry: Retry, atMs: number): void {
    if (atMs >= retry.atMs) return;
    retry.cancel();
    retry.atMs = atMs;
    retry.cancel = this.#clock.after(Math.max(0, atMs - this.#clock.nowMs()), () => this.#enqueue(job));
  }
}
