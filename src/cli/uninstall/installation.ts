// Which installations a cluster has, and which objects are those of the one that is being removed.

import { parseArgs } from "node:util";
import type { WorkloadObject } from "../../controller/core/objects.ts";
import { controllerNameOf, DEFAULT_CLASS } from "../../manifest/names.ts";
import { type ClassOptions, fieldManagerOf } from "../../manifest/own-class.ts";
import { type ApiObject, KINDS, type ObjectMeta } from "../../model/object.ts";
import { CLUSTER_ROLES, LEASES } from "../../platform/kubernetes/api/paths.ts";
import { readConfirmed } from "../../platform/kubernetes/installations/confirmed.ts";
import { ALL_NAMESPACES, covers, type Installation } from "../../platform/kubernetes/installations/precedence.ts";
import { gatewayRoleName, INSTALLED, LEASE_NAME } from "../../platform/kubernetes/names.ts";
import { meansOff, variableOf } from "../options/environment.ts";
import type { Cluster } from "./cluster.ts";
import { ROLES } from "./resources.ts";

/** An installation as its Deployment describes it. Its Lease will not do, since a stopped gateway may have none. */
interface Deployed extends Pick<Installation, "namespace" | "namespaces"> {
  knative: boolean;
  className: string;
  controllerName: string;
  /** Absent if it has been deleted already. */
  deployment?: WorkloadObject;
}

type Role = ApiObject & { rules?: unknown[] | null };
type Writers = readonly { manager?: string }[];

/** The installation that is being removed, among the others. */
export class Target {
  constructor(
    readonly own: Deployed,
    readonly others: readonly Deployed[],
  ) {}

  /** The release that owns it, as the arguments `NAME -n NAMESPACE` of `helm`. That need not be the gateway's namespace. */
  get helmRelease(): string | undefined {
    const annotations = this.own.deployment?.metadata.annotations ?? {};
    const name = annotations["meta.helm.sh/release-name"];
    return name && `${name} -n ${annotations["meta.helm.sh/release-namespace"] ?? this.own.namespace}`;
  }

  /** A stopped installation takes nothing over. It may be being removed too, as when one Helm release holds both. */
  get #running(): Deployed[] {
    return this.others.filter(({ deployment }) => deployment?.spec?.replicas !== 0);
  }

  isAloneIn(metadata: ObjectMeta): boolean {
    return !this.#running.some((other) => serves(other, metadata));
  }

  sharesKnativeIn(metadata: ObjectMeta): boolean {
    return this.others.some((other) => other.knative && serves(other, metadata));
  }

  /** An installation with the same controller writes under the same name, and goes on looking after the object. */
  sharesClassIn(metadata: ObjectMeta): boolean {
    return this.#running.some((other) => other.controllerName === this.own.controllerName && serves(other, metadata));
  }

  /** Whether this installation is among the object's `writers`, which by default are all of its field managers. */
  wrote(metadata: ObjectMeta & { managedFields?: Writers }, writers: Writers = metadata.managedFields ?? []): boolean {
    const own = fieldManagerOf(this.own.controllerName);
    return writers.some(({ manager }) => manager === own) && !this.sharesClassIn(metadata);
  }
}

export function serves({ namespaces }: Deployed, { namespace = "" }: ObjectMeta): boolean {
  return covers(namespaces, namespace);
}

/** Reads the flags that the gateway runs with, in every form that `rouse serve` takes. */
export function readDeployed(deployment: WorkloadObject): Deployed {
  const containers = deployment.spec?.template?.spec?.containers ?? [];
  const { args = [], env = [] } = containers.find(({ name }) => name === "rouse") ?? {};
  const text = { type: "string", multiple: true } as const;
  const options = { namespaces: text, "ingress-class": text, "controller-name": text };
  const flags: Record<string, unknown> = parseArgs({ args, options, strict: false }).values;
  const given = (flag: string): string[] => {
    const variable = env.findLast(({ name }) => name === variableOf(flag));
    return [flags[flag] ?? (variable?.value || [])].flat().map(String);
  };
  const namespaces = given("namespaces").flatMap((list) => list.split(",").map((name) => name.trim()));
  const className = given("ingress-class").at(-1) ?? DEFAULT_CLASS;
  return {
    namespace: deployment.metadata.namespace ?? "",
    namespaces: namespaces.length > 0 ? [...new Set(namespaces)] : [ALL_NAMESPACES],
    knative: given("no-knative").every(meansOff),
    className,
    controllerName: given("controller-name").at(-1) ?? controllerNameOf(className),
    deployment,
  };
}

/**
 * `target` is absent if nothing of an installation is in that namespace. The class options are used only if its
 * Deployment is gone.
 */
export async function findInstallations(
  cluster: Cluster,
  namespace: string,
  { ingressClass: className = DEFAULT_CLASS, controllerName = controllerNameOf(className) }: ClassOptions,
): Promise<{ target?: Target; others: Deployed[] }> {
  const all = (await cluster.named<WorkloadObject>(KINDS.Deployment, ALL_NAMESPACES, "rouse", INSTALLED)).map(
    readDeployed,
  );
  const isConfirmed = await readConfirmed(cluster.api);
  const others = all.filter((each) => each.namespace !== namespace && isConfirmed(each.namespace));
  const own = all.find((each) => each.namespace === namespace);
  if (own) return { target: new Target(own, others), others };

  const namespaces = await formerNamespaces(cluster, namespace);
  if (!namespaces) return { others };
  return { target: new Target({ namespace, namespaces, knative: true, className, controllerName }, others), others };
}

/** Where a gateway whose Deployment is gone has served, going by what it has left. Absent if it has left nothing. */
async function formerNamespaces(cluster: Cluster, namespace: string): Promise<string[] | undefined> {
  const withRole = async (name: string): Promise<string[]> =>
    (await cluster.named<Role>(ROLES, ALL_NAMESPACES, name, INSTALLED)).map(({ metadata }) => metadata.namespace ?? "");
  // `helm uninstall` leaves the roles for resizing pods behind.
  const [resizing] = await cluster.named<Role>(CLUSTER_ROLES, "", `${namespace}-resize`, INSTALLED);
  if (resizing) return resizing.rules?.length ? [ALL_NAMESPACES] : withRole(resizing.metadata.name);
  // An earlier release had no such role, and its chart leaves the Lease behind.
  if ((await cluster.named(LEASES, namespace, LEASE_NAME)).length > 0) {
    const narrowed = await withRole(gatewayRoleName(namespace));
    return narrowed.length > 0 ? narrowed : [ALL_NAMESPACES];
  }
  return (await cluster.named(KINDS.Namespace, "", namespace, INSTALLED)).length > 0 ? [] : undefined;
}
