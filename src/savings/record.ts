import { z } from "zod";
import { NO_SAVINGS, type Savings, savingsFrom } from "../model/workload/savings.ts";

/** Far beyond any real figure, and small enough that sums and products stay finite. */
const amount = z.number().min(0).max(1e30);
const seconds = z.number().min(0).max(1e10);

const recordSchema = z.object({
  version: z.literal(1),
  asleepSeconds: seconds,
  standbySeconds: seconds,
  savedCpuCoreSeconds: amount,
  savedMemoryByteSeconds: amount,
  /** The uptime at which those totals were right. */
  atSeconds: seconds,
  /** What the workload has been saving since. */
  rate: z.object({ state: z.enum(["asleep", "standby"]), cpuCores: amount, memoryBytes: amount }).optional(),
});

const uptimeSchema = z.object({ version: z.literal(1), seconds });

/** A workload's totals and its open interval, so that it needs no write while it sleeps. */
export type SavingsRecord = z.infer<typeof recordSchema>;

export const EMPTY_RECORD: SavingsRecord = { version: 1, ...NO_SAVINGS, atSeconds: 0 };

export function parseRecord(value: unknown): SavingsRecord | undefined {
  return recordSchema.safeParse(value).data;
}

export function parseUptime(value: unknown): number | undefined {
  return uptimeSchema.safeParse(value).data?.seconds;
}

export function savingsAt(record: SavingsRecord, nowSeconds: number): Savings {
  const { rate, atSeconds } = record;
  const perSecond: Savings = {
    asleepSeconds: Number(rate?.state === "asleep"),
    standbySeconds: Number(rate?.state === "standby"),
    savedCpuCoreSeconds: rate?.cpuCores ?? 0,
    savedMemoryByteSeconds: rate?.memoryBytes ?? 0,
  };
  return savingsFrom((name) => record[name] + perSecond[name] * Math.max(0, nowSeconds - atSeconds));
}
