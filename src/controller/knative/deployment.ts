import { ANNOTATIONS, hasSettingPrefix, LABELS } from "../../manifest/names.ts";
import { type ApiObject, type Labels, refOf } from "../../model/object.ts";
import type { PlanSettings } from "../../model/plan.ts";
import type { Write } from "../../model/platform.ts";
import type { Container, PodSpec, PodTemplate } from "../../model/workload/pod.ts";
import { childName } from "../knative-objects/child-name.ts";
import { createChild, inheritedAnnotations, union } from "../knative-objects/metadata.ts";
import type { Revision } from "../knative-objects/objects.ts";
import { podSpecOf, servingContainerName } from "./pod-spec.ts";

export type Deployment = ApiObject<{ replicas?: number; template?: PodTemplate }, { replicas?: number }>;

const DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container";
/** These annotations change over a revision's life, and a change to the pod template would restart its pods. */
const REVISION_ONLY: string[] = [ANNOTATIONS.routes, ANNOTATIONS.routingStateModified, ANNOTATIONS.noGc];

export function deploymentName({ metadata }: Revision): string {
  return childName(metadata.name, "-deployment");
}

/** The only time that we write `replicas` other than through the scale subresource. */
export function createDeployment(
  revision: Revision,
  replicas: number,
  progressDeadlineMs: number,
  settings: PlanSettings,
): Write {
  const { name, uid } = revision.metadata;
  const labels = union({ app: name }, revision.metadata.labels, {
    [LABELS.revision]: name,
    [LABELS.revisionUid]: uid,
    [LABELS.routingState]: undefined,
    [LABELS.route]: undefined,
  });
  const annotations = workloadAnnotations(revision);
  const spec = podSpecOf(revision, settings);
  return createChild(revision, "Deployment", deploymentName(revision), {
    labels,
    annotations,
    spec: {
      replicas,
      revisionHistoryLimit: 0,
      progressDeadlineSeconds: Math.ceil(progressDeadlineMs / 1_000),
      selector: { matchLabels: { [LABELS.revisionUid]: uid } },
      strategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0 } },
      template: {
        metadata: { labels, annotations: union({ [DEFAULT_CONTAINER]: servingContainerName(spec) }, annotations) },
        spec,
      },
    },
  });
}

/** Changes tags to the digests in the Revision's status, at a moment when that restarts no pod. */
export function pinImages(revision: Revision, deployment: Deployment, settings: PlanSettings): Write[] {
  const running = deployment.spec?.template?.spec;
  if (!settings.capabilities.runsImages) return [];
  if (!running || deployment.spec?.replicas || deployment.status?.replicas) return [];
  const declared = containersOf(podSpecOf({ ...revision, status: undefined }, settings));
  const pinned = imagesOf(podSpecOf(revision, settings));
  // A merge patch replaces whole lists, so start from the Deployment's containers and keep any edit that someone made.
  const pin = (container: Container): Container => {
    const own = declared.find(({ name }) => name === container.name);
    const image = pinned.get(container.name);
    if (!own || container.image !== own.image || image === own.image) return container;
    // A digest cannot move, so drop the implied `Always`, which would make every wake-up depend on the registry.
    return { ...container, image, ...(pullsAlwaysByDefault(own) && { imagePullPolicy: "IfNotPresent" }) };
  };
  const spec = { containers: running.containers.map(pin), initContainers: running.initContainers?.map(pin) };
  if (Bun.deepEquals(imagesOf(spec), imagesOf(running))) return [];
  const patch = { spec: { template: { spec } } };
  return [
    { op: "patch", ref: refOf("Deployment", deployment), resourceVersion: deployment.metadata.resourceVersion, patch },
  ];
}

/** Kubernetes gives the policy `Always` to a container that has none, if its tag is `latest` or absent. */
function pullsAlwaysByDefault({ image = "", imagePullPolicy }: Container): boolean {
  return imagePullPolicy === undefined && (image.endsWith(":latest") || !/:[^/]*$/.test(image));
}

function containersOf({ containers, initContainers = [] }: PodSpec): Container[] {
  return [...containers, ...initContainers];
}

function imagesOf(spec: PodSpec): Map<string | undefined, string | undefined> {
  return new Map(containersOf(spec).map(({ name, image }) => [name, image]));
}

function workloadAnnotations(revision: Revision): Labels {
  const entries = Object.entries(inheritedAnnotations(revision));
  return Object.fromEntries(entries.filter(([name]) => !hasSettingPrefix(name) && !REVISION_ONLY.includes(name)));
}
