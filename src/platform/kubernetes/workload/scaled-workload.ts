import type { Condition, Problem } from "../../../model/condition.ts";
import type { Faults } from "../../../model/faults.ts";
import type { ApiObject } from "../../../model/object.ts";
import { type Workload, type WorkloadState, WriteError } from "../../../model/platform.ts";
import { type LabelSelector, selects } from "../../../model/selector.ts";
import { messageOf } from "../../../model/util/errors.ts";
import type { Instance } from "../../../model/workload/instance.ts";
import type { PodTemplate } from "../../../model/workload/pod.ts";
import type { InstanceSize } from "../../../model/workload/resize.ts";
import { reservationOf } from "../../../model/workload/resources.ts";
import type { RevisionPort, WorkloadRef } from "../../../model/workload/revision.ts";
import type { ApiClient } from "../api/client.ts";
import { DELETION_COST, instanceOf, ownerKey, type Pod } from "../pods/pod.ts";
import type { ClusterState } from "../state/cluster-state.ts";
import type { Writer } from "../state/writer.ts";
import { CachedState, type SeenState } from "./cached-state.ts";
import { Diagnosis } from "./diagnosis.ts";
import { keptByOwners, listStaying } from "./fresh-pods.ts";
import { LEAVING_COST, positionOf, replicaSetOrder, statefulSetOrder } from "./removal-order.ts";
import type { Resizer } from "./resize/resizer.ts";
import type { Restorer } from "./resize/restorer.ts";
import { creationProblem, type RolloutFields, rolloutOf } from "./rollout.ts";

const MARKS_AT_ONCE = 8;
const MARKING_ROUNDS = 3;
const WATCH_SHOWS_TIMEOUT_MS = 5_000;

type Scalable = ApiObject<
  RolloutFields["spec"] & { selector: LabelSelector; template?: Partial<PodTemplate> },
  RolloutFields["status"] & { conditions?: Condition[] }
>;

export interface WorkloadContext {
  api: ApiClient;
  cluster: ClusterState;
  writer: Writer;
  faults: Faults;
  resizer: Resizer;
  restorer: Restorer;
}

/** A Deployment or StatefulSet. Nothing is written but its scale, and its pods' size and deletion cost. */
export class ScaledWorkload implements Workload {
  readonly #context: WorkloadContext;
  readonly #ref: WorkloadRef;
  readonly #ports: readonly RevisionPort[];
  readonly #state: CachedState;
  readonly #diagnosis: Diagnosis;
  /** Made when it is needed, so that a sleeper holds none. */
  #instances: WeakMap<Pod, Instance> | undefined;
  readonly #release: () => void;
  /** By pod UID: why the API server refuses a pod its full size. The pod itself does not show that. */
  readonly #refusals = new Map<string, Problem>();
  #scheduledAtMs = new Map<string, number | undefined>();

