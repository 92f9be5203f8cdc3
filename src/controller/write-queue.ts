import { backoffMs, type Cancel, type Clock } from "../model/clock.ts";
import type { Problem } from "../model/condition.ts";
import type { Logger } from "../model/logger.ts";
import type { ObjectKey } from "../model/object.ts";
import { type Platform, type Write, WriteError } from "../model/platform.ts";
import { messageOf } from "../model/util/errors.ts";

/** How many objects have writes in flight at once, unless the platform says. */
const CONCURRENCY = 12;
const FIRST_RETRY_MS = { stale: 50, unavailable: 250, refused: 1_000 };
const MAX_RETRY_MS = { stale: 10_000, unavailable: 5_000, refused: 60_000 };
/** An object that still needs writes after this many rounds in a row is slowed down: something is undoing them. */
const ROUNDS_BEFORE_PAUSE = 20;
const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 30_000;
/** Several replicas may repair one object. If they disagree, each undoes the other no more often than this. */
const REPAIR_INTERVAL_MS = 1_000;
/** How long writes may fail before a warning. A restart of the API server or of a webhook is over sooner. */
const FAILING_PATIENCE_MS = 15_000;
/** Events expire and logs rotate, so the warning is repeated for as long as the writes fail. */
const FAILING_REPEAT_MS = 600_000;

export interface WriteQueueOptions {
  platform: Pick<Platform, "write" | "writesAtOnce">;
  clock: Clock;
  logger: Logger;
  /** What to write for this object now: nothing if its plan is out of date, and only repairs unless this replica leads. */
  writesOf(key: ObjectKey): readonly Write[];
  /** Whether the object's other writes are made after one has failed. */
  independent(key: ObjectKey): boolean;
  mayWrite(): boolean;
  replan(key: ObjectKey): void;
  /** An object's writes have ended, so `flush` can start another's. */
  finished(): void;
  refusalChanged(key: ObjectKey, message: string | undefined): void;
  /** The object's writes keep failing without being refused, as when an admission webhook is down. */
  keepsFailing(key: ObjectKey, message: string): void;
}

type Wait = "retry" | "pause" | "repaired";

/** The state of one object's writes. It is kept from the first write until the object has a plan with no writes. */
interface Progress {
  /**
   * A new plan cuts a `retry` wait short, since the cause may be gone. A `pause` slows a loop, so it runs in full. The
   * wait after a repair, `repaired`, even outlasts a plan with no writes.
   */
  phase: "idle" | "writing" | Wait;
  rounds: number;
  failures: number;
  refusal?: string;
  /** Present only while the writes fail as `unavailable`: when to warn next, and what the last warning said. */
  failing?: { warnAtMs: number; warning?: string };
  cancel?: Cancel;
}

/** Makes the writes of plans: one plan of an object at a time, a few objects at once, and never in a hot loop. */
export class WriteQueue {
  readonly #options: WriteQueueOptions;
  readonly #progress = new Map<ObjectKey, Progress>();
  readonly #waiting = new Set<ObjectKey>();
  #running = 0;

  constructor(options: WriteQueueOptions) {
    this.#options = options;
  }

  refusal(key: ObjectKey): string | undefined {
    return this.#progress.get(key)?.refusal;
  }

  /** The objects that have writes under way, or waiting to be tried again. */
  keys(): Iterable<ObjectKey> {
    return this.#progress.keys();
  }

  /** Why the object's writes do not succeed, from when an Event says so until they do. */
  problem(key: ObjectKey): Problem | undefined {
    const { refusal, failing } = this.#progress.get(key) ?? {};
    if (refusal !== undefined) return { reason: "WriteRefused", message: refusal };
    return failing?.warning === undefined ? undefined : { reason: "WriteFailed", message: failing.warning };
  }

  /** Whether any write is in flight or waits for its turn. Those that wait to be tried again do not count. */
  get busy(): boolean {
    return this.#running > 0 || this.#waiting.size > 0;
  }

  /** Whether `flush` would start any writes. */
  get canStart(): boolean {
    return this.#waiting.size > 0 && this.#running < (this.#options.platform.writesAtOnce ?? CONCURRENCY);
  }

  /** The object has a new plan, with writes. They start at a later `flush`. */
  request(key: ObjectKey): void {
    const progress = this.#progress.get(key);
    if (progress?.phase === "writing" || progress?.phase === "pause" || progress?.phase === "repaired") return;
    this.#waiting.add(key);
  }

