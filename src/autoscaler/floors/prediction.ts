import type { FloorSource } from "../floor.ts";
import { nextSpan } from "../prediction/forecast.ts";

/** A revision that has failed is left to the back-off of its retries. */
export const prediction: FloorSource = ({ nowMs, wallMs, forecast, spec, health }) => {
  if (!forecast || !spec.routed || health.failure) return undefined;
  const span = nextSpan(forecast, wallMs);
  if (!span || wallMs < span.beginMs) return undefined;
  const { pattern } = forecast;
  const untilMs = nowMs + (span.endMs - wallMs);
  const why = `a request is predicted: ${pattern}`;
  return { replicas: 1, why, untilMs, cause: { kind: "prediction", pattern }, standby: true };
};
