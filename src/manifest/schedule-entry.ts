// The grammar of one entry of a schedule. Each function returns a string in place of its result to say what is wrong.
import { MINUTES_IN_DAY, type ScheduleEntry } from "../model/workload/schedule.ts";
import { formatDuration } from "./duration.ts";
import { quote } from "./findings.ts";
import { didYouMean } from "./suggest.ts";

const FORM = 'write DAYS FROM-TO ZONE, such as "Mon-Fri 08:00-18:00 Europe/Berlin"';
const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const SHORT_DAYS = DAYS.map((day) => day.slice(0, 3));
const CRON = /^(@[a-z]+|(CRON_)?TZ=|[\d*][\d*,/-]* [\d*][\d*,/-]* [\d*?])/i;
const HOURS = /^(\d\d?):(\d\d)-(\d\d?):(\d\d)$/;
const MOST_REPLICAS = 2 ** 31 - 1;
/** IANA has these names for fixed offsets, but people write them for the time of a place. */
const WINTER_TIMES: Record<string, string> = {
  EST: "America/New_York",
  MST: "America/Denver or America/Phoenix",
  HST: "Pacific/Honolulu or America/Adak",
  GMT: "Europe/London or UTC",
};

/** Takes text that is trimmed and has single spaces. */
export function parseScheduleEntry(text: string): ScheduleEntry | string {
  if (CRON.test(text)) return `looks like cron, which names moments and not hours; ${FORM}`;
  if (/(?!-)[\p{Pd}\u2212]/u.test(text)) return 'has a typographic dash; write a plain "-"';
  const tight = text.replace(/ ?([,=-]) ?/g, "$1");
  if ((tight.match(/\d:\d\d-\d\d?:\d/g) ?? []).length > 1)
    return 'has more than one span of hours; give each its own entry, with ";" between them';

  const [times = "", ...counts] = tight.split("=");
  const [daysText = "", hoursText, zoneText, ...extra] = times.split(" ");
  if (/^\d\d?:/.test(daysText)) return "does not begin with days; write Mon-Sun for every day";
  if (hoursText === undefined) return `is not a schedule; ${FORM}`;
  const days = parseDays(daysText);
  if (typeof days === "string") return days;
  const hours = parseHours(hoursText);
  if (typeof hours === "string") return hours;
  if (zoneText === undefined) return "has no time zone; add one such as Europe/Berlin or UTC";
  const zone = parseZone([zoneText, ...extra]);
  if (typeof zone === "string") return zone;
  const replicas = counts.length > 0 ? parseReplicas(counts.join("=")) : 1;
  if (typeof replicas === "string") return replicas;
  return { text, days, ...hours, ...zone, replicas };
}

/** Says where a valid entry probably does not mean what its writer thinks. */
export function doubtsAbout({ text, fromMinute, toMinute, zone }: ScheduleEntry): string[] {
  const doubts: string[] = [];
  const [, hour = "", past] = /- ?(\d\d?):(\d\d)/.exec(text) ?? [];
  const couldBePm = fromMinute < 13 * 60 && toMinute > MINUTES_IN_DAY && Number(hour) >= 1 && Number(hour) < 12;
  // A day that ends at 01:00 or 02:00 is likely meant, if it is written as on the 24-hour clock.
  if (couldBePm && !["01", "02"].includes(hour)) {
    const span = `runs overnight, for ${formatDuration((toMinute - fromMinute) * 60_000)}`;
    doubts.push(`${span}; to end it on the same day, write ${Number(hour) + 12}:${past}`);
  }
  const [, sign, hours] = /^Etc\/GMT([+-])([1-9]\d?)$/.exec(zone) ?? [];
  if (sign) {
    const offset = `UTC${sign === "+" ? "-" : "+"}${hours}`;
    doubts.push(`is in ${offset}, since Etc/GMT names have the opposite sign; write a place, such as Europe/Berlin`);
  }
  const place = WINTER_TIMES[zone];
  if (place) doubts.push(`has the time zone ${zone}, which ignores daylight saving; write one such as ${place}`);
  return doubts;
}

