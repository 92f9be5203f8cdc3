// How the dashboard and the command line put savings into words. This file also runs in the browser.
import type { Savings, SavingsReport, SavingsTotal } from "../model/workload/savings.ts";

const NO_REQUEST = "no request set";
const HOUR_SECONDS = 3_600;
const GIB = 2 ** 30;
const AMOUNT = new Intl.NumberFormat("en", {
  maximumFractionDigits: 0,
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
});

/** Time asleep, time on standby, CPU saved and memory saved. */
export function workloadFigures(report: SavingsReport): string[] {
  return figures(report, report.fullSize?.cpuCores === 0, report.fullSize?.memoryBytes === 0);
}

export function totalFigures(total: SavingsTotal): string[] {
  const all = (count: number): boolean => count > 0 && count === total.workloads;
  return figures(total, all(total.withoutCpuRequest), all(total.withoutMemoryRequest));
}

/** As in `3h5m asleep, 10m0s on standby`. A time of less than a second is left out. */
export function describeIdleTime({ asleepSeconds, standbySeconds }: Savings): string {
  const spans = Object.entries({ asleep: asleepSeconds, "on standby": standbySeconds })
    .filter(([, seconds]) => seconds >= 1)
    .map(([state, seconds]) => `${formatSpan(seconds)} ${state}`);
  return spans.join(", ") || "has not slept yet";
}

export function missingRequestsNote({ withoutCpuRequest, withoutMemoryRequest }: SavingsTotal): string | undefined {
  const missing = Object.entries({ CPU: withoutCpuRequest, memory: withoutMemoryRequest })
    .filter(([, count]) => count > 0)
    .map(([resource, count]) => `${count} ${count === 1 ? "workload requests" : "workloads request"} no ${resource}`);
  if (missing.length === 0) return undefined;
  return `${missing.join(", and ")}. What is not set in resources.requests is not reserved, so sleeping saves none of it.`;
}

function figures(savings: Savings, noCpuRequest: boolean, noMemoryRequest: boolean): string[] {
  const { savedCpuCoreSeconds: cpu, savedMemoryByteSeconds: memory } = savings;
  return [
    formatSpan(savings.asleepSeconds),
    formatSpan(savings.standbySeconds),
    noCpuRequest && cpu === 0 ? NO_REQUEST : overTime(cpu, "core"),
    noMemoryRequest && memory === 0 ? NO_REQUEST : overTime(memory / GIB, "GiB"),
  ];
}

/** In its two largest units, as in `3d4h`. */
export function formatSpan(totalSeconds: number): string {
  const whole = (unitSeconds: number): number => Math.floor(totalSeconds / unitSeconds);
  const parts = [`${whole(86_400)}d`, `${whole(HOUR_SECONDS) % 24}h`, `${whole(60) % 60}m`, `${whole(1) % 60}s`];
  const first = parts.findIndex((part) => !part.startsWith("0"));
  return first < 0 ? "0s" : parts.slice(first, first + 2).join("");
}

/** Clouds price by the hour, but the first minutes would show as next to nothing in hours. */
function overTime(unitSeconds: number, unit: string): string {
  return unitSeconds < HOUR_SECONDS / 10
    ? `${AMOUNT.format(unitSeconds)} ${unit}-seconds`
    : `${AMOUNT.format(unitSeconds / HOUR_SECONDS)} ${unit}-hours`;
}
