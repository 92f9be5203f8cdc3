// Works out a pod's resources for standby or a boost, within what Kubernetes can change without restarting a container.
import type { Container, PodSpec } from "../model/workload/pod.ts";
import { longRunning } from "../model/workload/pod-readiness.ts";
import {
  BOOST_NOT_NEEDED,
  DEFAULT_STANDBY_CPU_CORES,
  type InstanceSize,
  type StandbySize,
} from "../model/workload/resize.ts";
import {
  formatCpu,
  formatMemory,
  isGuaranteed,
  limitOf,
  type Resource,
  requestOf,
  reservationOf,
  restartsOnResize,
} from "../model/workload/resources.ts";
import { quote } from "./findings.ts";
import { ANNOTATIONS } from "./names.ts";

/** Why a pod does not get the size that an annotation asks for. The message follows the annotation's name. */
export interface Shortfall {
  annotation: string;
  /** `InvalidValue` if the value is impossible, and nothing changes. */
  reason: "InvalidValue" | "SettingIgnored" | typeof BOOST_NOT_NEEDED;
  message: string;
}

export interface Sizing {
  spec: PodSpec;
  shortfalls: Shortfall[];
}

/** At 10m a program gets 10 ms of CPU within a probe's usual timeout, and one garbage collection needs more. */
const PROBED_MILLICORES = 100;

/** Amounts are worked out in whole units, which are millicores and bytes. */
const RESOURCES = {
  cpu: { annotation: ANNOTATIONS.standbyCpu, noun: "CPU", unitsPerOne: 1_000, format: formatCpu },
  memory: { annotation: ANNOTATIONS.standbyMemory, noun: "memory", unitsPerOne: 1, format: formatMemory },
} as const;

const toUnits = (resource: Resource, amount: number): number => Math.round(amount * RESOURCES[resource].unitsPerOne);
const format = (resource: Resource, units: number): string =>
  RESOURCES[resource].format(units / RESOURCES[resource].unitsPerOne);
const sum = (amounts: number[]): number => amounts.reduce((total, amount) => total + amount, 0);

/** `full` is the pod at its own size, and is not changed. Only the amounts that it has from `template` are lowered. */
export function sizePod(full: PodSpec, size: Exclude<InstanceSize, { kind: "full" }>, template = full): Sizing {
  const spec = structuredClone(full);
  const shortfalls = size.kind === "boost" ? boost(spec, size.cpuCores) : shrink(spec, size.size, template);
  if (Bun.deepEquals(spec, full)) return { spec: full, shortfalls };
  const impossible = shortfalls.filter(({ reason }) => reason === "InvalidValue");
  if (impossible.length > 0) return { spec: full, shortfalls: impossible };
  if (!spec.resources?.requests && !spec.resources?.limits) return { spec, shortfalls };
  const annotation = size.kind === "boost" ? ANNOTATIONS.startupCpu : ANNOTATIONS.standby;
  const message = "cannot resize a pod that has pod-level resources; move them to its containers";
  return { spec: full, shortfalls: [{ annotation, reason: "SettingIgnored", message }] };
}

function shrink(spec: PodSpec, size: StandbySize | undefined, template: PodSpec): Shortfall[] {
  if (!size) return [];
  return [
    ...lower(spec, "cpu", size.cpuCores, template),
    ...(size.memoryBytes === undefined ? [] : lower(spec, "memory", size.memoryBytes, template)),
  ];
}

