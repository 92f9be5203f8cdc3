/** One entry of a schedule: the same hours on some days of the week. */
export interface ScheduleEntry {
  /** As the user wrote it, with single spaces. */
  text: string;
  /** The days on which a span begins, in rising order. Monday is 1 and Sunday is 7. */
  days: number[];
  /** Minutes after the midnight that begins the day, as the zone's clocks show them. */
  fromMinute: number;
  /** Counted from the same midnight, so it is above 1440 for a span that ends on the next day. */
  toMinute: number;
  /** A name that `Temporal` takes as a time zone. */
  zone: string;
  /** The fewest instances. */
  replicas: number;
}

/** When a revision is awake whether or not requests come. */
export interface AwakeTimes {
  /** Never empty. */
  schedule?: ScheduleEntry[];
  /** The revision does not sleep before this time, by the wall clock. */
  awakeUntilMs?: number;
}

export const MINUTES_IN_DAY = 1_440;

/** The times at which any of these is awake. */
export function combineAwakeTimes(all: readonly AwakeTimes[]): AwakeTimes {
  const entries = new Map(all.flatMap(({ schedule = [] }) => schedule).map((entry) => [entry.text, entry]));
  const untils = all.flatMap(({ awakeUntilMs }) => awakeUntilMs ?? []);
  return {
    ...(entries.size > 0 && { schedule: [...entries.values()] }),
    ...(untils.length > 0 && { awakeUntilMs: Math.max(...untils) }),
  };
}

/** In UTC, with a fraction of a second only if it has one. */
export function formatAwakeUntil(atMs: number): string {
  return new Date(atMs).toISOString().replace(".000Z", "Z");
}
