import type { LogFields, Logger } from "../model/logger.ts";
import type { Cause, Failure } from "../model/status/failure.ts";
import type { RevisionStats } from "../model/status/stats.ts";
import { Throttle } from "../model/util/throttle.ts";
import type { RevisionKey } from "../model/workload/revision.ts";

/** A line with the same cause and revision is logged only this often. */
const INTERVAL_MS = 10_000;

/** Where a failure happened, as far as the request had got. */
export interface FailureSite {
  revision?: RevisionKey;
  stats?: RevisionStats;
  instance?: string;
  address?: string;
  /** The request went back to the queue, so its client has not seen the failure. */
  retried?: boolean;
}

/** Counts every failure, and logs it unless the same one has just been logged. */
export class FailureLog {
  readonly counts: Partial<Record<Cause, number>> = {};
  readonly #logger: Logger;
  readonly #limit = new Throttle(INTERVAL_MS);

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  report(failure: Failure, { revision, stats, instance, address, retried = false }: FailureSite, nowMs: number): void {
    const { cause, blame, detail } = failure;
    this.counts[cause] = (this.counts[cause] ?? 0) + 1;
    const total = stats?.countFailure({ cause, lastAtMs: nowMs, instance, address, detail, retried });
    // Anyone can send a bad request, so those are left to the access log.
    if (blame === "client" || !this.#limit.allows(`${cause} ${revision}`, nowMs)) return;
    this.#logger.warn(failure.message, { cause, blame, revision, instance, address, detail, retried, total });
  }

  /** Logs what is no single request's failure, such as an overload. */
  warn(message: string, nowMs: number, fields?: LogFields): void {
    if (this.#limit.allows(`${message} ${fields?.revision}`, nowMs)) this.#logger.warn(message, fields);
  }
}
