import { deletesVolumesWhenScaled } from "../../../manifest/volume-retention.ts";
import { type ApiObject, KINDS, type ObjectRef, refOf } from "../../../model/object.ts";
import { type Write, WriteError } from "../../../model/platform.ts";
import { messageOf } from "../../../model/util/errors.ts";
import { APPLY_PATCH, type ApiClient, type Call, hasStatus, JSON_PATCH, MERGE_PATCH } from "../api/client.ts";
import type { Versioned } from "../api/object-cache.ts";
import { objectPath, PODS, resourcePath } from "../api/paths.ts";
import { readFresh } from "../api/read-fresh.ts";
import type { ClusterState } from "./cluster-state.ts";
import { type RawObject, slim } from "./slim.ts";

const SCALE_ATTEMPTS = 5;

type Scaled = ApiObject<{ replicas?: number }>;

/**
 * Sends writes to the API server, and puts each result in the cache so that the caller sees it before the watch does.
 */
export class Writer {
  /** Asks whether this replica leads, just before each call is sent. Repairs and wake-ups from zero are exempt. */
  mayWrite: () => boolean = () => true;
  readonly #api: ApiClient;
  readonly #cluster: ClusterState;

  constructor(api: ApiClient, cluster: ClusterState) {
    this.#api = api;
    this.#cluster = cluster;
  }

  async write(write: Write): Promise<void> {
    try {
      await this.#perform(write);
    } catch (error) {
      // A 404 for a create means that the namespace or the kind is missing, so a fresher cache would not help.
      throw write.op === "create" && hasStatus(error, 404)
        ? new WriteError("refused", messageOf(error))
        : classify(error);
    }
  }

