import { nextSpan } from "../autoscaler/prediction/forecast.ts";
import { type Moment, Predictor } from "../autoscaler/prediction/predictor.ts";
import type { Observation } from "../backend/step.ts";
import { type Clock, timestamp } from "../model/clock.ts";
import type { ObjectKey } from "../model/object.ts";
import type { Records } from "../model/records.ts";
import { inSlices } from "../model/util/slices.ts";
import {
  describePrediction,
  type Forecast,
  type PredictionPlan,
  type PredictionReport,
} from "../model/workload/prediction.ts";
import { idleLimitMs, workloadKeyOf } from "../model/workload/revision.ts";

/** While traffic moves to a new revision, a workload can be without one for a moment. It must not start afresh then. */
const KEPT_UNUSED_MS = 60_000;

interface Member {
  /** Asks for a step. */
  changed(): void;
}

interface Learner<Revision> {
  key: ObjectKey;
  predictor: Predictor;
  revisions: Set<Revision>;
}

/**
 * A `Predictor` for each workload with `rouse.dev/predict`, shared by the revisions that have its traffic. Followers
 * learn too, so that one which becomes the leader has missed nothing.
 */
export class Predictions<Revision extends Member> {
  readonly #clock: Clock;
  readonly #records: Records;
  readonly #forecastChanged: (revision: Revision, wallMs: number) => void;
  readonly #learners = new Map<ObjectKey, Learner<Revision>>();
  /** Since when a learner has had no revision, oldest first. */
  readonly #unused = new Map<ObjectKey, number>();
  readonly #members = new Map<Revision, { learner: Learner<Revision>; forecast: Forecast }>();

  constructor(
    { clock, records }: { clock: Clock; records: Records },
    forecastChanged: (revision: Revision, wallMs: number) => void,
  ) {
    this.#clock = clock;
    this.#records = records;
    this.#forecastChanged = forecastChanged;
    records.beforeWrite(() => this.#store());
    records.subscribe("prediction", (key) => this.#restore(key));
  }

  /** Call at each step. Returns the observation with the revision's forecast, if it is to have one. */
  observe(revision: Revision, seen: Observation, startMs: number | undefined): Observation {
    const { spec } = seen;
    if (!spec.predict || !spec.routed) {
      this.forget(revision);
      return seen;
    }
    const moment = { nowMs: this.#clock.nowMs(), wallMs: this.#clock.wallMs() };
    const learner = this.#join(revision, workloadKeyOf(spec), moment);
    const idleMs = idleLimitMs(spec);
    if (sawRequest(seen) && learner.predictor.requestArrived(moment, idleMs))
      for (const other of learner.revisions) if (other !== revision) other.changed();
    const forecast = learner.predictor.forecast(moment, idleMs, startMs);
    this.#members.set(revision, { learner, forecast });
    this.#forecastChanged(revision, moment.wallMs);
    return { ...seen, forecast };
  }

  forget(revision: Revision): void {
    const { learner } = this.#members.get(revision) ?? {};
    if (!learner) return;
    this.#members.delete(revision);
    learner.revisions.delete(revision);
    if (learner.revisions.size === 0) this.#unused.set(learner.key, this.#clock.nowMs());
    this.#dropUnused();
    this.#forecastChanged(revision, this.#clock.wallMs());
  }

  /** The next time at which one of the revision's spans begins or ends. Infinity if there is none. */
  nextChangeMs(revision: Revision, wallMs: number): number {
    const { forecast } = this.#members.get(revision) ?? {};
    const span = forecast && nextSpan(forecast, wallMs);
    if (!span) return Number.POSITIVE_INFINITY;
    return wallMs < span.beginMs ? span.beginMs : span.endMs;
  }

  report(revision: Revision, failed: boolean): PredictionReport | undefined {
    const { forecast } = this.#members.get(revision) ?? {};
    if (!forecast) return undefined;
    const plan = failed ? { pattern: forecast.pattern, paused: true } : planOf(forecast, this.#clock.wallMs());
    return { summary: describePrediction(plan, timestamp), ...plan };
  }

  #join(revision: Revision, key: ObjectKey, moment: Moment): Learner<Revision> {
    const known = this.#members.get(revision)?.learner;
    if (known?.key === key) return known;
    this.forget(revision);
    this.#dropUnused();
    this.#unused.delete(key);
    let learner = this.#learners.get(key);
    if (!learner) {
      learner = { key, predictor: new Predictor(moment), revisions: new Set() };
      learner.predictor.restore(this.#records.get("prediction", key));
      this.#learners.set(key, learner);
    }
    learner.revisions.add(revision);
    return learner;
  }

  #dropUnused(): void {
    for (const [key, sinceMs] of this.#unused) {
      if (this.#clock.nowMs() < sinceMs + KEPT_UNUSED_MS) return;
      this.#unused.delete(key);
      this.#learners.delete(key);
    }
  }

  #restore(key: ObjectKey): void {
    const learner = this.#learners.get(key);
    learner?.predictor.restore(this.#records.get("prediction", key));
    for (const revision of learner?.revisions ?? []) revision.changed();
  }

  /** A workload with no revision may have been deleted, and its record must not come back. */
  async #store(): Promise<void> {
    for await (const learners of inSlices([...this.#learners.values()])) {
      for (const { key, predictor, revisions } of learners) {
        const { record } = predictor;
        if (revisions.size === 0 || !record || Bun.deepEquals(record, this.#records.get("prediction", key))) continue;
        this.#records.set("prediction", key, record);
      }
    }
  }
}

function planOf(forecast: Forecast, wallMs: number): PredictionPlan {
  const { pattern } = forecast;
  const span = nextSpan(forecast, wallMs);
  if (!span) return { pattern };
  const { beginMs, endMs } = span;
  return wallMs < beginMs ? { pattern, wakeAtMs: Math.round(beginMs) } : { pattern, keptUntilMs: Math.round(endMs) };
}

/**
 * Requests are read from the samples of the load, so a warm request does nothing for prediction. The samples leave out
 * no-wake requests, and wake-ups that had no request. A peer's sample may be replaced before this replica takes its own.
 */
function sawRequest({ load, shares }: Observation): boolean {
  return (load.sample?.requests ?? 0) > 0 || shares.some(({ requests }) => requests > 0);
}
