import type { Namespace } from "../../test/cluster/support/cluster.ts";
import { scaledApp } from "../../test/cluster/support/workloads.ts";
import type { Gateway } from "../gateway.ts";

type Amounts = { cpu?: string; memory?: string };

export interface Resources {
  requests?: Amounts;
  limits?: Amounts;
}

interface Pod {
  metadata: { uid: string };
  status: { qosClass: string; containerStatuses?: { restartCount: number; resources?: Resources }[] };
}

/** A Deployment of the test workload behind an Ingress, for the rows that compare sizes. */
export class SizedApp {
  constructor(
    readonly gateway: Gateway,
    readonly namespace: Namespace,
    readonly name: string,
  ) {}

  async create(resources: Resources, annotations: Record<string, string>, env = {}): Promise<this> {
    await this.namespace.apply(await scaledApp(this.name, { annotations, env, container: { resources } }));
    await this.gateway.until(`${this.name} to have a route`, async () => {
      const { items } = await this.gateway.json<{ items: { name: string }[] }>("/v1/revisions");
      return items.some(({ name }) => name === this.name);
    });
    return this;
  }

  /** How long one request takes, on a new connection. */
  async responseMs(): Promise<number> {
    const startedAtMs = performance.now();
    await this.gateway.get(`${this.name}.test`);
    return performance.now() - startedAtMs;
  }

  /** Gives its reservation back to the node, which has no room for a boost beside the pods of earlier rows. */
  async remove(): Promise<void> {
    await this.namespace.delete("Deployment", this.name);
    await this.untilAsleep();
  }

  async untilAsleep(): Promise<void> {
    await this.gateway.until(`${this.name} to have no pod`, async () => (await this.#pods()).length === 0, 250);
  }

  /** Waits until the kubelet reports this much CPU for the container, and returns its pod. */
  async untilCpu(request: string | undefined, limit: string | undefined): Promise<Pod> {
    const pod = await this.gateway.until(`${this.name} to have ${request} to ${limit} of CPU`, async () =>
      (await this.#pods()).find(({ status }) => {
        const { requests, limits } = status.containerStatuses?.[0]?.resources ?? {};
        return requests?.cpu === request && limits?.cpu === limit;
      }),
    );
    if (pod.status.containerStatuses?.[0]?.restartCount) throw new Error(`the container of ${this.name} restarted`);
    return pod;
  }

  #pods(): Promise<Pod[]> {
    return this.namespace.list("Pod", `app=${this.name}`);
  }
}
