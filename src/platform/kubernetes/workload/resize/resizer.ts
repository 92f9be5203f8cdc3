import { ANNOTATIONS } from "../../../../manifest/names.ts";
import { type Shortfall, sizePod } from "../../../../manifest/sizing.ts";
import type { Problem } from "../../../../model/condition.ts";
import { messageOf } from "../../../../model/errors.ts";
import { WriteError } from "../../../../model/platform.ts";
import type { InstanceSize } from "../../../../model/resize.ts";
import { type ApiClient, type Call, hasStatus, MERGE_PATCH } from "../../api/client.ts";
import type { Versioned } from "../../api/object-cache.ts";
import { PODS, resourcePath } from "../../api/paths.ts";
import type { ClusterState } from "../../cluster-state.ts";
import { classify, type Writer } from "../../writer.ts";
import type { Pod } from "../pod.ts";
import { allRunning, type RawPod } from "../raw-pod.ts";
import { isMarked, type Marker, markerAnnotations, NO_MARKER, readMarker } from "./marker.ts";
import { amountOf, changesTo, filterSizes, parseSizeKey, patchFor, type Sizes, sizesOf, withSizes } from "./sizes.ts";
import { atTemplateSize, templateOf } from "./template-size.ts";

/** The kubelet writes a pod's status several times around a resize, and each write makes a conditional one fail. */
const ATTEMPTS = 5;
/** A cluster that has no `pods/resize` answers 404. */
const REFUSALS = [400, 403, 404, 405, 422];

type OtherSize = Exclude<InstanceSize, { kind: "full" }>;

/**
 * Changes the size of running pods. A pod is marked before it leaves its full size and unmarked after it is back. The
 * second write of each pair is conditional on the version of the pod that the first returned, so however the writes of
 * several replicas interleave, a pod that is not at its full size is marked.
 */
export class Resizer {
  /** From now on pods only get their full size back. */
  stopping = false;
  readonly #api: ApiClient;
  readonly #cluster: ClusterState;
  readonly #writer: Writer;

  constructor(api: ApiClient, cluster: ClusterState, writer: Writer) {
    this.#api = api;
    this.#cluster = cluster;
    this.#writer = writer;
  }

