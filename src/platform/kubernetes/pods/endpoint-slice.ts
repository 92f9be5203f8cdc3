import { type ApiObject, SERVICE_NAME_LABEL } from "../../../model/object.ts";
import type { Instance } from "../../../model/workload/instance.ts";
import type { RevisionPort } from "../../../model/workload/revision.ts";
import { ownerKey } from "./pod.ts";

export interface EndpointSlice extends ApiObject {
  addressType?: string;
  ports?: { name?: string; port?: number; protocol?: string }[] | null;
  endpoints?:
    | {
        addresses: string[];
        conditions?: { ready?: boolean; serving?: boolean; terminating?: boolean };
        nodeName?: string;
        targetRef?: { name?: string; uid?: string };
      }[]
    | null;
}

export function serviceKey({ metadata: { namespace = "", labels } }: EndpointSlice): string {
  return ownerKey({ kind: "Service", namespace, name: labels?.[SERVICE_NAME_LABEL] ?? "" });
}

/** The IPv4 slices, then the IPv6 ones. Slices with the address type FQDN are left out. */
export function slicesByFamily(slices: readonly EndpointSlice[]): EndpointSlice[] {
  return ["IPv4", "IPv6"].flatMap((type) => slices.filter(({ addressType }) => addressType === type));
}

/**
 * One instance for each pod. A pod can be in several slices: one for each address family or port, or two as it moves.
 */
export function instancesOf(slices: readonly EndpointSlice[], revisionPorts: readonly RevisionPort[]): Instance[] {
  const instances = new Map<string, Instance>();
  for (const slice of slicesByFamily(slices)) {
    const ports = portsOf(slice, revisionPorts);
    for (const { addresses, conditions, targetRef } of slice.endpoints ?? []) {
      const [host] = addresses;
      if (host === undefined) continue;
      const id = targetRef?.uid ?? host;
      const known = instances.get(id);
      if (known) known.ports = { ...ports, ...known.ports };
      else {
        instances.set(id, {
          id,
          name: targetRef?.name ?? host,
          incarnation: host,
          template: "",
          host,
          ports,
          running: true,
          terminating: conditions?.terminating ?? false,
          ownerReady: conditions?.ready ?? true,
          needsOwnerReady: true,
          restarts: 0,
        });
      }
    }
  }
  return [...instances.values()];
}

function portsOf(slice: EndpointSlice, revisionPorts: readonly RevisionPort[]): Record<string, number> {
  const ports: Record<string, number> = {};
  for (const { name, target } of revisionPorts) {
    const port = slice.ports?.find(({ name = "", protocol = "TCP" }) => name === target && protocol === "TCP")?.port;
    if (port !== undefined) ports[name] = port;
  }
  return ports;
}
