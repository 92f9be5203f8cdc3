// What the running gateway and the objects of `rouse install` must agree on.

import { OWN_SERVICE_NAMES } from "../../model/defaults.ts";

export const DEFAULT_NAMESPACE = "rouse-system";
export const NAME_LABEL = "app.kubernetes.io/name";
/** Every installed object has these labels, so that the query `INSTALLED` finds them all. */
export const APP_LABELS = { [NAME_LABEL]: "rouse" };
export const INSTALLED = { labelSelector: `${NAME_LABEL}=${APP_LABELS[NAME_LABEL]}` };
export const PEER_PORT = 7070;
export const HANDOFF_PORT = 7071;
/** The name of both the headless Service that lists the gateway's pods and the Secret that holds their key. */
export const PEERS_NAME = OWN_SERVICE_NAMES.peers;
export const LEASE_NAME = "rouse";
/** How often the leader renews the Lease, and the other replicas look at it. */
export const RENEWAL_MS = 2_000;
/** The ConfigMaps that hold the records. Each has room for 1 MiB, which is 1.3 kB for each of 50,000 workloads. */
export const RECORD_CONFIG_MAPS = Array.from({ length: 64 }, (_, shard) => `rouse-records-${shard}`);

/** Objects outside the gateway's namespace are named after that namespace, so that several installations can coexist. */
export function gatewayRoleName(namespace: string): string {
  return `${namespace}-gateway`;
}