function parseDays(text: string): number[] | string {
  const days = new Set<number>();
  for (const range of text.split(",")) {
    const words = range.split("-");
    const unknown = words.find((word) => dayIndex(word) < 0);
    if (unknown !== undefined || words.length > 2) {
      const hint = unknown && didYouMean(unknown, [...SHORT_DAYS, ...DAYS]);
      return `has the unknown day ${quote(unknown ?? range)}; ${hint || "write days as in Mon-Fri, Sat,Sun or Mon-Sun"}`;
    }
    const [first = 0, last = first] = words.map(dayIndex);
    for (let offset = 0; offset <= (last - first + 7) % 7; offset++) days.add(((first + offset) % 7) + 1);
  }
  return [...days].sort();
}

function dayIndex(word: string): number {
  const lower = word.toLowerCase();
  return DAYS.findIndex((day) => [day.toLowerCase(), day.toLowerCase().slice(0, 3)].includes(lower));
}

function parseHours(text: string): Pick<ScheduleEntry, "fromMinute" | "toMinute"> | string {
  if (dayIndex(text.split(/[,-]/)[0] ?? "") >= 0) return "has a space between days; put commas there, as in Mon,Wed";
  const match = HOURS.exec(text);
  if (!match) return `has ${quote(text)} for its hours; write HH:MM-HH:MM on the 24-hour clock, such as 08:00-18:00`;
  const [fromHour = 0, fromPast = 0, toHour = 0, toPast = 0] = match.slice(1).map(Number);
  const [fromMinute, toMinute] = [fromHour * 60 + fromPast, toHour * 60 + toPast];
  if (Math.max(fromPast, toPast) > 59 || Math.max(fromMinute, toMinute) > MINUTES_IN_DAY)
    return "has a time that does not exist; times run from 00:00 to 24:00, and 22:00-02:00 goes over midnight";
  if (fromMinute === MINUTES_IN_DAY) return "begins at 24:00, which only ends a day; write 00:00 on the next day";
  if (fromMinute === toMinute) return "ends when it begins; write 00:00-24:00 for a whole day";
  return { fromMinute, toMinute: toMinute < fromMinute ? toMinute + MINUTES_IN_DAY : toMinute };
}

function parseZone(words: string[]): Pick<ScheduleEntry, "zone"> | string {
  const [first = "", ...extra] = words;
  const zone = zoneNamed(first);
  if (zone && extra.length === 0) return { zone };
  if (zone) return `has ${quote(extra.join(" "))} after its time zone; only a number of instances may follow, as in =2`;
  const text = words.join(" ");
  const known = Intl.supportedValuesOf("timeZone");
  const city = known.find((name) => name.toLowerCase().endsWith(`/${words.join("_").toLowerCase()}`));
  const hint = didYouMean(city ?? text, known) ?? "write its IANA name, such as Europe/Berlin, America/New_York or UTC";
  return `has the unknown time zone ${quote(text)}; ${hint}`;
}

function zoneNamed(name: string): string | undefined {
  // Temporal also takes an offset or a whole timestamp as a zone, and neither follows daylight saving.
  if (!/^[a-z][\w/+-]*$/i.test(name)) return undefined;
  try {
    return new Temporal.ZonedDateTime(0n, name).timeZoneId;
  } catch {
    return undefined;
  }
}

function parseReplicas(text: string): number | string {
  if (/^0+$/.test(text))
    return "asks for no instances; list only the hours in which it is awake, since it sleeps outside them anyway";
  if (/^\d+$/.test(text) && Number(text) <= MOST_REPLICAS) return Number(text);
  return `has ${quote(text)} after "="; write the fewest instances as a whole number, such as =2`;
}
