// A front or a Gateway's Service has one EndpointSlice for each port and IP family, whose name holds the gateway port.
// Nobody can change an object's name or creation time, so whoever edits a slice cannot claim a port from an older one.

import { isIPv6 } from "node:net";
import {
  type ApiObject,
  createdAtMs,
  KINDS,
  type Labels,
  namespacedName,
  refOf,
  SERVICE_NAME_LABEL,
} from "../../model/object.ts";
import type { Index, View } from "../../model/plan.ts";
import type { Repair, Write } from "../../model/platform.ts";
import { ALLOCATED_PORTS, type GatewayPod, isAllocatedPort } from "../../model/routing/opened-port.ts";
import type { CoreService } from "../core/objects.ts";

const MANAGED_BY = { "endpointslice.kubernetes.io/managed-by": "gateway.rouse.dev" };
const NAME = /^([^.]+)\.rouse-([1-9]\d{4})-ipv[46]$/;
/** Each try hashes to another port, so this many find a free one until the range is all but full. */
const ALLOCATION_TRIES = 200;

export interface Slice extends ApiObject {
  addressType?: string;
  ports?: { name?: string; port?: number; protocol?: string }[] | null;
  endpoints?: Endpoint[] | null;
}

interface Endpoint {
  addresses?: string[];
  conditions?: { terminating?: boolean };
  targetRef?: { name?: string; uid?: string };
}

/** What a slice's name claims: a gateway port, for the Service `NAMESPACE/NAME`. */
export function claimOf({ metadata }: Slice): { service: string; gatewayPort: number } | undefined {
  const [, name, digits] = NAME.exec(metadata.name) ?? [];
  const gatewayPort = Number(digits);
  return isAllocatedPort(gatewayPort) ? { service: `${metadata.namespace}/${name}`, gatewayPort } : undefined;
}

const BY_PORT: Index<Slice> = {
  kind: "EndpointSlice",
  keys: (slice) => [claimOf(slice)?.gatewayPort.toString() ?? []].flat(),
};

const OWN_BY_SERVICE: Index<Slice> = { kind: "EndpointSlice", keys: (slice) => [claimOf(slice)?.service ?? []].flat() };

const OTHERS_BY_SERVICE: Index<Slice> = {
  kind: "EndpointSlice",
  keys(slice) {
    const { namespace, labels } = slice.metadata;
    return claimOf(slice) || !slice.endpoints?.length ? [] : [`${namespace}/${labels?.[SERVICE_NAME_LABEL]}`];
  },
};

/** The slices that Rouse has made for this Service, oldest first. */
export function ownSlices(view: View, service: CoreService): Slice[] {
  return view
    .find(OWN_BY_SERVICE, namespacedName(service))
    .filter(({ metadata }) => metadata.deletionTimestamp === undefined)
    .sort((one, other) => createdAtMs(one) - createdAtMs(other));
}

/** The slices from elsewhere that give this Service endpoints. */
export function otherSlices(view: View, service: CoreService): Slice[] {
  return view.find(OTHERS_BY_SERVICE, namespacedName(service));
}

/** Whether all nodes are still told to send connections to this gateway port of this pod. */
export function sendsToPod(view: Pick<View, "find">, gatewayPort: number, podName: string): boolean {
  const slices = view.find(BY_PORT, String(gatewayPort));
  const isPod = ({ targetRef, conditions }: Endpoint): boolean =>
    targetRef?.name === podName && !conditions?.terminating;
  return slices.some(({ endpoints }) => endpoints?.some(isPod));
}

/** The oldest claim holds a port. Creation times have whole seconds, and if two Services tie, neither holds it. */
export function holdsPort(view: View, service: CoreService, gatewayPort: number): boolean {
  const claims = view.find(BY_PORT, String(gatewayPort));
  const oldestMs = Math.min(...claims.map(createdAtMs));
  return claims.every((slice) => createdAtMs(slice) > oldestMs || claimOf(slice)?.service === namespacedName(service));
}

