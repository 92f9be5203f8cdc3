// Finds an installation by its leader's Lease.
import { UserError } from "../../model/util/errors.ts";
import { type ApiClient, unlessStatus } from "../../platform/kubernetes/api/client.ts";
import { LEASES, resourcePath } from "../../platform/kubernetes/api/paths.ts";
import { readConfirmed } from "../../platform/kubernetes/installations/confirmed.ts";
import { ALL_LEASES } from "../../platform/kubernetes/installations/lease.ts";
import { DEFAULT_NAMESPACE, LEASE_NAME } from "../../platform/kubernetes/names.ts";

export interface Lease {
  metadata: { namespace: string };
  spec?: { holderIdentity?: string; renewTime?: string };
}

interface Found {
  namespace: string;
  /** The namespaces of the cluster's other installations, as far as the user may see them. */
  others: string[];
}

export function readLease(api: ApiClient, namespace: string): Promise<Lease> {
  return api.json({ path: resourcePath(LEASES, namespace, LEASE_NAME) });
}

/**
 * The installation in the context's namespace, else the one in `rouse-system`, else the only one. It counts only if it
 * has its ClusterRole. Otherwise anyone could collect admin tokens with a Lease and a pod in a namespace of their own.
 */
export async function findInstallation(api: ApiClient, contextNamespace: string): Promise<Found> {
  const preferred = [...new Set([contextNamespace, DEFAULT_NAMESPACE])];
  const [leases, hasRole] = await Promise.all([
    leaseNamespaces(api, preferred),
    unlessStatus([403], readConfirmed(api)),
  ]);
  const isConfirmed = hasRole ?? ((name: string): boolean => name === DEFAULT_NAMESPACE);
  const all = hasRole ? leases.filter(hasRole) : leases;
  const namespace = preferred.find((name) => all.includes(name)) ?? (all.length === 1 ? all[0] : undefined);
  if (!namespace) {
    throw new UserError(
      all.length === 0
        ? "the cluster has no installation of Rouse that has started"
        : `the cluster has several installations, in ${all.join(", ")}; choose one with --installation`,
    );
  }
  if (!isConfirmed(namespace)) {
    throw new UserError(
      `you may not list clusterroles, which would confirm that namespace ${namespace} holds Rouse; if it does, give --installation ${namespace}`,
    );
  }
  return { namespace, others: all.filter((name) => name !== namespace) };
}

async function leaseNamespaces(api: ApiClient, preferred: string[]): Promise<string[]> {
  const listed = await unlessStatus(
    [403],
    api.json<{ items: Lease[] }>({ path: resourcePath(LEASES), query: ALL_LEASES.selectors }),
  );
  const leases =
    listed?.items ?? (await Promise.all(preferred.map((name) => unlessStatus([403, 404], readLease(api, name)))));
  const namespaces = leases.flatMap((lease) => lease?.metadata.namespace ?? []);
  if (listed || namespaces.length > 0) return namespaces;
  throw new UserError(
    `you may not list leases in all namespaces, and can get no Lease "${LEASE_NAME}" in ${preferred.join(" or ")}; name the gateway's namespace with --installation`,
  );
}
