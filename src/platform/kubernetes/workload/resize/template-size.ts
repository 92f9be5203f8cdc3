import type { ApiObject } from "../../../../model/object.ts";
import type { Container, PodSpec, PodTemplate } from "../../../../model/pod.ts";
import { longRunning } from "../../../../model/pod-readiness.ts";
import { isGuaranteed, limitOf, requestOf } from "../../../../model/resources.ts";
import { type ApiClient, hasStatus } from "../../api/client.ts";
import { REPLICA_SETS, resourcePath } from "../../api/paths.ts";
import type { ClusterState } from "../../cluster-state.ts";
import { isObserved } from "../fresh-pods.ts";
import type { RawPod } from "../raw-pod.ts";
import { amountOf, filterSizes, type Sizes, sizesOf, withSizes } from "./sizes.ts";

type Owner = ApiObject<{ template?: Partial<PodTemplate> }, { observedGeneration?: number; updateRevision?: string }>;

/**
 * The template that made the pod. Absent if it cannot be had: a StatefulSet keeps its earlier templates in
 * ControllerRevisions, which the gateway may not read.
 */
export async function templateOf(api: ApiClient, cluster: ClusterState, pod: RawPod): Promise<PodSpec | undefined> {
  const { namespace = "", labels, ownerReferences } = pod.metadata;
  const { kind, name = "" } = ownerReferences?.find(({ controller }) => controller) ?? {};
  if (kind === "StatefulSet") {
    const owner = cluster.get<Owner>({ kind, namespace, name });
    const current = owner && isObserved(owner) && owner.status?.updateRevision === labels?.["controller-revision-hash"];
    return current ? owner.spec?.template?.spec : undefined;
  }
  if (kind !== "ReplicaSet") return undefined;
  try {
    return (await api.json<Owner>({ path: resourcePath(REPLICA_SETS, namespace, name) })).spec?.template?.spec;
  } catch (error) {
    if (hasStatus(error, 403, 404)) return undefined;
    throw error;
  }
}

/**
 * The pod with its template's sizes. It keeps whatever the template does not name, such as an injected container or a
 * LimitRange's default. With `keepLarger`, it also keeps an amount that someone else has raised.
 */
export function atTemplateSize(pod: PodSpec, template: PodSpec | undefined, keepLarger: boolean): PodSpec {
  if (!template) return pod;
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
