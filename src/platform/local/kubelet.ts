import type { Faults } from "../../model/faults.ts";
import { keyOf, type ObjectKey, type ObjectRef } from "../../model/object.ts";
import type { Workload } from "../../model/platform.ts";
import { SetMap } from "../../model/util/set-map.ts";
import type { RevisionPort } from "../../model/workload/revision.ts";
import { type Deployment, LocalDeployment } from "./deployment.ts";
import { LocalWorkload, type WorkloadHost } from "./local-workload.ts";
import type { Machine } from "./pod.ts";
import { Retries } from "./retries.ts";

type Options = Omit<Machine, "fault"> & Pick<WorkloadHost, "storeScale"> & { faults: Faults };

/** Runs every Deployment on this machine, and shows each as a `Workload`. */
export class Kubelet {
  readonly #options: Options;
  readonly #notifications: Retries;
  readonly #deployments = new Map<ObjectKey, LocalDeployment>();
  /** One promise for each deleted Deployment whose processes are still ending. */
  readonly #stopping = new Set<Promise<void>>();
  readonly #workloads = new SetMap<ObjectKey, LocalWorkload>();
  readonly #host: WorkloadHost;
  readonly #changed = new Set<ObjectKey>();
  #stopped = false;

  constructor(options: Options) {
    this.#options = options;
    this.#notifications = new Retries("instance", options, (ref) => {
      for (const workload of this.#workloads.values(keyOf(ref))) workload.onChange();
    });
    this.#host = {
      deployment: (key) => this.#deployments.get(key),
      storeScale: options.storeScale,
      closed: (workload) => this.#closed(workload),
    };
  }

  run(ref: ObjectRef, object: Deployment): void {
    if (this.#stopped) return;
    const key = keyOf(ref);
    this.#deployments.getOrInsertComputed(key, () => this.#newDeployment(ref)).update(object);
  }

  remove(ref: ObjectRef): void {
    this.#remove(keyOf(ref));
    this.#notify(ref);
  }

  open(ref: ObjectRef, ports: readonly RevisionPort[], onChange: () => void): Workload {
    const workload = new LocalWorkload(keyOf(ref), ports, onChange, this.#host);
    this.#workloads.add(workload.key, workload);
    return workload;
  }

  /** Resolves when the last process is gone. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const key of this.#deployments.keys()) this.#remove(key);
    await Promise.all(this.#stopping);
    this.#notifications.stop();
  }

  #newDeployment(ref: ObjectRef): LocalDeployment {
    const { clock, env, output } = this.#options;
    const fault = (error: unknown): void => this.#options.faults.report("instance", error, ref);
    return new LocalDeployment({ clock, env, output, fault }, () => this.#notify(ref));
  }

  #closed(workload: LocalWorkload): void {
    const { key } = workload;
    if (!this.#workloads.get(key).has(workload)) return;
    this.#workloads.delete(key, workload);
    if (this.#workloads.has(key)) return;
    for (const pod of this.#deployments.get(key)?.pods ?? []) pod.resize({ kind: "full" });
  }

  #remove(key: ObjectKey): void {
    const stopped = this.#deployments.get(key)?.stop();
    if (!stopped) return;
    this.#deployments.delete(key);
    this.#stopping.add(stopped);
    void stopped.then(() => this.#stopping.delete(stopped));
  }

  /** Notifies in a microtask, so that a listener hears at once but never from inside a call that it made itself. */
  #notify(ref: ObjectRef): void {
    const key = keyOf(ref);
    if (this.#changed.has(key)) return;
    this.#changed.add(key);
    queueMicrotask(() => {
      this.#changed.delete(key);
      this.#notifications.run(ref);
    });
  }
}
