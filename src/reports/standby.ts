// This file also runs in the browser.
import type { StandbyReport } from "../model/status/report.ts";
import { formatCpu, formatMemory } from "../model/workload/resources.ts";
import { formatTime } from "./wording.ts";

/** Since when, until when, and at what size. */
export function describeStandby({ sinceMs, untilMs, reserved }: StandbyReport, nowMs: number): string {
  const timeOf = (atMs: number): string => {
    const day = new Date(atMs).toDateString();
    return day === new Date(nowMs).toDateString() ? formatTime(atMs) : `${day} ${formatTime(atMs)}`;
  };
  const memory = reserved?.memoryBytes ? ` and ${formatMemory(reserved.memoryBytes)} of memory` : "";
  return [
    `since ${timeOf(sinceMs)}`,
    untilMs === undefined ? "with no end set" : `until ${timeOf(untilMs)}`,
    reserved ? `reserving ${formatCpu(reserved.cpuCores)} CPU${memory}` : "at its full size",
  ].join(", ");
}
