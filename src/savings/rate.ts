// What a workload is saving at one moment. These functions are pure.
import type { WorkloadState } from "../model/platform.ts";
import type { Reservation } from "../model/workload/resize.ts";

const NOTHING: Reservation = { cpuCores: 0, memoryBytes: 0 };

/** What one revision takes up. */
export interface Usage {
  state: "asleep" | "standby" | "awake";
  /** A request would wake it: a route leads to it, and it has not failed. */
  wakeable: boolean;
  /** Present while a route leads to it. */
  fullSize: Reservation | undefined;
  /** What its instances on standby reserve. */
  reserved: Reservation;
}

/** The reservation that a workload is doing without. */
export interface Rate extends Reservation {
  state: "asleep" | "standby";
}

/** An instance reserves its size until it is gone, so terminating ones count. */
export function usageOf(workload: WorkloadState | undefined, routed: boolean, failed: boolean): Usage {
  const { replicas = 0, instances = [], fullSize } = workload ?? {};
  const live = instances.filter(({ terminating }) => !terminating);
  const awake = replicas > live.length || instances.some(({ resized }) => resized?.kind !== "standby");
  return {
    state: awake ? "awake" : instances.length > 0 ? "standby" : "asleep",
    wakeable: workload !== undefined && routed && !failed,
    fullSize: routed ? fullSize : undefined,
    reserved: awake ? NOTHING : sum(instances.map(({ reserved }) => reserved ?? fullSize ?? NOTHING)),
  };
}

/** Absent while any revision is awake, or none could be woken. */
export function rateOf(revisions: readonly Usage[]): Rate | undefined {
  if (revisions.some(({ state }) => state === "awake") || !revisions.some(({ wakeable }) => wakeable)) return undefined;
  const full = fullSizeOf(revisions) ?? NOTHING;
  const reserved = sum(revisions.map((revision) => revision.reserved));
  return {
    state: revisions.some(({ state }) => state === "standby") ? "standby" : "asleep",
    cpuCores: Math.max(0, Number((full.cpuCores - reserved.cpuCores).toFixed(6))),
    memoryBytes: Math.max(0, full.memoryBytes - reserved.memoryBytes),
  };
}

/** The one instance that would be kept running. Where traffic is split, the smallest is the cautious choice. */
export function fullSizeOf(revisions: readonly Usage[]): Reservation | undefined {
  const sizes = revisions.flatMap(({ fullSize }) => fullSize ?? []);
  if (sizes.length <= 1) return sizes[0];
  return {
    cpuCores: Math.min(...sizes.map(({ cpuCores }) => cpuCores)),
    memoryBytes: Math.min(...sizes.map(({ memoryBytes }) => memoryBytes)),
  };
}

function sum(sizes: readonly Reservation[]): Reservation {
  return sizes.reduce(
    (total, size) => ({ cpuCores: total.cpuCores + size.cpuCores, memoryBytes: total.memoryBytes + size.memoryBytes }),
    NOTHING,
  );
}
