import type { Clock } from "../src/model/clock.ts";

/** For what takes a step for each object to read. All who ask share one reading, until it has been kept for `keptMs`. */
export function sharedReading<T>(clock: Clock, read: () => Promise<T>, keptMs: (value: T) => number): () => Promise<T> {
  let kept: Promise<T> | undefined;
  const forget = (): void => {
    kept = undefined;
  };
  return () => {
    if (kept) return kept;
    kept = read();
    kept.then((value) => clock.after(keptMs(value), forget), forget);
    return kept;
  };
}
