import type { Forecast } from "../../model/workload/prediction.ts";
import { forecastOf } from "./forecast.ts";
import { afterRequest, mergeHistories, type RequestHistory } from "./gaps.ts";
import { fromRecord, toRecord } from "./record.ts";

/** Less than this is the ordinary correction of a clock, or the difference between two replicas' clocks. */
const CLOCK_JUMP_MS = 5_000;
/** One sample of the load can be seen by several steps. */
const SAME_REQUEST_MS = 500;

/** One moment by both of a `Clock`'s readings. */
export interface Moment {
  nowMs: number;
  wallMs: number;
}

/** Learns from one workload's requests, whichever of its revisions they are for. */
export class Predictor {
  #history: RequestHistory | undefined;
  #startMs: number | undefined;
  #watchedSinceMs: number;
  #wallAheadMs: number;

  constructor({ nowMs, wallMs }: Moment) {
    this.#watchedSinceMs = wallMs;
    this.#wallAheadMs = wallMs - nowMs;
  }

  /** What to store. Absent before the first request. */
  get record(): object | undefined {
    return toRecord({ history: this.#history, startMs: this.#startMs });
  }

  /** Takes a stored record, and keeps what this replica has seen since it was made. */
  restore(record: unknown): void {
    const { history, startMs } = fromRecord(record);
    if (history) this.#history = mergeHistories(history, this.#history);
    this.#startMs = startMs ?? this.#startMs;
  }

  /**
   * `idleMs` is how long the revision stays awake after a request without prediction. Returns false if the request has
   * been counted already.
   */
  requestArrived(moment: Moment, idleMs: number): boolean {
    this.#followClock(moment);
    if (this.#history && moment.wallMs < this.#history.lastRequestAtMs + SAME_REQUEST_MS) return false;
    this.#history = afterRequest(this.#history, moment.wallMs, { idleMs, watchedSinceMs: this.#watchedSinceMs });
    return true;
  }

  /** `startMs` is the revision's own usual start time. One that has none yet goes by the workload's last. */
  forecast(moment: Moment, idleMs: number, startMs: number | undefined): Forecast {
    this.#followClock(moment);
    this.#startMs = startMs ?? this.#startMs;
    const { wallMs } = moment;
    return forecastOf(this.#history, {
      wallMs,
      idleMs,
      startMs: this.#startMs ?? 0,
      watchedSinceMs: this.#watchedSinceMs,
    });
  }

  /** The wall clock jumps when it is set, and when the machine has been suspended. Neither makes a gap. */
  #followClock({ nowMs, wallMs }: Moment): void {
    if (Math.abs(wallMs - nowMs - this.#wallAheadMs) > CLOCK_JUMP_MS) this.#watchedSinceMs = wallMs;
    this.#wallAheadMs = wallMs - nowMs;
    const aheadMs = (this.#history?.lastRequestAtMs ?? 0) - wallMs;
    if (!this.#history || aheadMs <= CLOCK_JUMP_MS) return;
    // A request that seems to lie in the future would put off every prediction until then.
    const gaps = this.#history.gaps.map((gap) => ({ ...gap, endedAtMs: gap.endedAtMs - aheadMs }));
    this.#history = { lastRequestAtMs: wallMs - SAME_REQUEST_MS, gaps };
    this.#watchedSinceMs = wallMs;
  }
}
