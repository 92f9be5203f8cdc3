import type { Cancel, Clock } from "../model/clock.ts";

const SHORTEST_PAUSE_MS = 20;
/** A collection costs more as the heap grows, so the pause is this share of the time that has passed. */
const PAUSE_SHARE = 1 / 128;

/**
 * Collects garbage often, until it is cancelled. This is for loading. Left alone, the runtime lets the heap double or
 * triple between collections, and it never moves an object. What is loaded would then lie thinly spread among the
 * garbage, over pages that can never be given back. The collections run beside the event loop.
 */
export function collectGarbageOften(clock: Clock, collect = (): void => Bun.gc(false)): Cancel {
  const startedAtMs = clock.nowMs();
  let cancel: Cancel;
  const schedule = (): void => {
    cancel = clock.after(Math.max(SHORTEST_PAUSE_MS, (clock.nowMs() - startedAtMs) * PAUSE_SHARE), () => {
      collect();
      schedule();
    });
  };
  schedule();
  return () => cancel();
}