/** A port that no slice claims. Hashing spreads fronts over the range, so a port that was given up is seldom used again. */
export function freePort(view: View, seed: string, usable: (gatewayPort: number) => boolean): number | undefined {
  for (let attempt = 0; attempt < ALLOCATION_TRIES; attempt++) {
    const gatewayPort = ALLOCATED_PORTS.first + (Bun.hash.xxHash32(seed, attempt) % ALLOCATED_PORTS.count);
    if (view.find(BY_PORT, String(gatewayPort)).length === 0 && usable(gatewayPort)) return gatewayPort;
  }
  return undefined;
}

export function addressIn(family: string, { addresses }: GatewayPod): string | undefined {
  return addresses.find((address) => isIPv6(address) === (family === "IPv6"));
}

export function desiredSlice(
  { metadata: { name, namespace, uid = "" } }: CoreService,
  { portName, gatewayPort, family, labels }: { portName: string; gatewayPort: number; family: string; labels: Labels },
  pods: readonly GatewayPod[],
  gatewayNamespace: string | undefined,
): Slice {
  const endpoints = pods.flatMap((pod) => {
    const address = addressIn(family, pod);
    if (address === undefined) return [];
    const targetRef = pod.name ? { kind: "Pod", namespace: gatewayNamespace, name: pod.name, uid: pod.uid } : undefined;
    const { terminating = false } = pod;
    const conditions = { ready: !terminating, serving: true, terminating };
    return [{ addresses: [address], conditions, nodeName: pod.nodeName, targetRef }];
  });
  return {
    apiVersion: KINDS.EndpointSlice.apiVersion,
    kind: KINDS.EndpointSlice.kind,
    metadata: {
      name: `${name}.rouse-${gatewayPort}-${family.toLowerCase()}`,
      namespace,
      labels: { ...labels, [SERVICE_NAME_LABEL]: name, ...MANAGED_BY },
      ownerReferences: [{ apiVersion: KINDS.Service.apiVersion, kind: "Service", name, uid, controller: true }],
    },
    addressType: family,
    ports: [{ name: portName, port: gatewayPort, protocol: "TCP" }],
    endpoints,
  };
}

/** Creates the slice, or brings it up to date. Labels that others have added stay. */
export function sliceWrites(desired: Slice, actual: Slice | undefined): Write[] {
  if (actual === undefined) return [{ op: "create", kind: "EndpointSlice", object: desired }];
  const { ports, endpoints } = desired;
  const { labels = {}, ownerReferences } = desired.metadata;
  const same =
    Object.entries(labels).every(([name, value]) => actual.metadata.labels?.[name] === value) &&
    Bun.deepEquals(
      [ownerReferences, ports, endpoints],
      [actual.metadata.ownerReferences, actual.ports, actual.endpoints ?? []],
    );
  if (same) return [];
  const patch = { metadata: { labels, ownerReferences }, ports, endpoints };
  return [
    { op: "patch", ref: refOf("EndpointSlice", actual), resourceVersion: actual.metadata.resourceVersion, patch },
  ];
}

/**
 * Takes out the pods that have left, or that are neither ready nor known to serve. Pods are added only if none is
 * left, so replicas that hear different peers do not undo each other's writes.
 */
export function sliceRepairs(desired: Slice, actual: Slice, pods: readonly GatewayPod[]): Repair[] {
  const { resourceVersion } = actual.metadata;
  const [listed, serving] = [actual.endpoints ?? [], desired.endpoints ?? []];
  const alive = new Set([
    ...pods.filter(({ ready }) => ready).map(({ uid }) => uid),
    ...serving.map(({ targetRef }) => targetRef?.uid),
  ]);
  const kept = listed.filter(({ targetRef }) => alive.has(targetRef?.uid));
  const endpoints = kept.length > 0 ? kept : serving;
  if (resourceVersion === undefined || Bun.deepEquals(endpoints, listed)) return [];
  return [{ op: "repair", ref: refOf("EndpointSlice", actual), resourceVersion, patch: { endpoints } }];
}

export function deletions(slices: readonly Slice[]): Write[] {
  return slices.map((slice) => ({ op: "delete", ref: refOf("EndpointSlice", slice), uid: slice.metadata.uid }));
}
