// A pod as the API server sends it.
import type { Problem } from "../../../model/condition.ts";
import type { ObjectMeta } from "../../../model/object.ts";
import type { PodSpec, Resources } from "../../../model/workload/pod.ts";
import { longRunning } from "../../../model/workload/pod-readiness.ts";

interface Terminated {
  exitCode: number;
  reason?: string;
  message?: string;
  startedAt?: string;
  finishedAt?: string;
  containerID?: string;
}

export interface ContainerStatus {
  name: string;
  containerID?: string;
  imageID?: string;
  restartCount: number;
  /** The requests that the kubelet has accepted. */
  allocatedResources?: Resources["requests"];
  /** What the container has now. */
  resources?: Resources;
  state?: { waiting?: Partial<Problem>; running?: object; terminated?: Terminated };
  lastState?: { terminated?: Terminated };
}

export interface RawPod {
  metadata: ObjectMeta & {
    generateName?: string;
    deletionGracePeriodSeconds?: number;
    managedFields?: { manager?: string; subresource?: string }[];
  };
  spec: PodSpec & { nodeName?: string };
  status?: {
    phase?: string;
    podIP?: string;
    podIPs?: { ip?: string }[];
    conditions?: { type: string; status: string; reason?: string; message?: string; lastTransitionTime?: string }[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export function containerStatuses({ status = {} }: RawPod): ContainerStatus[] {
  return [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
}

/** Whether every container that runs for as long as the pod does is running now. */
export function allRunning(raw: RawPod): boolean {
  const statuses = containerStatuses(raw).filter(({ name }) =>
    longRunning(raw.spec).some((container) => container.name === name),
  );
  return statuses.length > 0 && statuses.every(({ state }) => state?.running);
}
