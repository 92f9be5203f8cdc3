import type { AwakeTimes, ScheduleEntry } from "../model/workload/schedule.ts";
import type { AnnotationReader } from "./annotation-reader.ts";
import { quote } from "./findings.ts";
import { ANNOTATIONS } from "./names.ts";
import { doubtsAbout, parseScheduleEntry } from "./schedule-entry.ts";

/** Each entry is looked at in every step of its revision. */
const MOST_ENTRIES = 100;

const DATE_AND_TIME = String.raw`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?`;
const RFC_3339 = new RegExp(String.raw`^${DATE_AND_TIME}(Z|[+-]\d\d:\d\d)$`, "i");
const WITHOUT_OFFSET = new RegExp(`^${DATE_AND_TIME}$`, "i");

/** A `maxScale` of 0 is no limit. */
export function readAwakeTimes(reader: AnnotationReader, maxScale = 0): AwakeTimes {
  const schedule = readSchedule(reader, maxScale);
  const awakeUntilMs = readAwakeUntil(reader);
  return { ...(schedule.length > 0 && { schedule }), ...(awakeUntilMs !== undefined && { awakeUntilMs }) };
}

function readSchedule(reader: AnnotationReader, maxScale: number): ScheduleEntry[] {
  const text = reader.text(ANNOTATIONS.schedule);
  if (text === undefined) return [];
  const field = reader.field(ANNOTATIONS.schedule);
  const written = text
    .split(/[;\r\n]/)
    .map((entry) => entry.trim().replace(/\s+/g, " "))
    .filter(Boolean);
  if (written.length > MOST_ENTRIES)
    field.invalidValue(`has ${written.length} entries, and only the first ${MOST_ENTRIES} apply`);
  return written.slice(0, MOST_ENTRIES).flatMap((each) => {
    const entry = parseScheduleEntry(each);
    if (typeof entry === "string") {
      field.invalidValue(`${quote(each)} ${entry}`);
      return [];
    }
    for (const doubt of doubtsAbout(entry)) field.warn(`${quote(each)} ${doubt}`, "UnusualValue");
    // The entry is kept, since its owner wants the revision awake then, and the scale decision applies the limit.
    if (maxScale > 0 && entry.replicas > maxScale)
      field.invalidValue(`${quote(each)} asks for more instances than max-scale (${maxScale}) allows; lower it`);
    return [entry];
  });
}

function readAwakeUntil(reader: AnnotationReader): number | undefined {
  const text = reader.text(ANNOTATIONS.awakeUntil)?.trim();
  if (!text) return undefined;
  const parsed = parseTimestamp(text);
  if (typeof parsed === "number") return parsed;
  reader.field(ANNOTATIONS.awakeUntil).invalidValue(`${quote(text)} ${parsed}`);
  return undefined;
}

/** Milliseconds since the epoch from RFC 3339. A string in place of the result says what is wrong with the text. */
export function parseTimestamp(text: string): number | string {
  if (WITHOUT_OFFSET.test(text)) return "has no offset; end it with Z for UTC, or with one such as +01:00";
  if (!RFC_3339.test(text))
    return 'is not an RFC 3339 time; write one such as "2027-01-05T15:30:00Z", or let rouse wake set it';
  try {
    // RFC 3339 allows any number of decimals, and Temporal only nine.
    return Temporal.Instant.from(text.replace(/(\.\d{3})\d+/, "$1")).epochMilliseconds;
  } catch {
    return "names a date or time that does not exist";
  }
}
