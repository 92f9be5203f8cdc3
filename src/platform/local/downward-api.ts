import { availableParallelism, hostname, totalmem } from "node:os";
import type { Container, PodTemplate } from "../../model/workload/pod.ts";
import { parseQuantity } from "../../model/workload/resources.ts";
import { LOOPBACK } from "./loopback.ts";

export interface PodIdentity {
  name: string;
  namespace: string;
  uid: string;
  template: PodTemplate;
}

type Quantity = string | number;

export interface DownwardSource {
  fieldRef?: { fieldPath?: string };
  resourceFieldRef?: { resource?: string; containerName?: string; divisor?: Quantity };
}

/** For a container with no limit, the downward API gives the node's capacity. */
const MACHINE = new Map([
  ["cpu", availableParallelism],
  ["memory", totalmem],
]);

/** What the downward API would give the container, or nothing if a local process has no such value. */
export function downwardValue(source: DownwardSource, container: Container, pod: PodIdentity): string | undefined {
  if (source.fieldRef) return podField(String(source.fieldRef.fieldPath), pod);
  if (!source.resourceFieldRef) return undefined;
  const { resource, containerName, divisor } = source.resourceFieldRef;
  const { containers, initContainers = [] } = pod.template.spec;
  const owner = containerName
    ? [...containers, ...initContainers].find(({ name }) => name === containerName)
    : container;
  const { limits, requests } = (owner?.resources ?? {}) as Record<string, Record<string, Quantity> | undefined>;
  const [group, name = ""] = String(resource).split(".");
  const amount = parseQuantity(
    group === "requests" ? (requests?.[name] ?? limits?.[name] ?? 0) : (limits?.[name] ?? MACHINE.get(name)?.()),
  );
  if (amount === undefined) return undefined;
  // Without the rounding, 300m in units of 100m could come out as 4.
  return String(Math.ceil(Number((amount / (parseQuantity(divisor) || 1)).toPrecision(15))));
}

function podField(path: string, { name, namespace, uid, template }: PodIdentity): string | undefined {
  const [, group, key] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path) ?? [];
  if (key !== undefined) {
    return new Map(Object.entries(template.metadata?.[group as "labels" | "annotations"] ?? {})).get(key) ?? "";
  }
  if (/^status\.(pod|host)IPs?$/.test(path)) return LOOPBACK;
  return new Map([
    ["metadata.name", name],
    ["metadata.namespace", namespace],
    ["metadata.uid", uid],
    ["spec.nodeName", hostname()],
    ["spec.serviceAccountName", String(template.spec.serviceAccountName ?? "default")],
  ]).get(path);
}
