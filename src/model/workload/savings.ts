import type { ObjectRef } from "../object.ts";
import type { Reservation } from "./resize.ts";

/** What has been saved against keeping one instance running. docs/reference/savings.md has the arithmetic. */
export interface Savings {
  asleepSeconds: number;
  standbySeconds: number;
  savedCpuCoreSeconds: number;
  savedMemoryByteSeconds: number;
}

/** The savings of one workload. A Knative Service's revisions count together. */
export interface SavingsReport extends Savings {
  kind: string;
  namespace: string;
  name: string;
  /** What one instance reserves. An amount is 0 if the template has no request for it. */
  fullSize?: Reservation;
}

export interface SavingsTotal extends Savings {
  workloads: number;
  /** How many of them have no request for CPU, and for memory, and so save none. */
  withoutCpuRequest: number;
  withoutMemoryRequest: number;
}

export type WorkloadFilter = (workload: ObjectRef) => boolean;

export const NO_SAVINGS: Savings = {
  asleepSeconds: 0,
  standbySeconds: 0,
  savedCpuCoreSeconds: 0,
  savedMemoryByteSeconds: 0,
};

/** Builds savings from a function of each figure's name, and rounds them to what is worth storing and showing. */
export function savingsFrom(figure: (name: keyof Savings) => number): Savings {
  const thousandths = (name: keyof Savings): number => Math.round(figure(name) * 1_000) / 1_000;
  return {
    asleepSeconds: thousandths("asleepSeconds"),
    standbySeconds: thousandths("standbySeconds"),
    savedCpuCoreSeconds: thousandths("savedCpuCoreSeconds"),
    savedMemoryByteSeconds: Math.round(figure("savedMemoryByteSeconds")),
  };
}

export function totalOf(reports: readonly SavingsReport[]): SavingsTotal {
  const sum = (amount: (report: SavingsReport) => number): number =>
    reports.reduce((total, report) => total + amount(report), 0);
  return {
    ...savingsFrom((name) => sum((report) => report[name])),
    workloads: reports.length,
    withoutCpuRequest: sum(({ fullSize }) => Number(fullSize?.cpuCores === 0)),
    withoutMemoryRequest: sum(({ fullSize }) => Number(fullSize?.memoryBytes === 0)),
  };
}
