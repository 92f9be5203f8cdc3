// Finds and deletes the objects that `rouse install` has made, and those that the gateway has made beside them.

import { type ApiObject, KINDS } from "../../model/object.ts";
import { CLUSTER_ROLES, LEASES } from "../../platform/kubernetes/api/paths.ts";
import { ALL_NAMESPACES } from "../../platform/kubernetes/installations/precedence.ts";
import { INSTALLED, LEASE_NAME, PEERS_NAME } from "../../platform/kubernetes/names.ts";
import type { Cluster, Step } from "./cluster.ts";
import type { Target } from "./installation.ts";
import { namespaceSteps } from "./namespace.ts";
import { ADMISSION, hasInstalledName, RBAC, type ResourceWithKind, ROLES, resource } from "./resources.ts";

const KINDS_IN_ANY_NAMESPACE = [
  resource(ADMISSION, "ValidatingAdmissionPolicyBinding"),
  resource(ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies"),
  resource(RBAC, "ClusterRoleBinding"),
  resource(RBAC, "RoleBinding"),
  CLUSTER_ROLES,
  ROLES,
];
const KINDS_IN_OWN_NAMESPACE = [
  KINDS.Service,
  KINDS.ConfigMap,
  resource("policy/v1", "PodDisruptionBudget"),
  resource("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"),
  resource("monitoring.coreos.com/v1", "ServiceMonitor"),
  resource("batch/v1", "Job"),
  resource("v1", "ServiceAccount"),
];

/** Deletes the Lease and the replicas' key. While the Lease exists, other installations leave this one's work to it. */
export async function leaseAndKeySteps(cluster: Cluster, { own: { namespace } }: Target): Promise<Step[]> {
  const leases = await cluster.named(LEASES, namespace, LEASE_NAME);
  const secrets = await cluster.named(KINDS.Secret, namespace, PEERS_NAME, INSTALLED);
  return [
    ...leases.map((lease) => cluster.deletion(LEASES, lease)),
    ...secrets.map((secret) => cluster.deletion(KINDS.Secret, secret)),
  ];
}

/** The Deployment comes last, because a second run learns from its arguments what the installation served. */
export async function removalSteps(cluster: Cluster, target: Target, notes: string[]): Promise<Step[][]> {
  const { namespace, deployment } = target.own;
  const deletions = async <T extends ApiObject>(
    kinds: ResourceWithKind[],
    scope: string,
    ours: (object: T) => boolean,
  ) => {
    const lists = kinds.map(async (kind) =>
      (await cluster.list<T>(kind, [scope], INSTALLED, ours))
        .filter(({ metadata }) => !metadata.deletionTimestamp)
        .map((object) => cluster.deletion(kind, object)),
    );
    return (await Promise.all(lists)).flat();
  };
  const isOurs = ({ metadata }: ApiObject): boolean => hasInstalledName(namespace, metadata);
  const shared = target.others.some(({ className }) => className === target.own.className);
  const isOurClass = ({ metadata }: ApiObject): boolean => !shared && metadata.name === target.own.className;

  const lists = await Promise.all([
    deletions([KINDS.IngressClass, KINDS.GatewayClass], "", isOurClass),
    deletions(KINDS_IN_ANY_NAMESPACE, ALL_NAMESPACES, isOurs),
    deletions(KINDS_IN_OWN_NAMESPACE, namespace, isOurs),
  ]);
  const last = deployment ? [cluster.deletion(KINDS.Deployment, deployment)] : [];
  return [lists.flat(), last, await namespaceSteps(cluster, namespace, notes)];
}
