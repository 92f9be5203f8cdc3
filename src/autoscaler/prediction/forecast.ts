// The method: be awake around each gap that has been seen, and after a request while the gaps are irregular.
import type { Forecast } from "../../model/workload/prediction.ts";
import type { Span } from "../spans.ts";
import { expectedGaps, type Gap, marginOf, matches, RECENT_GAPS, type RequestHistory } from "./gaps.ts";

const MINUTE_MS = 60_000;
/** With fewer gaps than this, the periods that most timers have are tried as well. */
const GAPS_TO_LEARN = 2;
const COMMON_PERIODS_MS = [15, 30, 60, 120].map((minutes) => minutes * MINUTE_MS);
/** The stay after an irregular request, with the default idle time of a minute. A shorter idle time shortens it. */
const SHORTEST_STAY_MS = 11 * MINUTE_MS;
const LONGEST_STAY_MS = 45 * MINUTE_MS;
/** A start often takes a little longer than usual. */
const START_ALLOWANCE = 1.25;
/** A regular request that fell due while no gateway ran is taken to have come, up to this many times in a row. */
const MOST_UNSEEN_REQUESTS = 8;

export interface Circumstances {
  wallMs: number;
  /** How long the revision stays awake after a request without prediction. */
  idleMs: number;
  /** How long it takes to start. */
  startMs: number;
  /** Requests before this time may have gone unseen. */
  watchedSinceMs: number;
}

export function forecastOf(history: RequestHistory | undefined, circumstances: Circumstances): Forecast {
  if (!history) return { pattern: "still learning, with no request yet", spans: [] };
  const { gaps } = history;
  const { wallMs, idleMs, startMs, watchedSinceMs } = circumstances;
  const periodMs = periodOf(history);
  const fromMs = history.lastRequestAtMs + unseenMs(watchedSinceMs - history.lastRequestAtMs, periodMs);

  const seen = expectedGaps(gaps).map(({ lengthMs }) => lengthMs);
  const lengths = gaps.length < GAPS_TO_LEARN ? [...seen, ...COMMON_PERIODS_MS] : seen;
  const spans = lengths
    .sort((one, other) => one - other)
    .map((lengthMs) => ({
      beginMs: fromMs + lengthMs - marginOf(lengthMs) - startMs * START_ALLOWANCE,
      endMs: fromMs + lengthMs + marginOf(lengthMs),
    }));
  const stay = { beginMs: history.lastRequestAtMs, endMs: history.lastRequestAtMs + stayMs(gaps, idleMs) };
  const all = joined([stay, ...spans], startMs);
  const over = all.every(({ endMs }) => endMs <= wallMs);
  // The revision stays awake for its idle time in any case.
  const added = all.filter(({ endMs }) => endMs > stay.beginMs + idleMs);
  return { pattern: patternOf(gaps, periodMs, over), spans: added };
}

/** The span that is under way, or else the next one. */
export function nextSpan({ spans }: Forecast, wallMs: number): Span | undefined {
  return spans.find(({ endMs }) => wallMs < endMs);
}

/** How long to stay awake after a request. A gap that matches no other suggests more of about that length or less. */
function stayMs(gaps: readonly Gap[], idleMs: number): number {
  const irregular = gaps
    .slice(-RECENT_GAPS)
    .filter((gap) => !gaps.some((other) => other !== gap && matches(gap.lengthMs, other)));
  if (gaps.length > 0 && irregular.length === 0) return idleMs;
  const stays = irregular
    .filter(({ lengthMs }) => lengthMs <= LONGEST_STAY_MS)
    .map(({ lengthMs }) => Math.min(LONGEST_STAY_MS, 2 * lengthMs));
  return Math.max(idleMs, SHORTEST_STAY_MS * Math.min(1, idleMs / MINUTE_MS), ...stays);
}

/**
 * The time from one run of requests to the next, if three of the last four gaps are alike. There is none once requests
 * have come for much longer without a gap.
 */
function periodOf({ gaps, lastRequestAtMs }: RequestHistory): number | undefined {
  const latest = gaps.slice(-4);
  const lengths = latest.map(({ lengthMs }) => lengthMs).sort((one, other) => one - other);
  const medianMs = lengths[lengths.length >> 1] ?? 0;
  const alike = latest.filter((gap) => matches(medianMs, gap));
  if (alike.length < Math.max(GAPS_TO_LEARN, latest.length * 0.75)) return undefined;
  const sinceGapMs = lastRequestAtMs - (latest.at(-1)?.endedAtMs ?? 0);
  if (sinceGapMs > 3 * medianMs) return undefined;
  // A run lasts from the end of one gap to the beginning of the next. A very long one hides a gap that nobody watched.
  const runs = latest
    .slice(1)
    .map(({ endedAtMs, lengthMs }, index) => endedAtMs - lengthMs - (latest[index]?.endedAtMs ?? 0))
    .filter((runMs) => runMs < medianMs - marginOf(medianMs));
  return meanOf(alike.map(({ lengthMs }) => lengthMs)) + meanOf(runs);
}

function meanOf(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value / values.length, 0);
}

/** How far past the last known request the last regular one must have come, in a time that nobody watched. */
function unseenMs(unwatchedMs: number, periodMs: number | undefined): number {
  if (periodMs === undefined) return 0;
  const requests = Math.floor(unwatchedMs / periodMs);
  return requests > 0 && requests <= MOST_UNSEEN_REQUESTS ? requests * periodMs : 0;
}

/** A sleep that would be shorter than the start after it saves too little. */
function joined(spans: readonly Span[], startMs: number): Span[] {
  const apart: Span[] = [];
  for (const { beginMs, endMs } of spans) {
    const last = apart.at(-1);
    if (last && beginMs <= last.endMs + startMs) last.endMs = Math.max(last.endMs, endMs);
    else apart.push({ beginMs, endMs });
  }
  return apart;
}

function patternOf(gaps: readonly Gap[], periodMs: number | undefined, over: boolean): string {
  if (periodMs !== undefined && over) return `requests came about every ${roughly(periodMs)}, but have stopped`;
  if (periodMs !== undefined) return `requests come about every ${roughly(periodMs)}`;
  if (gaps.length >= GAPS_TO_LEARN) return "requests come at no regular time";
  return `still learning, with ${gaps[0] ? `one gap of ${roughly(gaps[0].lengthMs)}` : "no gap"} between requests so far`;
}

function roughly(durationMs: number): string {
  const minutes = durationMs / MINUTE_MS;
  if (minutes < 1.9) return `${Math.round(minutes * 60)} s`;
  if (minutes < 115) return `${Math.round(minutes)} min`;
  return minutes < 47 * 60 ? `${Number((minutes / 60).toFixed(1))} h` : `${Number((minutes / 1_440).toFixed(1))} days`;
}
