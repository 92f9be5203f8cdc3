/** Stops a timer. Calling it after the timer fired does nothing. */
export type Cancel = () => void;

/** Time as an input, so that decisions can be tested on a simulated clock. */
export interface Clock {
  /** Milliseconds since the epoch, with a fraction. Never runs backwards. */
  nowMs(): number;
  /**
   * The time that the machine's clock shows, for times that users name. It jumps when that clock is set or the machine
   * resumes from sleep, and `nowMs` and timers do not.
   */
  wallMs(): number;
  after(delayMs: number, callback: () => void): Cancel;
}

export function sleep(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}

/** The wait before retry number `attempt` (from 0): `firstMs`, doubling up to `maxMs`. */
export function backoffMs(attempt: number, firstMs: number, maxMs: number): number {
  return Math.min(maxMs, firstMs * 2 ** attempt);
}

/** The latest result, since many objects are stamped in the same second. They then also share the string. */
let stamped = { second: Number.NaN, text: "" };

/** RFC 3339 in whole seconds, as the API server stores time. */
export function timestamp(atMs: number): string {
  const second = Math.floor(atMs / 1000);
  if (second !== stamped.second) stamped = { second, text: `${new Date(atMs).toISOString().slice(0, 19)}Z` };
  return stamped.text;
}
