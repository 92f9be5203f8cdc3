import { initialTarget } from "../../model/workload/revision.ts";
import type { FloorSource } from "../floor.ts";

/** A new revision must reach its initial scale once to become Ready. */
export const initialScale: FloorSource = ({ spec, health }) => {
  if (health.wasReady || !health.starting) return undefined;
  const replicas = initialTarget(spec.scaling);
  return { replicas, why: `initial scale is ${replicas}`, untilMs: Number.POSITIVE_INFINITY };
};
