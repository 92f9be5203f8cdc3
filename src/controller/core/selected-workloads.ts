import { LABELS } from "../../manifest/names.ts";
import { type Labels, type ObjectRef, refOf } from "../../model/object.ts";
import type { Index, View } from "../../model/plan.ts";
import { longRunning } from "../../model/workload/pod-readiness.ts";
import {
  type CoreService,
  isTcp,
  type ServicePort,
  WORKLOAD_KINDS,
  type WorkloadKind,
  type WorkloadObject,
} from "./objects.ts";

export interface SelectedWorkload {
  ref: ObjectRef<WorkloadKind>;
  object: WorkloadObject;
}

/** Labels that usually tell workloads apart, the likeliest last. */
const DISTINGUISHING_LABELS = ["app.kubernetes.io/name", "app", "app.kubernetes.io/instance"];
const FEW_CANDIDATES = 4;

const BY_POD_LABEL = WORKLOAD_KINDS.map((kind): Index<WorkloadObject> & { kind: WorkloadKind } => ({
  kind,
  keys: (workload) =>
    isKnativeDeployment(workload)
      ? []
      : Object.entries(podLabels(workload)).map((label) => labelKey(workload.metadata.namespace, label)),
}));

/** The Deployment of a Knative Revision, which has its own plan. */
export function isKnativeDeployment({ metadata }: WorkloadObject): boolean {
  return metadata.labels?.[LABELS.revision] !== undefined;
}

/** The workloads whose pods a Service selects. Templates are compared, so this works with no pod running. */
export function selectedWorkloads(view: View, service: CoreService): SelectedWorkload[] {
  const selector = selectorOf(service);
  return BY_POD_LABEL.flatMap((index) => {
    // The plan is made again whenever a candidate changes, so look for a label that few workloads have.
    let candidates: WorkloadObject[] = [];
    for (const label of selector) {
      candidates = view.find(index, labelKey(service.metadata.namespace, label));
      if (candidates.length <= FEW_CANDIDATES) break;
    }
    return candidates
      .filter((object) => object.metadata.deletionTimestamp === undefined)
      .filter((object) => selector.every(([name, value]) => podLabels(object)[name] === value))
      .map((object) => ({ ref: refOf(index.kind, object), object }));
  });
}

/**
 * The workloads behind this port. Kubernetes leaves a pod out of a named port's endpoints if the pod lacks that name.
 */
export function behindPort(workloads: SelectedWorkload[], { targetPort }: ServicePort): SelectedWorkload[] {
  const declaring = workloads.filter(({ object }) =>
    longRunning({ containers: [], ...object.spec?.template?.spec }).some(({ ports }) =>
      ports?.some((port) => port.name !== undefined && port.name === targetPort && isTcp(port)),
    ),
  );
  // If no template has the name, an admission webhook may add it to the pods.
  return declaring.length > 0 ? declaring : workloads;
}

/** The labels that a Service selects by, beginning with the one that fewest workloads are likely to have. */
export function selectorOf(service: CoreService): [string, string][] {
  return Object.entries(service.spec?.selector ?? {}).sort(
    ([a], [b]) => DISTINGUISHING_LABELS.indexOf(b) - DISTINGUISHING_LABELS.indexOf(a),
  );
}

export function podLabels(workload: WorkloadObject): Labels {
  return workload.spec?.template?.metadata?.labels ?? {};
}

export function labelKey(namespace: string | undefined, [name, value]: [string, string]): string {
  return `${namespace} ${name}=${value}`;
}
