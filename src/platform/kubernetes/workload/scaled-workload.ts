import type { Condition } from "../../../model/condition.ts";
import { messageOf } from "../../../model/errors.ts";
import type { Faults } from "../../../model/faults.ts";
import type { Instance } from "../../../model/instance.ts";
import type { ApiObject } from "../../../model/object.ts";
import { type Workload, type WorkloadState, WriteError } from "../../../model/platform.ts";
import type { RevisionPort, WorkloadRef } from "../../../model/revision.ts";
import { type LabelSelector, selects } from "../../../model/selector.ts";
import type { ApiClient } from "../api/client.ts";
import type { ClusterState } from "../cluster-state.ts";
import type { Writer } from "../writer.ts";
import { Diagnosis } from "./diagnosis.ts";
import { FollowedState } from "./followed-state.ts";
import { keptByOwners, listStaying } from "./fresh-pods.ts";
import { DELETION_COST, instanceOf, ownerKey, type Pod } from "./pod.ts";
import { LEAVING_COST, positionOf, replicaSetOrder, statefulSetOrder } from "./removal-order.ts";
import { type RolloutFields, rolloutOf } from "./rollout.ts";

const MARKS_AT_ONCE = 8;
const MARKING_ROUNDS = 3;
const MARKS_SEEN_TIMEOUT_MS = 5_000;

type Scalable = ApiObject<
  RolloutFields["spec"] & { selector: LabelSelector },
  RolloutFields["status"] & { conditions?: Condition[] }
>;

export interface WorkloadContext {
  api: ApiClient;
  cluster: ClusterState;
  writer: Writer;
  faults: Faults;
}

/** A Deployment or StatefulSet. Nothing is written but its scale and its pods' deletion cost. */
export class ScaledWorkload implements Workload {
  readonly #context: WorkloadContext;
  readonly #ref: WorkloadRef;
  readonly #ports: readonly RevisionPort[];
  readonly #followed: FollowedState;
  readonly #diagnosis: Diagnosis;
  readonly #instances = new WeakMap<Pod, Instance>();
  #scheduledAtMs = new Map<string, number | undefined>();

