// The form in which `Records` keeps what has been learnt. A change that an earlier release would misread needs a new version.
import { z } from "zod";
import { LONGEST_GAP_MS, MOST_GAPS, type RequestHistory } from "./gaps.ts";

export interface Learnt {
  history?: RequestHistory;
  /** How long the workload usually takes to start. */
  startMs?: number;
}

const wholeUpTo = (most: number): z.ZodNumber => z.number().int().min(0).max(most);
const LATEST_SECOND = Date.UTC(10_000) / 1_000;

const recordSchema = z.object({
  version: z.literal(1),
  /** In seconds since the epoch. */
  lastRequest: wholeUpTo(LATEST_SECOND),
  /** Each gap's length, and how long before the last request it ended, in seconds. */
  gaps: z.array(z.tuple([wholeUpTo(LONGEST_GAP_MS / 1_000), wholeUpTo(LATEST_SECOND)])).max(MOST_GAPS),
  startMs: wholeUpTo(86_400_000).optional(),
});

export function toRecord({ history, startMs }: Learnt): z.infer<typeof recordSchema> | undefined {
  if (!history) return undefined;
  const { lastRequestAtMs, gaps } = history;
  const seconds = (durationMs: number): number => Math.max(0, Math.round(durationMs / 1_000));
  return {
    version: 1,
    lastRequest: seconds(lastRequestAtMs),
    gaps: gaps.map(({ lengthMs, endedAtMs }) => [seconds(lengthMs), seconds(lastRequestAtMs - endedAtMs)]),
    ...(startMs !== undefined && { startMs: Math.round(startMs) }),
  };
}

/** A damaged record, or one of a later version, is as good as none. */
export function fromRecord(value: unknown): Learnt {
  const { data } = recordSchema.safeParse(value);
  if (!data) return {};
  const { lastRequest, startMs } = data;
  const gaps = data.gaps.map(([length, age]) => ({ lengthMs: length * 1_000, endedAtMs: (lastRequest - age) * 1_000 }));
  return { history: { lastRequestAtMs: lastRequest * 1_000, gaps }, startMs };
}
