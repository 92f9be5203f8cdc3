import type { FloorSource } from "../floor.ts";

/** As in Knative, the minimum applies only while a route names the revision. */
export const minScale: FloorSource = ({ spec: { routed, scaling } }) => {
  if (!routed) return undefined;
  const replicas = scaling.minScale;
  return { replicas, why: `min-scale is ${replicas}`, untilMs: Number.POSITIVE_INFINITY, showsAlternative: true };
};