  constructor(context: WorkloadContext, ref: WorkloadRef, ports: readonly RevisionPort[], onChange: () => void) {
    this.#context = context;
    this.#ref = ref;
    this.#ports = ports;
    this.#diagnosis = new Diagnosis(
      context.api,
      () => this.#state.changed(),
      (error) => context.faults.report("diagnosis", error, ref),
    );
    this.#state = new CachedState(context.cluster, ref, () => this.#compute(), onChange);
    this.#release = context.restorer.claim(ownerKey(ref));
  }

  state(): WorkloadState | undefined {
    return this.#state.get();
  }

  wouldRemove(count: number, preferred: readonly string[]): string[] {
    return this.#removalOrder(preferred)
      .slice(0, count)
      .map(({ facts }) => facts.id);
  }

  async scale(replicas: number, leaving: readonly string[], signal?: AbortSignal): Promise<void> {
    const from = this.state()?.replicas;
    if (from === undefined) throw new WriteError("stale", `the ${this.#ref.kind} ${this.#ref.name} does not exist`);
    const known = this.#staying();
    // Only if some pods stay does it matter which ones go.
    const partial = replicas > 0 && replicas < from;
    if (partial && this.#ref.kind === "Deployment") await this.#mark(leaving);
    if (replicas === 0) await this.#liftLimits(signal);
    if (replicas < from) await this.#checkWatch(known, partial, signal);
    await this.#context.writer.rescale(this.#ref, from, replicas, () => {
      if (signal?.aborted) throw new WriteError("stale", "the write was called off");
      const undrained =
        partial && this.#leaving(replicas, leaving).find(({ facts }) => facts.running && !leaving.includes(facts.id));
      if (undrained) throw new WriteError("stale", `scaling down would now remove the pod ${undrained.facts.name}`);
    });
  }

  async keeps(instanceIds: readonly string[]): Promise<string[]> {
    const pods = this.#staying().filter(({ facts }) => instanceIds.includes(facts.id));
    return (await keptByOwners(this.#context.api, this.#ref, pods)).map(({ facts }) => facts.id);
  }

  async resize(instanceId: string, size: InstanceSize): Promise<Problem | undefined> {
    const { resizer } = this.#context;
    const pod = this.#staying().find(({ facts }) => facts.id === instanceId);
    if (size.kind !== "full") {
      if (!pod) throw new WriteError("stale", "the pod is gone");
      return resizer.change(pod, size);
    }
    const refusal = pod && (await resizer.restore(pod));
    if (refusal) {
      this.#refusals.set(instanceId, refusal);
      this.#state.changed();
    }
    return refusal;
  }

  close(): void {
    this.#release();
    this.#state.close();
    this.#diagnosis.stop();
  }

  #object(): Scalable | undefined {
    return this.#context.cluster.get<Scalable>(this.#ref);
  }

  #pods(): Pod[] {
    const selector = this.#object()?.spec?.selector;
    if (!selector) return [];
    return this.#context.cluster.pods.get(ownerKey(this.#ref)).filter(({ labels }) => selects(selector, labels));
  }

  #staying(): Pod[] {
    return this.#pods().filter(({ facts }) => !facts.terminating);
  }

  #compute(): SeenState | undefined {
    const object = this.#object();
    if (!object) {
      this.#diagnosis.stop();
      return undefined;
    }
    const pods = this.#pods();
    this.#diagnosis.follow(pods);
    for (const id of this.#refusals.keys())
      if (!pods.some(({ facts, resize }) => facts.id === id && resize)) this.#refusals.delete(id);
    const instances = pods.map((pod) => this.#instance(pod));
    this.#scheduledAtMs = new Map(instances.map(({ id, scheduledAtMs }) => [id, scheduledAtMs]));
    const { metadata, spec, status } = object;
    const replicas = spec?.replicas ?? 0;
    const staying = instances.filter(({ terminating }) => !terminating);
    const owners = metadata.fieldOwners?.filter(({ ownsReplicas }) => ownsReplicas) ?? [];
    return {
      replicas,
      deployedBy: owners.find(({ subresource }) => !subresource)?.manager,
      scaledByRouse: owners.some(({ manager }) => manager === this.#context.api.fieldManager),
      instances,
      ...rolloutOf(this.#ref.kind, object, staying),
      blocked: staying.length < replicas ? creationProblem(status?.conditions) : undefined,
      fullSize: spec?.template?.spec && reservationOf(spec.template.spec),
    };
  }

  #instance(pod: Pod): Instance {
    this.#instances ??= new WeakMap();
    let instance = this.#instances.get(pod);
    if (!instance) {
      instance = instanceOf(pod, this.#ports);
      // The API gives this time in whole seconds. If we see the pod being scheduled, our own clock is more exact.
      instance.scheduledAtMs &&=
        this.#scheduledAtMs.get(instance.id) ??
        Math.min(this.#context.api.clock.nowMs(), instance.scheduledAtMs + 1_000);
      this.#instances.set(pod, instance);
    }
    const lastCrash = this.#diagnosis.crash(pod);
    const blocked = instance.blocked ?? this.#diagnosis.warning(pod);
    const cannotGrow = instance.cannotGrow ?? this.#refusals.get(instance.id);
    return lastCrash || blocked || cannotGrow ? { ...instance, lastCrash, blocked, cannotGrow } : instance;
  }

  /**
   * Under a standby CPU limit, a program might not finish its shutdown within the grace period. The kubelet resizes no pod
   * that it is stopping, so this waits for the limit to rise. The scale-down goes ahead even if it does not.
   */
  async #liftLimits(signal?: AbortSignal): Promise<void> {
    const throttled = (): Pod[] =>
      this.#staying().filter(({ resize, facts }) => resize?.throttled && !facts.cannotGrow);
    if (throttled().length === 0) return;
    try {
      await Promise.all(throttled().map((pod) => this.#context.resizer.grow(pod)));
      await this.#untilWatchShows("CPU limit", () => throttled().length === 0, signal);
    } catch (error) {
      this.#context.api.logger.debug("stopping a pod at its standby size", { error: messageOf(error) });
    }
  }

  #removalOrder(preferred: readonly string[]): Pod[] {
    const pods = this.#staying();
    return this.#ref.kind === "Deployment" ? replicaSetOrder(pods, preferred) : statefulSetOrder(pods);
  }

  /** The pods that would go if the scale became `replicas` now. */
  #leaving(replicas: number, marked: readonly string[]): Pod[] {
    const order = this.#removalOrder(marked);
    if (this.#ref.kind === "Deployment") return order.slice(0, Math.max(0, order.length - replicas));
    return order.filter((pod) => positionOf(pod.facts, this.#object()?.spec?.ordinals) >= replicas);
  }

  /** Throws if the API server has a pod that our watch has not shown. Another replica may be using it, undrained. */
  async #checkWatch(known: readonly Pod[], partial: boolean, signal?: AbortSignal): Promise<void> {
    const selector = this.#object()?.spec?.selector ?? {};
    const fresh = await listStaying(this.#context.api, this.#ref, selector, signal).catch((error) => {
      // The error is `stale`, because `unavailable` would tell the caller that the scale may have been written.
      throw new WriteError("stale", `cannot list the pods before scaling down: ${messageOf(error)}`);
    });
    // When only some pods go, their readiness decides which.
    const summary = ({ facts }: Pod): string => (partial ? `${facts.id} ${facts.ownerReady}` : facts.id);
    if (!new Set(fresh.map(summary)).isSubsetOf(new Set(known.map(summary)))) {
      throw new WriteError("stale", "the pods have changed since they were drained");
    }
  }

  /** Gives the leaving pods the lowest deletion cost, and removes it from pods that an abandoned scale-down marked. */
  async #mark(leaving: readonly string[]): Promise<void> {
    const { writer } = this.#context;
    const leaves = ({ facts }: Pod): boolean => leaving.includes(facts.id);
    const wrong = (): Pod[] => this.#staying().filter((pod) => leaves(pod) !== (pod.deletionCost === LEAVING_COST));
    const annotate = (pod: Pod): Promise<void> =>
      writer.annotatePod(pod, DELETION_COST, leaves(pod) ? String(LEAVING_COST) : null);
    // The watch may show an old mark only while we wait for the new ones, so check all pods again after each round.
    for (let round = 0, pods = wrong(); pods.length > 0; round++, pods = wrong()) {
      if (round === MARKING_ROUNDS)
        throw new WriteError("stale", "someone else keeps changing the pods' deletion cost");
      const ids = new Set(pods.map(({ facts }) => facts.id));
      while (pods.length > 0) await Promise.all(pods.splice(0, MARKS_AT_ONCE).map(annotate));
      // The ReplicaSet controller learns of the marks from a watch like ours, and must have them before the new scale.
      await this.#untilWatchShows("deletion cost", () => !wrong().some(({ facts }) => ids.has(facts.id)));
    }
  }

  /** Also resolves when `signal` is aborted. */
  async #untilWatchShows(what: string, shown: () => boolean, signal?: AbortSignal): Promise<void> {
    if (shown() || signal?.aborted) return;
    const { api, cluster } = this.#context;
    const seen = Promise.withResolvers<void>();
    const unsubscribe = cluster.subscribe(this.#ref, () => shown() && seen.resolve());
    const cancel = api.clock.after(WATCH_SHOWS_TIMEOUT_MS, () =>
      seen.reject(new WriteError("unavailable", `the pods' ${what} has not taken effect`)),
    );
    signal?.addEventListener("abort", () => seen.resolve());
    await seen.promise.finally(() => {
      unsubscribe();
      cancel();
    });
  }
}
