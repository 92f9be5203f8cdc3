import type { Cause } from "../../model/failure.ts";
import type { Timeouts } from "../../model/revision.ts";

/** How long an exchange has been at each stage. A stage that it is not in, or that is not timed here, is absent. */
export interface Elapsed {
  /** Since it arrived, until the response starts. */
  waitingMs?: number;
  /** Since it was sent to an instance, until the response starts. */
  unansweredMs?: number;
  /** Since a byte last moved in either direction, once it has been sent. */
  silentMs?: number;
}

/** The time limit that an exchange has passed, if any. */
export function limitPassed(timeouts: Timeouts, elapsed: Elapsed, queued: boolean): Cause | undefined {
  if (isOver(timeouts.requestMs, elapsed.waitingMs)) return queued ? "queue-timeout" : "request-timeout";
  if (isOver(timeouts.responseStartMs, elapsed.unansweredMs)) return "response-start-timeout";
  return isOver(timeouts.idleMs, elapsed.silentMs) ? "idle-timeout" : undefined;
}

/** A limit of 0 is off. */
function isOver(limitMs: number, elapsedMs = 0): boolean {
  return limitMs > 0 && elapsedMs >= limitMs;
}
