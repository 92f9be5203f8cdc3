import type { Cancel, Clock } from "../model/clock.ts";
import type { ProbeResult } from "./strategy.ts";

export interface Pace {
  /** The wait after a failed attempt. */
  pauseMs(): number;
  /** How long to wait for an answer before starting another attempt beside the `open` ones. */
  overlapMs(open: number): number;
}

/** Past this many unanswered attempts, the oldest is given up. */
const MOST_OPEN = 32;

/**
 * Repeats an attempt until one passes. Attempts overlap, because a connection made just before an instance can answer
 * may hang for a second or for good, while a slow answer must still be waited for.
 */
export function repeatUntilPass(
  clock: Clock,
  pace: Pace,
  attempt: (signal: AbortSignal) => Promise<ProbeResult>,
  onResult: (result: ProbeResult) => void,
): Cancel {
  const open = new Set<AbortController>();
  let cancelNext: Cancel = () => {};

  const stop = (): void => {
    cancelNext();
    for (const controller of open) controller.abort();
    open.clear();
  };
  const start = (): void => {
    const [oldest] = open;
    if (oldest && open.size >= MOST_OPEN) {
      open.delete(oldest);
      oldest.abort();
    }
    const controller = new AbortController();
    open.add(controller);
    const cancelOverlap = clock.after(pace.overlapMs(open.size), start);
    cancelNext = cancelOverlap;
    void attempt(controller.signal).then((result) => {
      if (!open.delete(controller)) return;
      if (result.ok) stop();
      else if (cancelNext === cancelOverlap) {
        cancelOverlap();
        cancelNext = clock.after(pace.pauseMs(), start);
      }
      onResult(result);
    });
  };

  start();
  return stop;
}
