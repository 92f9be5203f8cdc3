import type { LoadSample } from "../model/status/report.ts";
import { keepLatest } from "../model/util/keep-latest.ts";

/** One is taken each second. */
const KEPT_SAMPLES = 300;
const KEPT_MS = KEPT_SAMPLES * 1_000;
const SWEEP_MS = 60_000;

/**
 * The load of the revisions that have had some lately. A full list costs as much as all the rest of a sleeper, so it is
 * dropped once it is old. A sleeper has no timer, so that happens as other revisions add their samples.
 */
export class RecentSamples {
  readonly #lists = new Map<object, LoadSample[]>();
  #sweepAtMs = Number.NEGATIVE_INFINITY;

  of(revision: object): LoadSample[] {
    return this.#lists.get(revision) ?? [];
  }

  add(revision: object, sample: LoadSample): void {
    if (sample.atMs >= this.#sweepAtMs) this.#sweep(sample.atMs);
    const samples = this.of(revision);
    keepLatest(samples, sample, KEPT_SAMPLES);
    this.#lists.set(revision, samples);
  }

  forget(revision: object): void {
    this.#lists.delete(revision);
  }

  #sweep(nowMs: number): void {
    this.#sweepAtMs = nowMs + SWEEP_MS;
    for (const [revision, samples] of this.#lists) {
      if ((samples.at(-1)?.atMs ?? 0) < nowMs - KEPT_MS) this.forget(revision);
    }
  }
}
