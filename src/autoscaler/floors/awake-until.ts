import { formatAwakeUntil } from "../../model/workload/schedule.ts";
import type { FloorSource } from "../floor.ts";

/** `rouse wake` sets this time. Like `min-scale`, it needs a route. */
export const awakeUntil: FloorSource = ({ nowMs, wallMs, spec: { awakeUntilMs, routed } }) => {
  if (awakeUntilMs === undefined || awakeUntilMs <= wallMs || !routed) return undefined;
  const until = formatAwakeUntil(awakeUntilMs);
  const untilMs = nowMs + (awakeUntilMs - wallMs);
  return { replicas: 1, why: `awake-until is ${until}`, untilMs, cause: { kind: "command", until } };
};
