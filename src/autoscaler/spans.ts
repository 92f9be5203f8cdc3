// Turns the entries of a schedule into moments. All times here are by the wall clock.
import type { AwakeTimes, ScheduleEntry } from "../model/workload/schedule.ts";

/** One occurrence of an entry. It includes its beginning and not its end. */
export interface Span {
  beginMs: number;
  endMs: number;
}

/** A cache: the answer stays the same from `askedAtMs` until the span ends, so most steps look up no zone. */
const known = new WeakMap<ScheduleEntry, Span & { askedAtMs: number }>();

/** The span of this entry that is under way, or else the next one. */
export function spanAt(entry: ScheduleEntry, atMs: number): Span {
  const last = known.get(entry);
  if (last && last.askedAtMs <= atMs && atMs < last.endMs) return last;
  const span = { ...findSpan(entry, atMs), askedAtMs: atMs };
  known.set(entry, span);
  return span;
}

/** The next time at which a span begins or ends, or `awake-until` passes. Infinity if there is none. */
export function nextChangeMs({ schedule = [], awakeUntilMs = 0 }: AwakeTimes, atMs: number): number {
  const edges = schedule.map((entry) => spanAt(entry, atMs)).flatMap(({ beginMs, endMs }) => [beginMs, endMs]);
  return Math.min(...[...edges, awakeUntilMs].filter((edgeMs) => edgeMs > atMs));
}

function findSpan({ days, fromMinute, toMinute, zone }: ScheduleEntry, atMs: number): Span {
  const today = Temporal.Instant.fromEpochMilliseconds(Math.floor(atMs)).toZonedDateTimeISO(zone).toPlainDate();
  // A span that began yesterday may still be under way.
  for (let day = today.subtract({ days: 1 }); ; day = day.add({ days: 1 })) {
    if (!days.includes(day.dayOfWeek)) continue;
    const midnight = day.toPlainDateTime();
    const beginMs = momentOf(midnight.add({ minutes: fromMinute }), zone, "earlier");
    const endMs = momentOf(midnight.add({ minutes: toMinute }), zone, "later");
    if (endMs > atMs && endMs > beginMs) return { beginMs, endMs };
  }
}

/**
 * When the zone's clocks show this time. Where daylight saving repeats it, `which` chooses. Where it is skipped, the
 * answer is the moment of the jump, which keeps times in their order and adjoining spans together.
 */
function momentOf(time: Temporal.PlainDateTime, zone: string, which: "earlier" | "later"): number {
  const zoned = time.toZonedDateTime(zone, { disambiguation: which });
  if (zoned.toPlainDateTime().equals(time)) return zoned.epochMilliseconds;
  const beforeJump = time.toZonedDateTime(zone, { disambiguation: "earlier" });
  return (beforeJump.getTimeZoneTransition("next") ?? zoned).epochMilliseconds;
}
