import type { Container, PodSpec } from "./pod.ts";
import type { Reservation } from "./resize.ts";

export const QUANTITY = /^\+?(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/;
const DECIMAL_EXPONENTS: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** Reads a Kubernetes quantity, such as `500m` or `1.5Gi`. The client library's own reader throws on the second. */
export function parseQuantity(quantity: string | number | undefined): number | undefined {
  const [, digits, , suffix = "e0"] = QUANTITY.exec(typeof quantity === "object" ? "" : String(quantity)) ?? [];
  if (digits === undefined) return undefined;
  const amount = suffix.endsWith("i")
    ? Number(digits) * 1_024 ** ("KMGTPE".indexOf(suffix.charAt(0)) + 1)
    : Number(`${digits}e${DECIMAL_EXPONENTS[suffix] ?? suffix.slice(1)}`);
  return Number.isFinite(amount) ? amount : undefined;
}

export function formatCpu(cores: number): string {
  return Number.isInteger(cores) ? String(cores) : `${Math.round(cores * 1_000)}m`;
}

const MEMORY_UNITS = ["Gi", "G", "Mi", "M", "Ki", "k"].map((unit) => ({ unit, size: parseQuantity(`1${unit}`) ?? 1 }));

/** In the largest unit that is exact, which is nearly always the one that the user wrote. */
export function formatMemory(bytes: number): string {
  const exact = MEMORY_UNITS.find(({ size }) => bytes > 0 && bytes % size === 0);
  return exact ? `${bytes / exact.size}${exact.unit}` : String(bytes);
}

export type Resource = "cpu" | "memory";

/** As in Kubernetes, a limit stands for the request where there is none. */
export function requestOf({ resources }: Pick<Container, "resources">, resource: Resource): number {
  return parseQuantity(resources?.requests?.[resource] ?? resources?.limits?.[resource]) ?? 0;
}

/** 0 if there is none. */
export function limitOf({ resources }: Container, resource: Resource): number {
  return parseQuantity(resources?.limits?.[resource]) ?? 0;
}

/**
 * What the scheduler sets aside: the sum over the containers that run for as long as the pod does, or more if an init
 * container needed more beside the sidecars that start before it. A pod-level request replaces both.
 */
export function reservationOf(spec: PodSpec): Reservation {
  const total = (resource: Resource): number => {
    let sidecars = 0;
    let peak = 0;
    for (const container of spec.initContainers ?? []) {
      if (container.restartPolicy === "Always") sidecars += requestOf(container, resource);
      else peak = Math.max(peak, sidecars + requestOf(container, resource));
    }
    const running = spec.containers.reduce((sum, container) => sum + requestOf(container, resource), sidecars);
    return (
      parseQuantity(spec.resources?.requests?.[resource]) ?? (Math.max(running, peak) || requestOf(spec, resource))
    );
  };
  return { cpuCores: total("cpu"), memoryBytes: total("memory") };
}

/** Whether the pod's QoS class is Guaranteed. Init containers count too. */
export function isGuaranteed({ containers, initContainers = [] }: PodSpec): boolean {
  const exact = (container: Container, resource: Resource): boolean =>
    limitOf(container, resource) > 0 && limitOf(container, resource) === requestOf(container, resource);
  return [...containers, ...initContainers].every((container) => exact(container, "cpu") && exact(container, "memory"));
}

export function restartsOnResize({ resizePolicy }: Container, resource: Resource): boolean {
  // A Deployment's manifest is not checked for this field, so it may hold anything.
  if (!Array.isArray(resizePolicy)) return false;
  return resizePolicy.some((each) => each?.resourceName === resource && each.restartPolicy === "RestartContainer");
}
