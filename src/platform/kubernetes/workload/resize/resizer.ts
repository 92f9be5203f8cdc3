import { ANNOTATIONS } from "../../../../manifest/names.ts";
import { type Shortfall, sizePod } from "../../../../manifest/sizing.ts";
import type { Problem } from "../../../../model/condition.ts";
import { WriteError } from "../../../../model/platform.ts";
import { messageOf } from "../../../../model/util/errors.ts";
import type { InstanceSize } from "../../../../model/workload/resize.ts";
import { type ApiClient, type Call, hasStatus, MERGE_PATCH, unlessStatus } from "../../api/client.ts";
import type { Versioned } from "../../api/object-cache.ts";
import { PODS, resourcePath } from "../../api/paths.ts";
import { readFresh } from "../../api/read-fresh.ts";
import type { Pod } from "../../pods/pod.ts";
import { allRunning, type RawPod } from "../../pods/raw-pod.ts";
import { FULL_SIZE, isMarked, markerAnnotations, NO_MARKER, readMarker } from "../../pods/resize-marker.ts";
import { changesTo, exceeding, patchFor, raisesLimit, type Sizes, sizesOf, withSizes } from "../../pods/sizes.ts";
import type { ClusterState } from "../../state/cluster-state.ts";
import { classify, type Writer } from "../../state/writer.ts";
import { atTemplateSize, ownerConfirms, restoredSizes, templateOf } from "./template-size.ts";

/** The kubelet writes a pod's status several times around a resize, and each write makes a conditional one fail. */
const ATTEMPTS = 5;
/** A cluster that has no `pods/resize` answers 404. */
const REFUSALS = [400, 403, 404, 405, 422];

type OtherSize = Exclude<InstanceSize, { kind: "full" }>;

interface Plan {
  /** For the marker. */
  full: Sizes;
  changes: Sizes;
  shortfalls: Shortfall[];
}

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
      const before = readMarker(raw);
      const sinceMs = before?.kind === size.kind ? before.sinceMs : this.#api.clock.wallMs();
      const mark = (on: RawPod, full: Sizes): Promise<RawPod> =>
        this.#annotate(on, markerAnnotations({ kind: size.kind, sinceMs, full }), guard);
      let current = raw;
      try {
        const { full, changes, shortfalls } = await this.#plan(pod.owner, raw, size);
        current = await mark(raw, full);
        marked = true;
        if (changes.size > 0) await this.#resize(current, changes, current.metadata.resourceVersion, guard);
        return problemOf(shortfalls);
      } catch (error) {
        if (!hasStatus(error, ...REFUSALS)) throw error;
        // Record that nothing has changed, so that waking the pod does not need the call that was refused.
        await mark(current, changesTo(sizesOf(current.spec), readMarker(current)?.full ?? new Map()));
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
      const quick = first;
      first = false;
      // After a refusal, the pod is read to see whether it is gone or has its full size anyway.
      const grown = quick && (await unlessStatus(REFUSALS, this.#growAtOnce(pod)));
      let raw = grown || (await this.#read(pod));
      if (!raw || !isMarked(raw)) return undefined;
      const cannotGrow = (why: string): Problem => ({
        reason: "CannotGrow",
        message: `Pod ${pod.metadata.name} cannot get its full size back: ${why}`,
      });
      try {
        raw = await this.#growAsRead(pod.owner, raw);
      } catch (error) {
        if (!hasStatus(error, ...REFUSALS)) throw error;
        return cannotGrow(causeOf(error));
      }
      await unlessStatus([404], this.#annotate(raw, NO_MARKER));
      const unconfirmed = exceeding(readMarker(raw)?.full ?? new Map(), sizesOf(raw.spec)).size > 0;
      return unconfirmed ? cannotGrow(`no template of the pod has the size in its annotation ${FULL_SIZE}`) : undefined;
    });
  }

  /** Puts back the marker that `before` had, if someone has removed it from a pod that is still resized. */
  async markAgain(before: Pod): Promise<void> {
    const [resized, marked] = [before.facts.resized, before.resize?.full];
    if (!resized || !marked) return;
    await retrying(async () => {
      const raw = await this.#read(before);
      if (!raw || isMarked(raw)) return;
      const full = restoredSizes(raw.spec, marked, await templateOf(this.#api, raw));
      if (changesTo(sizesOf(raw.spec), full).size > 0)
        await this.#annotate(raw, markerAnnotations({ ...resized, full }));
    });
  }

  /** Gives the pod its full size, and leaves it marked. */
  async grow(pod: Pod): Promise<void> {
    const raw = (await this.#growAtOnce(pod)) ? undefined : await this.#read(pod);
    if (raw) await this.#growAsRead(pod.owner, raw);
  }

  /** One call, or none if the full size is not known without a read. */
  async #growAtOnce(pod: Pod): Promise<RawPod | undefined> {
    const full = pod.resize?.full;
    const known = full?.size && ownerConfirms(this.#cluster, pod.owner, full);
    return known && pod.facts.running ? this.#resize(pod, full) : undefined;
  }

  async #growAsRead(owner: string, raw: RawPod): Promise<RawPod> {
    const present = sizesOf(raw.spec);
    const changes = changesTo(present, await this.#fullSizes(owner, raw));
    if (raisesLimit(present, changes)) requireRunning(raw, "unavailable");
    return changes.size > 0 ? this.#resize(raw, changes, raw.metadata.resourceVersion) : raw;
  }

  async #plan(owner: string, raw: RawPod, size: OtherSize): Promise<Plan> {
    const own = withSizes(raw.spec, await this.#fullSizes(owner, raw));
    // A pod that is boosted is new, so it has its template's size, and its start should not wait for another read.
    const template = size.kind === "boost" ? own : await templateOf(this.#api, raw);
    const fullSpec = atTemplateSize(own, template, true);
    const { spec, shortfalls } = sizePod(fullSpec, size, template);
    const [present, wanted, whole] = [sizesOf(raw.spec), sizesOf(spec), sizesOf(fullSpec)];
    const full = new Map([...changesTo(present, whole), ...changesTo(wanted, whole)]);
    return { full, changes: changesTo(present, wanted), shortfalls };
  }

  /** The full value of each amount that the marker lists, or of every amount if it cannot be read. */
  async #fullSizes(owner: string, raw: RawPod): Promise<Sizes> {
    if (!isMarked(raw)) return new Map();
    const marked = readMarker(raw)?.full;
    if (marked && ownerConfirms(this.#cluster, owner, marked)) return marked;
    const template = await templateOf(this.#api, raw);
    return marked ? restoredSizes(raw.spec, marked, template) : sizesOf(atTemplateSize(raw.spec, template, false));
  }

  /** Absent if the pod is gone, or another has its name. */
  async #read({ metadata }: Pod): Promise<RawPod | undefined> {
    const raw = await readFresh<RawPod>(this.#api, PODS, metadata);
    if (!raw || raw.metadata.uid !== metadata.uid) return undefined;
    this.#cluster.wrotePod(raw);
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
  return { reason: "CannotResize", message: `${annotation}: the pod keeps its own size, because ${causeOf(error)}` };
}

function causeOf(error: unknown): string {
  return hasStatus(error, 404, 405)
    ? "this cluster has no pods/resize, which needs Kubernetes 1.33 or later"
    : `the API server refuses: ${messageOf(error)}`;
}