  constructor(context: WorkloadContext, ref: WorkloadRef, ports: readonly RevisionPort[], onChange: () => void) {
    this.#context = context;
    this.#ref = ref;
    this.#ports = ports;
    this.#diagnosis = new Diagnosis(
      context.api,
      () => this.#followed.changed(),
      (error) => context.faults.report("diagnosis", error, ref),
    );
    this.#followed = new FollowedState(
      () => this.#compute(),
      (changed) => context.cluster.subscribe(ref, changed),
      onChange,
    );
  }

  state(): WorkloadState | undefined {
    return this.#followed.get();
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
    const choosing = replicas > 0 && replicas < from;
    if (choosing && this.#ref.kind === "Deployment") await this.#mark(leaving);
    if (replicas < from) await this.#checkWatch(known, choosing, signal);
    await this.#context.writer.rescale(this.#ref, from, replicas, () => {
      if (signal?.aborted) throw new WriteError("stale", "the write was called off");
      const undrained =
        choosing && this.#leaving(replicas, leaving).find(({ facts }) => facts.running && !leaving.includes(facts.id));
      if (undrained) throw new WriteError("stale", `scaling down would now remove the pod ${undrained.facts.name}`);
    });
  }

  async keeps(instanceIds: readonly string[]): Promise<string[]> {
    const pods = this.#staying().filter(({ facts }) => instanceIds.includes(facts.id));
    return (await keptByOwners(this.#context.api, this.#ref, pods)).map(({ facts }) => facts.id);
  }

  close(): void {
    this.#followed.close();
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

  #compute(): WorkloadState | undefined {
    const object = this.#object();
    if (!object) {
      this.#diagnosis.stop();
      return undefined;
    }
    const pods = this.#pods();
    this.#diagnosis.follow(pods);
    const instances = pods.map((pod) => this.#instance(pod));
    this.#scheduledAtMs = new Map(instances.map(({ id, scheduledAtMs }) => [id, scheduledAtMs]));
    const { spec, status } = object;
    const replicas = spec?.replicas ?? 0;
    const staying = instances.filter(({ terminating }) => !terminating);
    const failure = status?.conditions?.find(({ type, status }) => type === "ReplicaFailure" && status === "True");
    return {
      replicas,
      instances,
      ...rolloutOf(this.#ref.kind, object, staying),
      blocked:
        failure && staying.length < replicas
          ? { reason: failure.reason ?? "FailedCreate", message: failure.message ?? "" }
          : undefined,
      stale: !this.#context.cluster.live(this.#ref),
    };
  }

  #instance(pod: Pod): Instance {
    let instance = this.#instances.get(pod);
    if (!instance) {
      instance = instanceOf(pod, this.#ports);
      // The API has whole seconds only. For a pod that we see being scheduled, the present is nearer the truth.
      instance.scheduledAtMs &&=
        this.#scheduledAtMs.get(instance.id) ??
        Math.min(this.#context.api.clock.nowMs(), instance.scheduledAtMs + 1_000);
      this.#instances.set(pod, instance);
    }
    const lastCrash = this.#diagnosis.crash(pod);
    const blocked = instance.blocked ?? this.#diagnosis.warning(pod);
    return lastCrash || blocked ? { ...instance, lastCrash, blocked } : instance;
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

  /** Another replica may be using a pod that our watch has yet to show, and nobody has drained that one. */
  async #checkWatch(known: readonly Pod[], choosing: boolean, signal?: AbortSignal): Promise<void> {
    const selector = this.#object()?.spec?.selector ?? {};
    const fresh = await listStaying(this.#context.api, this.#ref, selector, signal).catch((error) => {
      // This is no `unavailable`, which would mean that the scale may have been written.
      throw new WriteError("stale", `cannot list the pods before scaling down: ${messageOf(error)}`);
    });
    // When only some pods go, their readiness decides which.
    const summary = ({ facts }: Pod): string => (choosing ? `${facts.id} ${facts.ownerReady}` : facts.id);
    if (!new Set(fresh.map(summary)).isSubsetOf(new Set(known.map(summary)))) {
      throw new WriteError("stale", "the pods have changed since they were drained");
    }
  }

  /** Makes the leaving pods the cheapest, and takes the mark off any that an abandoned scale-down left behind. */
  async #mark(leaving: readonly string[]): Promise<void> {
    const { writer } = this.#context;
    const leaves = ({ facts }: Pod): boolean => leaving.includes(facts.id);
    const wrong = (): Pod[] => this.#staying().filter((pod) => leaves(pod) !== (pod.deletionCost === LEAVING_COST));
    const annotate = (pod: Pod): Promise<void> =>
      writer.annotatePod(pod, DELETION_COST, leaves(pod) ? String(LEAVING_COST) : null);
    // An old mark may come to light only while we wait for the new ones, so look again each time.
    for (let round = 0, pods = wrong(); pods.length > 0; round++, pods = wrong()) {
      if (round === MARKING_ROUNDS)
        throw new WriteError("stale", "someone else keeps changing the pods' deletion cost");
      const ids = new Set(pods.map(({ facts }) => facts.id));
      while (pods.length > 0) await Promise.all(pods.splice(0, MARKS_AT_ONCE).map(annotate));
      // The ReplicaSet controller learns of the marks from a watch like ours, and must have them before the new scale.
      await this.#untilWatchShows(() => !wrong().some(({ facts }) => ids.has(facts.id)));
    }
  }

  async #untilWatchShows(marked: () => boolean): Promise<void> {
    if (marked()) return;
    const { api, cluster } = this.#context;
    const seen = Promise.withResolvers<void>();
    const unsubscribe = cluster.subscribe(this.#ref, () => marked() && seen.resolve());
    const cancel = api.clock.after(MARKS_SEEN_TIMEOUT_MS, () =>
      seen.reject(new WriteError("unavailable", "the pods' deletion cost has not taken effect")),
    );
    await seen.promise.finally(() => {
      unsubscribe();
      cancel();
    });
  }
}
