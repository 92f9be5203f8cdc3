// This file also runs in the browser.
import { describePrediction, type PredictionPlan } from "../model/workload/prediction.ts";
import { formatTime } from "./wording.ts";

/** A time further off than this is given with its day. */
const SOON_MS = 12 * 3_600_000;

/** The sentence that explains a prediction, in the reader's own time zone. */
export function predictionText(plan: PredictionPlan, nowMs: number): string {
  return describePrediction(plan, (atMs) =>
    atMs < nowMs + SOON_MS ? formatTime(atMs) : `${formatTime(atMs)} on ${new Date(atMs).toDateString().slice(0, 10)}`,
  );
}
