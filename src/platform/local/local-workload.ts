import type { Problem } from "../../model/condition.ts";
import type { ObjectKey } from "../../model/object.ts";
import { type Workload, type WorkloadState, WriteError } from "../../model/platform.ts";
import type { InstanceSize } from "../../model/workload/resize.ts";
import type { RevisionPort } from "../../model/workload/revision.ts";
import type { LocalDeployment } from "./deployment.ts";

/** Processes on one machine slow each other down, so a burst of requests starts only this many until one is ready. */
const STARTS_AT_ONCE = 4;

export interface WorkloadHost {
  deployment(key: ObjectKey): LocalDeployment | undefined;
  /** Writes the new scale to the object, which then comes back to the kubelet. */
  storeScale(key: ObjectKey, replicas: number): void;
  closed(workload: LocalWorkload): void;
}

/** One revision's view of a Deployment, which may not exist yet. */
export class LocalWorkload implements Workload {
  readonly #ports: readonly RevisionPort[];
  readonly #host: WorkloadHost;

  constructor(
    readonly key: ObjectKey,
    ports: readonly RevisionPort[],
    readonly onChange: () => void,
    host: WorkloadHost,
  ) {
    this.#ports = ports;
    this.#host = host;
  }

  state(): WorkloadState | undefined {
    const deployment = this.#host.deployment(this.key);
    if (!deployment) return undefined;
    const instances = [...deployment.pods].map((pod) => pod.instance(this.#ports));
    const { replicas, blocked, fullSize } = deployment;
    return { replicas, instances, blocked, fullSize, rollingOut: false, stale: false, startsAtOnce: STARTS_AT_ONCE };
  }

  wouldRemove(count: number, preferred: readonly string[]): string[] {
    return this.#host.deployment(this.key)?.choose(count, preferred) ?? [];
  }

  async scale(replicas: number, leaving: readonly string[]): Promise<void> {
    const deployment = this.#host.deployment(this.key);
    if (!deployment) throw new WriteError("stale", `${this.key} does not exist`);
    deployment.shrinkTo(replicas, leaving);
    this.#host.storeScale(this.key, replicas);
  }

  async resize(instanceId: string, size: InstanceSize): Promise<Problem | undefined> {
    const pods = this.#host.deployment(this.key)?.pods ?? [];
    return [...pods].find(({ id }) => id === instanceId)?.resize(size);
  }

  close(): void {
    this.#host.closed(this);
  }
}
