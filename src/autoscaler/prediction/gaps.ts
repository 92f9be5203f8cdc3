// What prediction remembers of a workload's requests. All times are by the wall clock.

/** A time without requests that was long enough for the workload to sleep, from one arrival to the next. */
export interface Gap {
  lengthMs: number;
  endedAtMs: number;
}

export interface RequestHistory {
  lastRequestAtMs: number;
  /** Oldest first. */
  gaps: readonly Gap[];
}

/** This many of the latest gaps are always kept. They show whether requests are regular at present. */
export const RECENT_GAPS = 16;
export const MOST_GAPS = 32;
/** A gap is no longer expected once this many later ones have lasted as long. Any that match it take its place. */
const TRIES = 8;
const DAY_MS = 86_400_000;
/** Long enough for a weekly timer. */
export const LONGEST_GAP_MS = 8 * DAY_MS;
const OLDEST_GAP_MS = 15 * DAY_MS;

/**
 * How much earlier or later than a remembered gap a request may come and still match it. Timers that go by the minute
 * are often a minute off, and arrivals are noticed up to two seconds late.
 */
export function marginOf(lengthMs: number): number {
  return Math.max(lengthMs / 100, Math.min(65_000, 2_000 + lengthMs / 4));
}

export function matches(lengthMs: number, gap: Gap): boolean {
  return Math.abs(gap.lengthMs - lengthMs) <= marginOf(lengthMs);
}

/**
 * The gaps that may well come again. A short gap says nothing about a longer one, so a daily job's many short pauses
 * do not push out the day between its runs.
 */
export function expectedGaps(gaps: readonly Gap[]): Gap[] {
  return gaps.filter(({ lengthMs }, index) => {
    const shortestMatchMs = lengthMs - marginOf(lengthMs);
    return gaps.slice(index + 1).filter((later) => later.lengthMs >= shortestMatchMs).length < TRIES;
  });
}

/** The history after a request. A gap counts if it is longer than `idleMs` and began after `watchedSinceMs`. */
export function afterRequest(
  before: RequestHistory | undefined,
  atMs: number,
  { idleMs, watchedSinceMs }: { idleMs: number; watchedSinceMs: number },
): RequestHistory {
  if (!before || atMs - before.lastRequestAtMs > LONGEST_GAP_MS) return { lastRequestAtMs: atMs, gaps: [] };
  const lengthMs = atMs - before.lastRequestAtMs;
  const counts = lengthMs > idleMs && before.lastRequestAtMs >= watchedSinceMs;
  const gaps = counts ? worthKeeping([...before.gaps, { lengthMs, endedAtMs: atMs }]) : before.gaps;
  return { lastRequestAtMs: atMs, gaps: gaps.filter(({ endedAtMs }) => atMs - endedAtMs < OLDEST_GAP_MS) };
}

/** What another replica has stored, followed by what this one has seen since. */
export function mergeHistories(stored: RequestHistory, own: RequestHistory | undefined): RequestHistory {
  if (!own) return stored;
  // Two replicas notice the same request at slightly different times.
  const later = own.gaps.filter(({ endedAtMs, lengthMs }) => endedAtMs - lengthMs / 2 > stored.lastRequestAtMs);
  const lastRequestAtMs = Math.max(stored.lastRequestAtMs, own.lastRequestAtMs);
  return { lastRequestAtMs, gaps: worthKeeping([...stored.gaps, ...later]) };
}

function worthKeeping(gaps: readonly Gap[]): Gap[] {
  const expected = expectedGaps(gaps);
  return gaps.filter((gap, index) => index >= gaps.length - RECENT_GAPS || expected.includes(gap)).slice(-MOST_GAPS);
}
