import type { Clock } from "./clock.ts";
import type { Logger } from "./logger.ts";
import { keyOf, type ObjectRef } from "./object.ts";
import type { Notice } from "./platform.ts";
import { messageOf } from "./util/errors.ts";
import { Throttle } from "./util/throttle.ts";

/** The kinds of work that run behind the fault boundary. Each is a label of `rouse_faults_total`. */
const FAULT_AREAS = [
  "watch",
  "plan",
  "effect",
  "step",
  "probe",
  "diagnosis",
  "instance",
  "dial",
  "connection",
  "request",
  "telemetry",
  "admin",
  "peer",
  "records",
] as const;
export type FaultArea = (typeof FAULT_AREAS)[number];

/** A fault that repeats is counted each time, but logged and recorded only this often. */
const REPORT_INTERVAL_MS = 10_000;

/**
 * Takes the exceptions that nobody expected, from work that was done for one object or one connection. Every replica
 * sees the same objects, so an exception that ended one process would end them all. The caller tries the work again.
 */
export class Faults {
  readonly counts = Object.fromEntries(FAULT_AREAS.map((area) => [area, 0])) as Record<FaultArea, number>;
  /** Puts a Warning on the object. The gateway sets this later, because making the platform needs `Faults`. */
  record: (notice: Notice) => void = () => {};

  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #limit = new Throttle(REPORT_INTERVAL_MS);

  constructor(clock: Clock, logger: Logger) {
    this.#clock = clock;
    this.#logger = logger;
  }

  /** Counts and logs the exception, and records it on the object if there is one. */
  report(area: FaultArea, error: unknown, about?: ObjectRef): void {
    const logged = this.log(area, "unexpected error", error, about);
    if (logged && about) this.record({ about, type: "Warning", ...faultProblem(error) });
  }

  /** Counts and logs, for a caller that records its own Warning. Returns false if the log line was rate-limited. */
  log(area: FaultArea, message: string, error: unknown, about?: ObjectRef): boolean {
    this.counts[area]++;
    const object = about && keyOf(about);
    if (!this.#limit.allows(`${area} ${object}`, this.#clock.nowMs())) return false;
    const stack = error instanceof Error ? error.stack : undefined;
    this.#logger.error(message, { area, object, error: messageOf(error), stack });
    return true;
  }
}

export function faultProblem(error: unknown): { reason: "InternalError"; message: string } {
  return { reason: "InternalError", message: `Rouse met an unexpected error and will try again: ${messageOf(error)}` };
}

/** Runs `work`, and gives `onFault` whatever it throws or its promise rejects with. */
export function guard(work: () => unknown, onFault: (error: unknown) => void): void {
  try {
    const result = work();
    if (result instanceof Promise) result.catch(onFault);
  } catch (error) {
    onFault(error);
  }
}

/** A clock whose timers run under `guard`. */
export function guardedClock(clock: Clock, onFault: (error: unknown) => void): Clock {
  return {
    nowMs: () => clock.nowMs(),
    wallMs: () => clock.wallMs(),
    after: (delayMs, callback) => clock.after(delayMs, () => guard(callback, onFault)),
  };
}