  /** Marks the pod, and gives it as much of the size as it can have. Resolves with why that is not all. */
  async change(pod: Pod, size: OtherSize): Promise<Problem | undefined> {
    const guard = (): void => {
      if (this.stopping) throw new WriteError("unavailable", "this replica is stopping");
      if (size.kind === "standby" && !this.#writer.mayWrite())
        throw new WriteError("unavailable", "this replica is not the leader");
    };
    guard();
    let marked = false;
    return retrying(async () => {
      const raw = await this.#read(pod);
      if (!raw || raw.metadata.deletionTimestamp) throw new WriteError("stale", "the pod is gone");
      if (marked && !isMarked(raw)) throw new WriteError("stale", "the pod has been asked for at its full size");
      if (size.kind === "boost") requireRunning(raw, "stale");
      const { marker, changes, shortfalls } = await this.#plan(raw, size);
      const current = await this.#annotate(raw, markerAnnotations(marker), guard);
      marked = true;
      try {
        if (changes.size > 0) await this.#resize(current, changes, current.metadata.resourceVersion, guard);
        return problemOf(shortfalls);
      } catch (error) {
        if (!hasStatus(error, ...REFUSALS)) throw error;
        // Record that nothing has changed, so that waking the pod does not need the call that was refused.
        const full = changesTo(sizesOf(current.spec), marker.full);
        await this.#annotate(current, markerAnnotations({ ...marker, full }), guard);
        return refusalOf(size, error);
      }
    });
  }

  /**
   * Gives a marked pod its full size, and unmarks it. The first call is sent at once and does not depend on the cached
   * version, because a request may be waiting for it. Resolves with the reason if the API server refuses.
   */
  async restore(pod: Pod): Promise<Problem | undefined> {
    if (!pod.resize) return undefined;
    let first = true;
    return retrying(async () => {
      const quick = first && pod.facts.running && pod.resize?.full?.size;
      first = false;
      // After a refusal, the pod is read to see whether it is gone or has its full size anyway.
      const grown = quick && (await this.grow(pod).catch((error) => unless(REFUSALS, error)));
      let raw = grown || (await this.#read(pod));
      if (!raw || !isMarked(raw)) return undefined;
      const changes = changesTo(sizesOf(raw.spec), await this.#fullSizes(raw));
      if (changes.size > 0) {
        if (raisesLimit(raw, changes)) requireRunning(raw, "unavailable");
        try {
          raw = await this.#resize(raw, changes, raw.metadata.resourceVersion);
        } catch (error) {
          if (!hasStatus(error, ...REFUSALS)) throw error;
          const message = `Pod ${raw.metadata.name} cannot get its full size back: ${causeOf(error)}`;
          return { reason: "CannotGrow", message };
        }
      }
      await this.#annotate(raw, NO_MARKER).catch((error) => unless([404], error));
      return undefined;
    });
  }

  /** One call, which gives the pod the size in its marker and leaves it marked. */
  async grow(pod: Pod): Promise<RawPod | undefined> {
    return pod.facts.running && pod.resize?.full ? this.#resize(pod, pod.resize.full) : undefined;
  }

  async #plan(raw: RawPod, size: OtherSize): Promise<{ marker: Marker; changes: Sizes; shortfalls: Shortfall[] }> {
    const before = readMarker(raw);
    const own = withSizes(raw.spec, await this.#fullSizes(raw));
    // A pod that is boosted is new, so it has its template's size, and its start should not wait for another read.
    const fullSpec =
      size.kind === "boost" ? own : atTemplateSize(own, await templateOf(this.#api, this.#cluster, raw), true);
    const { spec, shortfalls } = sizePod(fullSpec, size);
    const [present, wanted, whole] = [sizesOf(raw.spec), sizesOf(spec), sizesOf(fullSpec)];
    const differing = new Map([...changesTo(present, whole), ...changesTo(wanted, whole)]);
    const sinceMs = before?.kind === size.kind ? before.sinceMs : this.#api.clock.wallMs();
    const marker = { kind: size.kind, sinceMs, full: filterSizes(whole, (key) => differing.has(key)) };
    return { marker, changes: changesTo(present, wanted), shortfalls };
  }

  /** What the marker says to restore. If it cannot be read, the template says. */
  async #fullSizes(raw: RawPod): Promise<Sizes> {
    if (!isMarked(raw)) return new Map();
    const marker = readMarker(raw);
    return marker?.full ?? sizesOf(atTemplateSize(raw.spec, await templateOf(this.#api, this.#cluster, raw), false));
  }

  /** The pod is listed by name, as the gateway's role has no `get`. Absent if it is gone, or another has its name. */
  async #read({ metadata: { namespace, name, uid } }: Pod): Promise<RawPod | undefined> {
    const query = { fieldSelector: `metadata.name=${name}` };
    const { items } = await this.#api.json<{ items: RawPod[] | null }>({ path: resourcePath(PODS, namespace), query });
    const raw = items?.find(({ metadata }) => metadata.uid === uid);
    if (raw) this.#cluster.wrotePod(raw);
    return raw;
  }

  #annotate({ metadata }: RawPod, annotations: object, guard?: () => void): Promise<RawPod> {
    const body = { metadata: { resourceVersion: metadata.resourceVersion, annotations } };
    return this.#patch({ path: resourcePath(PODS, metadata.namespace, metadata.name), body, guard }, MERGE_PATCH);
  }

  /** The UID keeps the patch from a StatefulSet's next pod of the same name. */
  #resize({ metadata }: Versioned, sizes: Sizes, resourceVersion?: string, guard?: () => void): Promise<RawPod> {
    const path = `${resourcePath(PODS, metadata.namespace, metadata.name)}/resize`;
    const body = { metadata: { uid: metadata.uid, resourceVersion }, ...patchFor(sizes) };
    return this.#patch({ path, body, guard }, "application/strategic-merge-patch+json");
  }

  async #patch(call: Call, contentType: string): Promise<RawPod> {
    const raw = await this.#api.json<RawPod>({ ...call, method: "PATCH", contentType });
    this.#cluster.wrotePod(raw);
    return raw;
  }
}

/** Starts again after a conflict. Rejects with a `WriteError`. */
async function retrying<T>(attempt: () => Promise<T>): Promise<T> {
  for (let count = 1; ; count++) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasStatus(error, 409) || count === ATTEMPTS) throw classify(error);
    }
  }
}

function unless(statuses: number[], error: unknown): undefined {
  if (!hasStatus(error, ...statuses)) throw error;
}

function raisesLimit(raw: RawPod, changes: Sizes): boolean {
  const present = sizesOf(raw.spec);
  return (
    filterSizes(changes, (key, amount) => parseSizeKey(key).side === "limits" && amount > amountOf(present, key)).size >
    0
  );
}

/**
 * The kubelet raises the limit of a pod's cgroup only along with that of a running container. A container that starts
 * later with a higher limit than its pod's is held to the old one, and under cgroup v1 it fails to start for good.
 */
function requireRunning(raw: RawPod, kind: WriteError["kind"]): void {
  if (!allRunning(raw)) throw new WriteError(kind, "a CPU limit can be raised only while the containers run");
}

function problemOf(shortfalls: Shortfall[]): Problem | undefined {
  const message = shortfalls.map(({ annotation, message }) => `${annotation}: ${message}`).join("; ");
  return shortfalls[0] && { reason: shortfalls[0].reason, message };
}

function refusalOf({ kind }: OtherSize, error: unknown): Problem {
  const annotation = kind === "boost" ? ANNOTATIONS.startupCpu : ANNOTATIONS.standby;
  return { reason: "CannotResize", message: `${annotation}: the pod keeps its full size, because ${causeOf(error)}` };
}

function causeOf(error: unknown): string {
  return hasStatus(error, 404, 405)
    ? "this cluster has no pods/resize, which needs Kubernetes 1.33 or later"
    : `the API server refuses to resize it: ${messageOf(error)}`;
}
