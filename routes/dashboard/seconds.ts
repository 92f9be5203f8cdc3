import type { LoadSample, RevisionHistory, RevisionReport } from "../../src/model/report.ts";

/** Samples come about once a second, so a longer silence means that the revision was idle. */
const IDLE_AFTER_MS = 2_500;

/** One sample for each of the last `count` seconds. Idle seconds have no sample, so theirs is made from the scale. */
export function lastSeconds(
  count: number,
  history: RevisionHistory,
  scale: RevisionReport["scale"],
  nowMs: number,
): LoadSample[] {
  return Array.from({ length: count }, (_, index) => {
    const atMs = nowMs - (count - 1 - index) * 1000;
    const sample = history.samples.findLast((sample) => sample.atMs <= atMs);
    if (sample && atMs - sample.atMs < IDLE_AFTER_MS) return sample;
    const next = history.decisions.find((decision) => decision.atMs > atMs);
    return {
      atMs,
      concurrency: 0,
      requests: 0,
      queued: 0,
      desired: next?.from ?? scale.desired,
      ready: next?.from ?? scale.ready,
    };
  });
}
