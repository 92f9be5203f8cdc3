import type { Faults } from "../../../model/faults.ts";
import {
  type ApiObject,
  CLUSTER_SCOPED_KINDS,
  FOLLOWED_KINDS,
  inKnativeGroup,
  isWorkloadKind,
  KINDS,
  type Kind,
  type ObjectRef,
  refOf,
} from "../../../model/object.ts";
import type { ObjectObserver } from "../../../model/platform.ts";
import { messageOf, UserError } from "../../../model/util/errors.ts";
import type { WorkloadRef } from "../../../model/workload/revision.ts";
import type { ApiClient, Query } from "../api/client.ts";
import { Discovery } from "../api/discovery.ts";
import { Informer } from "../api/informer.ts";
import type { ObjectCache } from "../api/object-cache.ts";
import { PODS, type Resource } from "../api/paths.ts";
import { type EndpointSlice, serviceKey } from "../pods/endpoint-slice.ts";
import { keepPod, ownerKey, type Pod } from "../pods/pod.ts";
import type { RawPod } from "../pods/raw-pod.ts";
import { Indexer } from "./indexer.ts";
import { type RawObject, slim } from "./slim.ts";

export interface Scope {
  /** Absent or empty for the whole cluster. */
  namespaces?: string[];
  knative: boolean;
  ownNamespace: string;
}

type ObjectInformer = Informer<RawObject, ApiObject>;

/** The versions at which older releases of the Gateway API serve these kinds. */
export const FALLBACKS: Partial<Record<Kind, Resource>> = {
  ReferenceGrant: { ...KINDS.ReferenceGrant, apiVersion: "gateway.networking.k8s.io/v1beta1" },
  BackendTLSPolicy: { ...KINDS.BackendTLSPolicy, apiVersion: "gateway.networking.k8s.io/v1alpha3" },
};

/** Runs an informer for each kind that the gateway reads, and answers from their caches. */
export class ClusterState {
  /** By `ownerKey`. */
  readonly pods = new Indexer<Pod>((pod) => pod.owner);
  /** By the `ownerKey` of their Service. */
  readonly slices = new Indexer<EndpointSlice>(serviceKey);

  /** These are told whenever what `live` answers may have changed. */
  readonly liveListeners = new Set<{ changed(): void }>();

  /** Called for each change of a pod. `after` is absent if the pod is gone. */
  podChanged: (before: Pod | undefined, after: Pod | undefined) => void = () => {};

  readonly #api: ApiClient;
  readonly #scope: Scope;
  readonly #faults: Faults;
  readonly #discovery: Discovery;
  /** By `informerKey`: kind and namespace, and also the name for an informer that watches a single object. */
  readonly #informers = new Map<string, ObjectInformer>();
  readonly #podInformers = new Map<string, Informer<RawPod, Pod>>();
  #observer: ObjectObserver | undefined;

  constructor(api: ApiClient, { faults, ...scope }: Scope & { faults: Faults }) {
    this.#faults = faults;
    this.#api = api;
    this.#scope = scope;
    this.#discovery = new Discovery(api);
  }

