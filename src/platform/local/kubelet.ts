import type { Faults } from "../../model/faults.ts";
import { keyOf, type ObjectKey, type ObjectRef } from "../../model/object.ts";
import { type Workload, WriteError } from "../../model/platform.ts";
import type { RevisionPort } from "../../model/revision.ts";
import { type Deployment, LocalDeployment } from "./deployment.ts";
import type { LocalPod, Machine } from "./pod.ts";
import { Retries } from "./retries.ts";

/** Processes on one machine slow each other down, so a burst of requests starts only this many until one is ready. */
const STARTS_AT_ONCE = 4;

type Options = Omit<Machine, "fault"> & { faults: Faults };

/** Runs every Deployment on this machine, and shows each as a `Workload`. */
export class Kubelet {
  readonly #options: Options;
  readonly #notifications: Retries;
  readonly #deployments = new Map<ObjectKey, LocalDeployment>();
  /** One promise for each deleted Deployment whose processes are still ending. */
  readonly #stopping = new Set<Promise<void>>();
  readonly #listeners = new Map<ObjectKey, Set<() => void>>();
  readonly #changed = new Set<ObjectKey>();
  #stopped = false;

  constructor(options: Options) {
    this.#options = options;
    this.#notifications = new Retries("instance", options, (ref) => {
      for (const listener of this.#listeners.get(keyOf(ref)) ?? []) listener();
    });
  }

  run(ref: ObjectRef, object: Deployment): void {
    if (this.#stopped) return;
    const key = keyOf(ref);
    const { faults, ...shared } = this.#options;
    const machine = { ...shared, fault: (error: unknown) => faults.report("instance", error, ref) };
    const deployment = this.#deployments.get(key) ?? new LocalDeployment(machine, () => this.#notify(ref));
    this.#deployments.set(key, deployment);
    deployment.update(object);
  }

  remove(ref: ObjectRef): void {
    this.#remove(keyOf(ref));
    this.#notify(ref);
  }

  /** `storeScale` writes the new scale to the object, which comes back through `run`. */
  open(
    ref: ObjectRef,
    ports: readonly RevisionPort[],
    onChange: () => void,
    storeScale: (replicas: number) => void,
  ): Workload {
    const key = keyOf(ref);
    const listener = (): void => onChange();
    const listeners = this.#listeners.get(key) ?? new Set();
    this.#listeners.set(key, listeners.add(listener));
    return {
      state: () => {
        const deployment = this.#deployments.get(key);
        if (!deployment) return undefined;
        const instances = [...deployment.pods].map((pod) => pod.instance(ports));
        const { replicas, blocked, fullSize } = deployment;
        return {
          replicas,
          instances,
          blocked,
          fullSize,
          rollingOut: false,
          stale: false,
          startsAtOnce: STARTS_AT_ONCE,
        };
      },
      wouldRemove: (count, preferred) => this.#deployments.get(key)?.choose(count, preferred) ?? [],
      scale: async (replicas, leaving) => {
        const deployment = this.#deployments.get(key);
        if (!deployment) throw new WriteError("stale", `${key} does not exist`);
        deployment.shrinkTo(replicas, leaving);
        storeScale(replicas);
      },
      resize: async (instanceId, size) =>
        this.#podsOf(key)
          .find(({ id }) => id === instanceId)
          ?.resize(size),
      close: () => {
        if (!listeners.delete(listener) || listeners.size > 0) return;
        this.#listeners.delete(key);
        for (const pod of this.#podsOf(key)) pod.resize({ kind: "full" });
      },
    };
  }

  /** Resolves when the last process is gone. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const key of this.#deployments.keys()) this.#remove(key);
    await Promise.all(this.#stopping);
    this.#notifications.stop();
  }

  #podsOf(key: ObjectKey): LocalPod[] {
    return [...(this.#deployments.get(key)?.pods ?? [])];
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
