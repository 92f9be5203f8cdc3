import type { Clock } from "../model/clock.ts";
import type { Logger } from "../model/logger.ts";
import { keyOf, type ObjectKey } from "../model/object.ts";
import type { Plan } from "../model/plan.ts";
import type { Notice, Platform, Write } from "../model/platform.ts";
import { WriteQueue } from "./write-queue.ts";

/** Writes wait until plans are up to date, because one plan's effects can change another. This limits that wait. */
const LONGEST_WRITE_DELAY_MS = 250;
const NO_WRITES: readonly Write[] = [];

export interface PlanWriterOptions {
  clock: Clock;
  logger: Logger;
  platform: Pick<Platform, "write" | "record" | "writesAtOnce">;
  /** Whether this replica leads, and has planned every object once. */
  leading(): boolean;
  /** The object's plan, if it is up to date and in effect. */
  currentPlan(key: ObjectKey): Plan | undefined;
  replan(key: ObjectKey): void;
  /** An object's writes have ended, so `flush` can start another's. */
  finished(): void;
  refusalChanged(key: ObjectKey): void;
  warning(key: ObjectKey, reason: string, message: string): Notice;
}

/** Tells the platform what plans say: the leader makes their writes and records their notices, and others only repair. */
export class PlanWriter {
  readonly #options: PlanWriterOptions;
  readonly queue: WriteQueue;
  /** For each object, the notices of its plan that have been recorded. */
  readonly #recorded = new Map<ObjectKey, Set<string>>();
  /** The objects whose plans have writes or notices, so that a new leader need not look through all plans. */
  readonly #withWork = new Set<ObjectKey>();
  /** Writes or notices may have been held back since the last `catchUp`. */
  #heldBack = true;
  #flushByMs: number | undefined;

  constructor(options: PlanWriterOptions) {
    const { platform, warning } = options;
    this.#options = options;
    this.queue = new WriteQueue({
      ...options,
      mayWrite: () => this.#mayWrite(),
      writesOf: (key) => this.#writesOf(options.currentPlan(key)),
      independent: (key) => options.currentPlan(key)?.independentWrites ?? false,
      refusalChanged: (key, message) => {
        if (message !== undefined) platform.record(warning(key, "WriteRefused", message));
        options.refusalChanged(key);
      },
      keepsFailing: (key, message) => platform.record(warning(key, "WriteFailed", message)),
    });
  }

  /** The object has a new plan in effect. */
  planned(key: ObjectKey, { writes, repairs, notices }: Plan): void {
    if (writes?.length || notices?.length) this.#withWork.add(key);
    else this.#withWork.delete(key);
    if (!writes?.length && !repairs?.length) this.queue.settle(key);
    const current = this.#options.currentPlan(key);
    if (this.#mayWrite() && current) this.#recordNotices(key, current);
    if (this.#writesOf(current).length > 0) this.queue.request(key);
  }

  /** The object is gone, or no longer concerns this gateway. */
  forget(key: ObjectKey): void {
    this.#recorded.delete(key);
    this.#withWork.delete(key);
  }

  /** Starts the writes that wait, if they are due or have waited too long. */
  flush(due: boolean): void {
    const nowMs = this.#options.clock.nowMs();
    this.#flushByMs ??= nowMs + LONGEST_WRITE_DELAY_MS;
    if (!due && nowMs < this.#flushByMs) return;
    this.#flushByMs = undefined;
    this.queue.flush();
  }

  /** Takes up the writes and notices that were planned while this replica could not make them. */
  catchUp(): void {
    if (!this.#mayWrite() || !this.#heldBack) return;
    this.#heldBack = false;
    for (const key of this.#withWork) this.#options.replan(key);
  }

  #mayWrite(): boolean {
    const allowed = this.#options.leading();
    if (!allowed) this.#heldBack = true;
    return allowed;
  }

  #writesOf(plan: Plan | undefined): readonly Write[] {
    const which = this.#mayWrite() ? "writes" : "repairs";
    return plan?.[which] ?? NO_WRITES;
  }

  #recordNotices(key: ObjectKey, { notices }: Plan): void {
    const last = this.#recorded.get(key);
    if (last) this.#recorded.delete(key);
    if (!notices?.length) return;
    const recorded = new Set<string>();
    this.#recorded.set(key, recorded);
    for (const { round, ...notice } of notices) {
      const id = [keyOf(notice.about), notice.uid, notice.reason, notice.message, round].join(" ");
      if (!last?.has(id) && !recorded.has(id)) this.#options.platform.record(notice);
      recorded.add(id);
    }
  }
}