  /**
   * Changes the scale if it still is `from`. `check` runs before each attempt, and throws to cancel. Controllers write
   * a workload's status all the time, so after a conflict the write is tried again at once unless the scale has
   * changed.
   */
  async rescale(ref: ObjectRef, from: number, to: number, check: () => void): Promise<void> {
    const guard = (): void => {
      if (from > 0) this.#requireLeader();
      check();
    };
    const risksVolumes = ref.kind === "StatefulSet" && to < from;
    let current = risksVolumes ? await this.#readIfVolumesStay(ref) : this.#cluster.get<Scaled>(ref);
    try {
      for (let attempt = 1; (current?.spec?.replicas ?? 0) === from; attempt++) {
        try {
          return await this.#scale(ref, to, current?.metadata.resourceVersion, guard);
        } catch (error) {
          if (!hasStatus(error, 409) || attempt === SCALE_ATTEMPTS) throw error;
        }
        current = await (risksVolumes
          ? this.#readIfVolumesStay(ref)
          : this.#api.json<Scaled>({ path: `${objectPath(ref)}/scale` }));
      }
    } catch (error) {
      throw classify(error);
    }
    if (current) this.#cacheScale(ref, current);
    throw new WriteError("stale", `someone else has scaled the ${ref.kind} ${ref.name}`);
  }

  /** A `value` of null removes the annotation. It is not an error if the pod is gone. */
  async annotatePod({ metadata }: Versioned, name: string, value: string | null): Promise<void> {
    const path = resourcePath(PODS, metadata.namespace, metadata.name);
    const body = { metadata: { annotations: { [name]: value } } };
    await this.#call({ method: "PATCH", path, body, contentType: MERGE_PATCH }).catch((error) => {
      if (!hasStatus(error, 404)) throw classify(error);
    });
  }

  /**
   * Reads a StatefulSet afresh, and throws if scaling down would delete its volumes. The cache may not show a new
   * retention policy yet, so the scale-down is made conditional on the version that is read here.
   */
  async #readIfVolumesStay(ref: ObjectRef): Promise<Scaled> {
    const { kind, name } = ref;
    const current = await readFresh<Scaled>(this.#api, KINDS[kind], ref).catch((error) => {
      throw new WriteError("stale", `cannot read the ${kind} before scaling down: ${messageOf(error)}`);
    });
    if (!current) throw new WriteError("stale", `the ${kind} ${name} does not exist`);
    if (!deletesVolumesWhenScaled(current)) return current;
    throw new WriteError("stale", `scaling down would delete the volumes of the ${kind} ${name}`);
  }

  async #perform(write: Write): Promise<void> {
    if (write.op === "create") {
      const { fieldOwners: _, ...metadata } = write.object.metadata;
      const path = resourcePath(KINDS[write.kind], metadata.namespace);
      const created = await this.#call({ method: "POST", path, body: { ...write.object, metadata } });
      return this.#cache(refOf(write.kind, created), created);
    }
    const { ref } = write;
    const path = resourcePath(this.#cluster.resource(ref), ref.namespace, ref.name);
    if (write.op === "delete") return this.#delete(ref, write.uid);
    const { resourceVersion } = write;
    if (write.op === "scale") return this.#scale(ref, write.replicas, resourceVersion, () => this.#requireLeader());
    if (write.op === "patch" || write.op === "repair") {
      const metadata = { ...(write.patch as { metadata?: object }).metadata, resourceVersion };
      const body = { ...write.patch, metadata };
      const call: Call = { method: "PATCH", path, body, contentType: MERGE_PATCH };
      return this.#cache(ref, await (write.op === "repair" ? this.#api.json<RawObject>(call) : this.#call(call)));
    }
    const body = [
      ...(resourceVersion ? [{ op: "replace", path: "/metadata/resourceVersion", value: resourceVersion }] : []),
      { op: "add", path: "/status", value: write.status },
    ];
    this.#cache(ref, await this.#call({ method: "PATCH", path: `${path}/status`, body, contentType: JSON_PATCH }));
  }

  async #delete(ref: ObjectRef, uid: string | undefined): Promise<void> {
    const known = this.#cluster.get(ref);
    const body = { propagationPolicy: "Background", preconditions: { uid } };
    const answer = await this.#call({ method: "DELETE", path: objectPath(ref), body });
    if (answer.metadata.finalizers?.length) this.#cache(ref, answer);
    else if (known) this.#cluster.cache(ref)?.deleted(known);
  }

  /** Uses server-side apply, because after a merge patch the server does not record who set a scale of zero. */
  async #scale(
    ref: ObjectRef,
    replicas: number,
    resourceVersion: string | undefined,
    guard: () => void,
  ): Promise<void> {
    const { name, namespace } = ref;
    const scale = await this.#api.json<Scaled>({
      method: "PATCH",
      path: `${objectPath(ref)}/scale`,
      query: { fieldManager: this.#api.fieldManager, force: true },
      contentType: APPLY_PATCH,
      body: {
        apiVersion: "autoscaling/v1",
        kind: "Scale",
        metadata: { name, namespace, resourceVersion },
        spec: { replicas },
      },
      guard,
    });
    this.#cacheScale(ref, scale, true);
  }

  #call(call: Call): Promise<RawObject> {
    return this.#api.json({ ...call, guard: () => this.#requireLeader() });
  }

  #requireLeader(): void {
    if (!this.mayWrite()) throw new WriteError("unavailable", "this replica is not the leader");
  }

  #cache(ref: ObjectRef, raw: RawObject): void {
    this.#cluster.cache(ref)?.wrote(slim(ref.kind, raw));
  }

  /**
   * The scale subresource returns only the scale, so that is merged into the cached object until the watch catches up.
   */
  #cacheScale(ref: ObjectRef, scale: Scaled, ours = false): void {
    const known = this.#cluster.get<Scaled>(ref);
    if (!known || known.metadata.uid !== scale.metadata.uid) return;
    const others = (known.metadata.fieldOwners ?? []).map((owner) => ({ ...owner, ownsReplicas: false }));
    const us = { manager: this.#api.fieldManager, subresource: "scale", ownsSpec: true, ownsReplicas: true };
    const fieldOwners = ours ? [...others, us] : others;
    this.#cluster.cache(ref)?.wrote({
      ...known,
      metadata: { ...known.metadata, resourceVersion: scale.metadata.resourceVersion, fieldOwners },
      spec: { ...known.spec, replicas: scale.spec?.replicas ?? 0 },
    });
  }
}

export function classify(error: unknown): WriteError {
  if (error instanceof WriteError) return error;
  if (hasStatus(error, 404, 409, 410)) return new WriteError("stale", messageOf(error));
  return new WriteError(hasStatus(error, 400, 403, 405, 413, 415, 422) ? "refused" : "unavailable", messageOf(error));
}
