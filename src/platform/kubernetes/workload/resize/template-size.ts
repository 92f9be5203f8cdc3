// A pod's full size comes from the template that made it. Its marker is never believed over that, because whoever may
// edit a pod's annotations could otherwise have the gateway resize it.
import { type ApiObject, parseKey } from "../../../../model/object.ts";
import type { Container, PodSpec, PodTemplate } from "../../../../model/workload/pod.ts";
import { longRunning } from "../../../../model/workload/pod-readiness.ts";
import { isGuaranteed, limitOf, requestOf } from "../../../../model/workload/resources.ts";
import { type ApiClient, unlessStatus } from "../../api/client.ts";
import { REPLICA_SETS, type Resource, resourcePath } from "../../api/paths.ts";
import type { RawPod } from "../../pods/raw-pod.ts";
import { amountOf, changesTo, filterSizes, type Sizes, sizesOf, withSizes } from "../../pods/sizes.ts";
import type { ClusterState } from "../../state/cluster-state.ts";

const CONTROLLER_REVISIONS: Resource = { apiVersion: "apps/v1", plural: "controllerrevisions" };
const NO_TEMPLATE: PodSpec = { containers: [] };

type Templated = { template?: Partial<PodTemplate> };

/**
 * The template that made the pod, which has no containers if it is gone. It is in a ReplicaSet, or in a StatefulSet's
 * ControllerRevision. These are not found by the owner reference, as a pod that has lost that must be restored too.
 */
export async function templateOf(api: ApiClient, { metadata }: RawPod): Promise<PodSpec> {
  const revision = metadata.labels?.["controller-revision-hash"];
  const name = revision ?? metadata.generateName?.slice(0, -1);
  if (!name) return NO_TEMPLATE;
  const path = resourcePath(revision ? CONTROLLER_REVISIONS : REPLICA_SETS, metadata.namespace, name);
  const object = await unlessStatus([404], api.json<{ spec?: Templated; data?: { spec?: Templated } }>({ path }));
  return (object?.data ?? object)?.spec?.template?.spec ?? NO_TEMPLATE;
}

/** Whether the cached template of the pod's Deployment or StatefulSet has just these amounts. It takes no call. */
export function ownerConfirms(cluster: ClusterState, owner: string, full: Sizes): boolean {
  const template = owner ? cluster.get<ApiObject<Templated>>(parseKey(owner))?.spec?.template?.spec : undefined;
  return changesTo(defaultedSizes(template ?? NO_TEMPLATE), full).size === 0;
}

/**
 * What to restore for each amount that a marker lists: the template's. The marker can only say how much of the present
 * amount to keep above that, as when a boost began from a LimitRange's default.
 */
export function restoredSizes(pod: PodSpec, marked: Sizes, template: PodSpec): Sizes {
  const present = sizesOf(pod);
  const kept = new Map([...marked, ...filterSizes(present, (key, amount) => amount < amountOf(marked, key))]);
  const larger = (key: string, amount: number): boolean => kept.has(key) && amount > amountOf(kept, key);
  return new Map([...kept, ...filterSizes(defaultedSizes(template), larger)]);
}

/**
 * The pod with its template's sizes. It keeps whatever the template does not name, such as an injected container or a
 * LimitRange's default. With `keepLarger`, it also keeps an amount that someone else has raised.
 */
export function atTemplateSize(pod: PodSpec, template: PodSpec, keepLarger: boolean): PodSpec {
  const own = sizesOf(pod);
  const differs = (key: string, amount: number): boolean =>
    own.has(key) && !(keepLarger && amount <= amountOf(own, key));
  const spec = withSizes(pod, filterSizes(defaultedSizes(template), differs));
  const withinLimits = longRunning(spec).every((container) =>
    (["cpu", "memory"] as const).every((of) => requestOf(container, of) <= (limitOf(container, of) || Infinity)),
  );
  return withinLimits && isGuaranteed(spec) === isGuaranteed(pod) ? spec : pod;
}

/** The API server copies a limit to a missing request in a pod, but not in a template. */
function defaultedSizes({ containers, initContainers }: PodSpec): Sizes {
  const defaulted = ({ name, resources }: Container): Container => ({
    name,
    resources: { ...resources, requests: { ...resources?.limits, ...resources?.requests } },
  });
  return sizesOf({ containers: containers.map(defaulted), initContainers: initContainers?.map(defaulted) });
}
