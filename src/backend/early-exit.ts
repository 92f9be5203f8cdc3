import type { Crash } from "../model/workload/instance.ts";

/** A program that could not reach its dependencies may take this long after they are ready to give up and exit. */
const LATE_EXIT_MS = 60_000;

/** Tells which exits of one instance are explained by its having started before its dependencies were ready. */
export class EarlyExits {
  /** When the dependencies became ready, or Infinity while they are not. Absent for a run that began after that. */
  #readyAtMs: number | undefined;

  follow(dependenciesReady: boolean, nowMs: number): void {
    if (!dependenciesReady) this.#readyAtMs = Number.POSITIVE_INFINITY;
    else if (this.#readyAtMs !== undefined) this.#readyAtMs = Math.min(this.#readyAtMs, nowMs);
  }

  /** Ask once for each crash. It goes by the crash's own time, because the news of one can come seconds late. */
  excuses({ atMs }: Crash, nowMs: number): boolean {
    const readyAtMs = this.#readyAtMs;
    if (readyAtMs === undefined || nowMs > readyAtMs + LATE_EXIT_MS) return false;
    if (atMs > readyAtMs) this.#readyAtMs = undefined;
    return true;
  }
}
