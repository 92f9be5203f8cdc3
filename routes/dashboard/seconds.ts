import type { LoadSample, RevisionHistory } from "../../src/model/status/report.ts";

/** Samples come about once a second, so a longer silence means that the revision was idle. */
const IDLE_AFTER_MS = 2_500;
const NO_LOAD = { concurrency: 0, requests: 0, queued: 0 };

/**
 * One sample for each of the last `count` seconds. An idle second has no sample of its own, so its instances are those
 * of the latest change before it. The seconds before `sinceMs`, of which the gateway has no record, are left out.
 */
export function lastSeconds(
  count: number,
  { samples, scaleChanges }: Pick<RevisionHistory, "samples" | "scaleChanges">,
  sinceMs: number,
  nowMs: number,
): LoadSample[] {
  const length = Math.max(1, Math.min(count, Math.floor((nowMs - sinceMs) / 1000)));
  return Array.from({ length }, (_, index) => {
    const atMs = nowMs - (length - 1 - index) * 1000;
    const latest = samples.findLast((sample) => sample.atMs <= atMs);
    const sample = latest && atMs - latest.atMs < IDLE_AFTER_MS ? latest : undefined;
    const scale = scaleChanges.findLast((change) => change.atMs <= atMs);
    return { ...NO_LOAD, ready: 0, desired: 0, ...sample, ...scale, atMs };
  });
}
