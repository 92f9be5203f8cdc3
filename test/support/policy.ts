/** A `ScalePolicy` with Knative's defaults. */
export function policyWith(changes = {}) {
  return {
    metric: "concurrency",
    target: 70,
    minScale: 0,
    maxScale: 0,
    initialScale: 1,
    activationScale: 1,
    windowMs: 60_000,
    panicWindowMs: 6_000,
    panicThreshold: 2,
    scaleDownDelayMs: 0,
    retentionMs: 0,
    aggregation: "linear",
    maxScaleUpRate: 1000,
    maxScaleDownRate: 2,
    ...changes,
  };
}
