import { randomBytes } from "node:crypto";
import type { Faults } from "../../model/faults.ts";
import { KINDS, type Labels, SERVICE_NAME_LABEL } from "../../model/object.ts";
import type { ReplicaAddress } from "../../model/replica.ts";
import { type ApiClient, hasStatus } from "./api/client.ts";
import { Informer } from "./api/informer.ts";
import { resourcePath } from "./api/paths.ts";
import { HANDOFF_PORT, PEERS_NAME } from "./names.ts";
import { type EndpointSlice, slicesByFamily } from "./pods/endpoint-slice.ts";

/** Whenever the gateway's pods change, reports all of them that have an address, including terminating ones. */
export function followReplicas(
  api: ApiClient,
  namespace: string,
  report: (replicas: ReplicaAddress[]) => void,
  faults: Faults,
): Informer<EndpointSlice, EndpointSlice> {
  const changed = (): void => report(replicasIn([...informer.cache.values()]));
  const informer: Informer<EndpointSlice, EndpointSlice> = new Informer(api, {
    resource: KINDS.EndpointSlice,
    namespace,
    selectors: { labelSelector: `${SERVICE_NAME_LABEL}=${PEERS_NAME}` },
    keep: (slice) => slice,
    changed,
    removed: changed,
    failed: (_, error) => faults.report("peer", error),
  });
  return informer;
}

function replicasIn(slices: EndpointSlice[]): ReplicaAddress[] {
  const replicas = new Map<string, ReplicaAddress>();
  for (const { ports, endpoints } of slicesByFamily(slices)) {
    const port = ports?.find(({ name }) => name === "peers")?.port;
    for (const { addresses, conditions, nodeName, targetRef } of endpoints ?? []) {
      const [name, host] = [targetRef?.name, addresses[0]];
      // The Service has `publishNotReadyAddresses`, so `ready` is always true. `serving` follows the readiness probe.
      const ready = conditions?.serving ?? true;
      if (!name || !host || !port) continue;
      const first = { name, uid: targetRef?.uid, nodeName, host, port, handoffPort: HANDOFF_PORT, ready };
      const replica: ReplicaAddress = replicas.get(name) ?? first;
      replicas.set(name, { ...replica, addresses: [...new Set(replica.addresses).add(host)] });
    }
  }
  return [...replicas.values()];
}

/** The key with which replicas authenticate each other. The first replica creates it, so that no manifest holds it. */
export async function loadPeerKey(api: ApiClient, namespace: string, labels: Labels): Promise<Buffer> {
  type Secret = { data?: { key?: string } };
  const read = (): Promise<Secret> => api.json({ path: resourcePath(KINDS.Secret, namespace, PEERS_NAME) });
  const create = (): Promise<Secret> => {
    const body = { metadata: { name: PEERS_NAME, labels }, data: { key: randomBytes(32).toString("base64") } };
    return api.json({ method: "POST", path: resourcePath(KINDS.Secret, namespace), body });
  };
  const secret = await read()
    .catch((error) => (hasStatus(error, 404) ? create() : Promise.reject(error)))
    .catch((error) => (hasStatus(error, 409) ? read() : Promise.reject(error)));
  const key = Buffer.from(secret.data?.key ?? "", "base64");
  if (key.length < 16) throw new Error(`the Secret ${namespace}/${PEERS_NAME} needs a "key" of at least 16 bytes`);
  return key;
}