  async start(observer: ObjectObserver): Promise<void> {
    this.#observer = observer;
    const { knative, ownNamespace } = this.#scope;
    const narrowed = [...new Set(this.#scope.namespaces)];
    const namespaces = narrowed.length > 0 ? narrowed : [""];
    for (const kind of Object.keys(KINDS) as Kind[]) {
      if (FOLLOWED_KINDS.includes(kind) || (!knative && inKnativeGroup(KINDS[kind]))) continue;
      if (kind === "Namespace") for (const name of namespaces) this.#follow(kind, "", name);
      else
        for (const namespace of CLUSTER_SCOPED_KINDS.includes(kind) ? [""] : namespaces) this.#follow(kind, namespace);
    }
    if (narrowed.length > 0 && !narrowed.includes(ownNamespace)) this.#follow("Service", ownNamespace);
    for (const namespace of namespaces) this.#followPods(namespace);

    // Start-up fails only if pods cannot be listed anywhere. Other refusals have been logged and may be intended, and
    // losing one namespace or one kind must not stop the rest.
    const refusals = await Promise.all([...this.#podInformers.values()].map(({ loaded }) => loaded));
    if (refusals.every(Boolean)) {
      const hint = refusals[0]?.status === 403 ? "; give --namespaces the namespaces that this account may read" : "";
      throw new UserError(`the Kubernetes API refuses to list pods: ${refusals[0]?.message}${hint}`);
    }
    await Promise.all([...this.#informers.values()].map(({ loaded }) => loaded));
  }

  stop(): void {
    this.#discovery.stop();
    for (const informer of [...this.#informers.values(), ...this.#podInformers.values()]) informer.stop();
  }

  get<T extends ApiObject>(ref: ObjectRef): T | undefined {
    return this.cache(ref)?.get(ref.namespace, ref.name) as T | undefined;
  }

  /** The cache that would hold the object. Absent if no informer covers it. */
  cache(ref: ObjectRef): ObjectCache<ApiObject> | undefined {
    return this.#informer(ref)?.cache;
  }

  /** The kind at the version that this cluster serves. */
  resource(ref: ObjectRef): Resource {
    return this.#informer(ref)?.resource ?? KINDS[ref.kind];
  }

  /** Takes a pod that one of our own calls returned, so that it shows before the watch reports it. */
  wrotePod(raw: RawPod): void {
    const pod = keepPod(raw);
    if (pod) this.#podInformer(raw.metadata.namespace)?.cache.wrote(pod);
  }

  /** Whether the watches of a workload and of its instances are both working. */
  live(workload: WorkloadRef): boolean {
    const instances =
      workload.kind === "Service"
        ? this.#informer({ ...workload, kind: "EndpointSlice" })
        : this.#podInformer(workload.namespace);
    return Boolean(instances?.live && this.#informer(workload)?.live);
  }

  /** Calls `listener` when the workload or its instances may have changed. Call the result to stop. */
  subscribe(workload: WorkloadRef, listener: () => void): () => void {
    return (workload.kind === "Service" ? this.slices : this.pods).listen(ownerKey(workload), listener);
  }

  followOne(ref: ObjectRef): () => void {
    const { kind, namespace, name } = ref;
    const key = informerKey(kind, namespace, name);
    const informer = this.#follow(kind, namespace, name);
    // Report a missing object as removed, or the observer could not tell it from one that has yet to load.
    void informer.loaded.then(() => {
      if (this.#informers.get(key) === informer && !this.get(ref)) this.#observer?.removed(ref);
    });
    return () => {
      this.#informers.delete(key);
      informer.stop();
      informer.cache.clear();
    };
  }

  #informer({ kind, namespace, name }: ObjectRef): ObjectInformer | undefined {
    return (
      this.#informers.get(informerKey(kind, "", "")) ??
      this.#informers.get(informerKey(kind, namespace, "")) ??
      this.#informers.get(informerKey(kind, namespace, name))
    );
  }

  #podInformer(namespace = ""): Informer<RawPod, Pod> | undefined {
    return this.#podInformers.get(namespace) ?? this.#podInformers.get("");
  }

  #follow(kind: Kind, namespace: string, name = ""): ObjectInformer {
    const selectors: Query = name ? { fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}` } : {};
    const custom = /^(serving\.knative\.dev|gateway\.networking\.k8s\.io)\//.test(KINDS[kind].apiVersion);
    const informer = new Informer<RawObject, ApiObject>(this.#api, {
      resource: KINDS[kind],
      namespace,
      selectors,
      discovery: custom ? this.#discovery : undefined,
      fallback: FALLBACKS[kind],
      keep: (raw) => slim(kind, raw),
      changed: (object, before) => {
        this.#notifyWorkloads(refOf(kind, object), before, object);
        this.#observer?.changed(kind, object);
      },
      removed: (object) => {
        this.#notifyWorkloads(refOf(kind, object), object, undefined);
        this.#observer?.removed(refOf(kind, object));
      },
      failed: (raw, error) => this.#faults.report("watch", error, refOf(kind, raw)),
      liveChanged: () => {
        if (["Deployment", "StatefulSet", "Service", "EndpointSlice"].includes(kind)) this.#liveChanged();
      },
    });
    this.#informers.set(informerKey(kind, namespace, name), informer);
    return informer;
  }

  #followPods(namespace: string): void {
    const replace = (before: Pod | undefined, after: Pod | undefined): void => {
      this.pods.replace(before, after);
      this.podChanged(before, after);
    };
    const informer = new Informer<RawPod, Pod>(this.#api, {
      resource: PODS,
      namespace,
      keep: keepPod,
      changed: (pod, before) => replace(before, pod),
      removed: (pod) => replace(pod, undefined),
      failed: ({ metadata }, cause) => {
        const message = `cannot take in the pod ${metadata.namespace}/${metadata.name}: ${messageOf(cause)}`;
        this.#faults.report("watch", new Error(message, { cause }));
      },
      liveChanged: () => this.#liveChanged(),
    });
    this.#podInformers.set(namespace, informer);
  }

  #notifyWorkloads(ref: ObjectRef, before: ApiObject | undefined, after: ApiObject | undefined): void {
    const { kind } = ref;
    if (kind === "EndpointSlice") this.slices.replace(before, after);
    else if (kind === "Service") this.slices.notify(ownerKey({ ...ref, kind }));
    else if (isWorkloadKind(kind)) this.pods.notify(ownerKey({ ...ref, kind }));
  }

  #liveChanged(): void {
    for (const listener of this.liveListeners) listener.changed();
  }
}

function informerKey(kind: Kind, namespace: string, name: string): string {
  return `${kind}/${namespace}/${name}`;
}