/** Gives each container the same share of the smaller total as it has of the full one. */
function lower(spec: PodSpec, resource: Resource, asked: number | undefined, template: PodSpec): Shortfall[] {
  const guaranteed = isGuaranteed(spec);
  const { noun } = RESOURCES[resource];
  const annotation = asked === undefined ? ANNOTATIONS.standby : RESOURCES[resource].annotation;
  const ignored = (message: string): Shortfall => ({ annotation, reason: "SettingIgnored", message });
  const containers = longRunning(spec).filter((container) => requestOf(container, resource) > 0);
  const own = containers.map((container) => toUnits(resource, requestOf(container, resource)));
  const wanted = toUnits(resource, asked ?? DEFAULT_STANDBY_CPU_CORES);
  if (asked !== undefined && sum(own) === 0) return [ignored(`has no effect: the containers request no ${noun}`)];
  if (asked !== undefined && wanted > sum(own)) {
    const message = `${format(resource, wanted)} is more than the ${format(resource, sum(own))} of ${noun} that the pod requests; lower it`;
    return [{ annotation, reason: "InvalidValue", message }];
  }
  if (wanted >= sum(own)) return [];
  // The kubelet's check of the memory in use is only best effort, and a request reaches the pod before it has grown.
  if (guaranteed && resource === "memory") {
    const why = "the pod is Guaranteed, so its memory limit would have to drop too, and that can kill the program";
    return [ignored(`has no effect: ${why}; set a memory request below the limit`)];
  }

  const shortfalls: Shortfall[] = [];
  const shares = apportion(wanted, own);
  for (const [index, container] of containers.entries()) {
    const obstacle = obstacleTo(container, resource, guaranteed, template);
    if (obstacle) {
      shortfalls.push(ignored(`leaves the ${noun} of ${nameOf(container)} as it is, because ${obstacle}`));
      continue;
    }
    const probed = guaranteed && asked === undefined && container.livenessProbe && !container.livenessProbe.tcpSocket;
    const units = Math.min(own[index] ?? 0, Math.max(shares[index] ?? 0, probed ? PROBED_MILLICORES : 1));
    set(container, guaranteed ? ["requests", "limits"] : ["requests"], resource, units);
  }
  const field = resource === "cpu" ? "cpuCores" : "memoryBytes";
  const reserved = toUnits(resource, reservationOf(spec)[field]);
  if (reserved > toUnits(resource, reservationOf({ containers })[field])) {
    const why = "Kubernetes goes on reserving what an init container requested";
    shortfalls.push(ignored(`leaves ${format(resource, reserved)} of ${noun} reserved, because ${why}`));
  }
  return shortfalls;
}

/** Shares the extra CPU equally among the containers that have a limit. Requests rise only to keep a pod Guaranteed. */
function boost(spec: PodSpec, cpuCores: number): Shortfall[] {
  const annotation = ANNOTATIONS.startupCpu;
  const ignored = (message: string): Shortfall => ({ annotation, reason: "SettingIgnored", message });
  const limit = (container: Container): number => toUnits("cpu", limitOf(container, "cpu"));
  const limited = longRunning(spec).filter((container) => limit(container) > 0);
  if (limited.length === 0) {
    const message = "is not needed: the pod may already use its node's spare CPU, as no container has a CPU limit";
    return [{ annotation, reason: BOOST_NOT_NEEDED, message }];
  }
  const [own, wanted] = [sum(limited.map(limit)), toUnits("cpu", cpuCores)];
  if (wanted <= own) {
    const message = `${format("cpu", wanted)} is not above the pod's own CPU limit of ${format("cpu", own)}; raise it`;
    return [{ annotation, reason: "InvalidValue", message }];
  }

  const sides: Side[] = isGuaranteed(spec) ? ["requests", "limits"] : ["limits"];
  const fixed = limited.filter((container) => restartsOnResize(container, "cpu"));
  const boosted = limited.filter((container) => !fixed.includes(container));
  const equally = boosted.map(() => 1);
  const extras = apportion(wanted - own, equally);
  for (const [index, container] of boosted.entries())
    set(container, sides, "cpu", limit(container) + (extras[index] ?? 0));
  return fixed.map((container) => ignored(`does not boost ${nameOf(container)}, because ${RESTARTS}`));
}

const RESTARTS = "its resizePolicy is RestartContainer";

function obstacleTo(
  container: Container,
  resource: Resource,
  guaranteed: boolean,
  template: PodSpec,
): string | undefined {
  if (restartsOnResize(container, resource)) return RESTARTS;
  // A pod grows back to what its template says, so any other amount would be lost.
  const amounts = guaranteed ? [requestOf, limitOf] : [requestOf];
  const isSame = (other: Container): boolean =>
    other.name === container.name && amounts.every((of) => of(other, resource) === of(container, resource));
  if (!longRunning(template).some(isSame)) return "that amount does not come from the pod's template";
  // A probe's command runs under the container's own limit, and starting a process is costly.
  if (guaranteed && (container.livenessProbe?.exec || container.readinessProbe?.exec))
    return "the pod is Guaranteed and an exec probe could time out under a lower limit";
  return undefined;
}

/** Whole parts of `total`, in proportion to the weights. Rounding the running sum makes them add up exactly. */
function apportion(total: number, weights: number[]): number[] {
  const upTo = (end: number): number => Math.round((total * sum(weights.slice(0, end))) / sum(weights));
  return weights.map((_, index) => upTo(index + 1) - upTo(index));
}

type Side = "requests" | "limits";

function set(container: Container, sides: Side[], resource: Resource, units: number): void {
  for (const side of sides) {
    const amounts = { ...container.resources?.[side], [resource]: format(resource, units) };
    container.resources = { ...container.resources, [side]: amounts };
  }
}

function nameOf({ name }: Container): string {
  return name ? `container ${quote(name)}` : "a container";
}
