import type { Cancel, Clock } from "../../model/clock.ts";
import { guard } from "../../model/faults.ts";
import type { ProbeResult } from "../strategy.ts";

export interface Pace {
  /** The wait after a failed attempt. */
  pauseMs(): number;
  /** How long to wait for an answer before starting another attempt beside the `open` ones. */
  overlapMs(open: number): number;
}

/**
 * With this many attempts unanswered, the second oldest is dropped. The oldest stays, so that its timeout is reported.
 */
const MOST_OPEN = 32;

/**
 * Repeats an attempt until one passes. Attempts overlap, because a connection made just before an instance can answer
 * may hang for a second or for good, while a slow answer must still be waited for. An exception ends them all.
 */
export function repeatUntilPass(
  clock: Clock,
  pace: Pace,
  attempt: (signal: AbortSignal) => Promise<ProbeResult>,
  onResult: (result: ProbeResult) => void,
  onFault: (error: unknown) => void,
): Cancel {
  const open = new Set<AbortController>();
  let cancelNext: Cancel = () => {};

  const stop = (): void => {
    cancelNext();
    for (const controller of open) controller.abort();
    open.clear();
  };
  const run = async (): Promise<void> => {
    const [, secondOldest] = open;
    if (secondOldest && open.size >= MOST_OPEN) {
      open.delete(secondOldest);
      secondOldest.abort();
    }
    const controller = new AbortController();
    open.add(controller);
    const cancelOverlap = clock.after(pace.overlapMs(open.size), start);
    cancelNext = cancelOverlap;
    const result = await attempt(controller.signal);
    if (!open.delete(controller)) return;
    if (result.ok) stop();
    else if (cancelNext === cancelOverlap) {
      cancelOverlap();
      cancelNext = clock.after(pace.pauseMs(), start);
    }
    onResult(result);
  };
  const start = (): void =>
    guard(run, (error) => {
      stop();
      onFault(error);
    });

  start();
  return stop;
}