  /** The object has a new plan with no writes, or is gone. */
  settle(key: ObjectKey): void {
    this.#waiting.delete(key);
    const progress = this.#progress.get(key);
    if (!progress || progress.phase === "writing" || progress.phase === "repaired") return;
    progress.cancel?.();
    this.#progress.delete(key);
    this.#setRefusal(key, progress, undefined);
  }

  /** Call when the object has a new spec, which may be accepted although the old one was refused. */
  forgetRefusal(key: ObjectKey): void {
    const progress = this.#progress.get(key);
    if (progress) this.#setRefusal(key, progress, undefined);
  }

  stop(): void {
    this.#waiting.clear();
    for (const progress of this.#progress.values()) progress.cancel?.();
  }

  flush(): void {
    for (const key of this.#waiting) {
      if (!this.canStart) return;
      this.#waiting.delete(key);
      const writes = this.#options.writesOf(key);
      if (writes.length > 0) void this.#run(key, writes);
    }
  }

  async #run(key: ObjectKey, writes: readonly Write[]): Promise<void> {
    const progress = this.#progress.get(key) ?? { phase: "idle", rounds: 0, failures: 0 };
    this.#progress.set(key, progress);
    progress.cancel?.();
    progress.phase = "writing";
    this.#running++;
    const independent = this.#options.independent(key);
    let made = 0;
    const errors: WriteError[] = [];
    for (const write of writes) {
      if (write.op !== "repair" && !this.#options.mayWrite()) break;
      try {
        await this.#options.platform.write(write);
        made++;
      } catch (error) {
        errors.push(error instanceof WriteError ? error : new WriteError("unavailable", messageOf(error)));
        if (!independent) break;
      }
    }
    this.#running--;
    if (made > 0) progress.rounds++;
    // Only writes that fail are left, so the others have settled, and their next change must not be slowed down.
    else if (errors.some(({ kind }) => kind !== "stale")) progress.rounds = 0;
    if (errors.length > 0) this.#failed(key, progress, errors);
    else {
      progress.failures = 0;
      progress.failing = undefined;
      this.#setRefusal(key, progress, undefined);
    }

    const outdated = this.#options.writesOf(key) !== writes;
    const earlierPauses = progress.rounds - ROUNDS_BEFORE_PAUSE - 1;
    if (made > 0 && writes[0]?.op === "repair") this.#wait(key, progress, "repaired", REPAIR_INTERVAL_MS);
    else if (made > 0 && earlierPauses >= 0 && this.#options.mayWrite()) {
      if (earlierPauses === 0) this.#options.logger.warn("writes do not settle", { object: key });
      this.#wait(key, progress, "pause", backoffMs(earlierPauses, FIRST_PAUSE_MS, MAX_PAUSE_MS));
    } else if (errors.length > 0 && !outdated) {
      const delays = errors.map(({ kind }) =>
        backoffMs(progress.failures - 1, FIRST_RETRY_MS[kind], MAX_RETRY_MS[kind]),
      );
      this.#wait(key, progress, "retry", Math.min(...delays));
    } else {
      progress.phase = "idle";
      this.#options.replan(key);
    }
    this.#options.finished();
  }

  #failed(key: ObjectKey, progress: Progress, errors: WriteError[]): void {
    progress.failures++;
    for (const { kind, message } of errors) {
      this.#options.logger.debug("write failed", { object: key, kind, error: message });
      // Keep the first message. A refusal may quote our timestamps, and each new wording would cause another write.
      if (kind === "refused") this.#setRefusal(key, progress, progress.refusal ?? message);
    }
    const unavailable = errors.find(({ kind }) => kind === "unavailable");
    if (unavailable) this.#warnIfLasting(key, progress, unavailable.message);
    else progress.failing = undefined;
  }

  #warnIfLasting(key: ObjectKey, progress: Progress, message: string): void {
    const nowMs = this.#options.clock.nowMs();
    progress.failing ??= { warnAtMs: nowMs + FAILING_PATIENCE_MS };
    if (nowMs < progress.failing.warnAtMs) return;
    progress.failing = { warnAtMs: nowMs + FAILING_REPEAT_MS, warning: message };
    this.#options.logger.warn("writes keep failing; trying again", { object: key, error: message });
    this.#options.keepsFailing(key, message);
  }

  #wait(key: ObjectKey, progress: Progress, phase: Wait, delayMs: number): void {
    progress.phase = phase;
    progress.cancel = this.#options.clock.after(delayMs, () => {
      progress.phase = "idle";
      this.#options.replan(key);
    });
  }

  #setRefusal(key: ObjectKey, progress: Progress, message: string | undefined): void {
    if (progress.refusal === message) return;
    progress.refusal = message;
    this.#options.refusalChanged(key, message);
  }
}
