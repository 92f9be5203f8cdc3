import type { Container, PodSpec } from "./pod.ts";
import { longRunning } from "./pod-readiness.ts";
import type { Reservation } from "./resize.ts";

export const QUANTITY = /^\+?(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/;
const DECIMAL_EXPONENTS: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** Reads a Kubernetes quantity, such as `500m` or `1.5Gi`. The client library's own reader throws on the second. */
export function parseQuantity(quantity: string | number | undefined): number | undefined {
  const [, digits, , suffix = "e0"] = QUANTITY.exec(String(quantity)) ?? [];
  if (digits === undefined) return undefined;
  const amount = suffix.endsWith("i")
    ? Number(digits) * 1_024 ** ("KMGTPE".indexOf(suffix.charAt(0)) + 1)
    : Number(`${digits}e${DECIMAL_EXPONENTS[suffix] ?? suffix.slice(1)}`);
  return Number.isFinite(amount) ? amount : undefined;
}

export function formatCpu(cores: number): string {
  return Number.isInteger(cores) ? String(cores) : `${Math.round(cores * 1_000)}m`;
}

/** In the largest binary unit that is exact. */
export function formatMemory(bytes: number): string {
  const power = [3, 2, 1].find((each) => bytes > 0 && bytes % 1_024 ** each === 0);
  return power ? `${bytes / 1_024 ** power}${"KMG"[power - 1]}i` : String(bytes);
}

/** As in Kubernetes, a limit stands for the request where there is none. */
export function requestOf({ resources }: Container, resource: "cpu" | "memory"): number {
  return parseQuantity(resources?.requests?.[resource] ?? resources?.limits?.[resource]) ?? 0;
}

/** The sum over the containers that run for as long as the pod does. */
export function reservationOf(spec: PodSpec): Reservation {
  const total = (resource: "cpu" | "memory"): number =>
    longRunning(spec).reduce((sum, container) => sum + requestOf(container, resource), 0);
  return { cpuCores: total("cpu"), memoryBytes: total("memory") };
}
