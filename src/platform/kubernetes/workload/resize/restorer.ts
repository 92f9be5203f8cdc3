import { ANNOTATIONS, LABELS } from "../../../../manifest/names.ts";
import { backoffMs, type Cancel, sleep } from "../../../../model/clock.ts";
import type { Problem } from "../../../../model/condition.ts";
import { type Faults, guard } from "../../../../model/faults.ts";
import { KNATIVE, type OtherInstallations } from "../../../../model/installations.ts";
import { type ObjectRef, parseKey } from "../../../../model/object.ts";
import { messageOf } from "../../../../model/util/errors.ts";
import { SetMap } from "../../../../model/util/set-map.ts";
import type { ApiClient } from "../../api/client.ts";
import type { Pod } from "../../pods/pod.ts";
import type { ClusterState } from "../../state/cluster-state.ts";
import type { EventRecorder } from "../../state/event-recorder.ts";
import type { Writer } from "../../state/writer.ts";
import type { Resizer } from "./resizer.ts";

/** A workload that is closed is often opened again a moment later, for a changed route. */
const REOPEN_WAIT_MS = 2_000;
const LONGEST_RETRY_MS = 30_000;
/** How often a stopping replica looks whether it is the last. */
const LEAVING_CHECK_MS = 250;
/** The most that restoring may add to the end of a shutdown. The pod's grace period has this much to spare. */
const LAST_PASS_MS = 8_000;
const PODS_AT_ONCE = 16;

export interface RestorerContext {
  api: ApiClient;
  cluster: ClusterState;
  writer: Writer;
  resizer: Resizer;
  events: EventRecorder;
  faults: Faults;
}

/**
 * Gives marked pods their full size back when no scale loop will: their workload is no longer scaled, their marker cannot
 * be read, or the last replica of the gateway is stopping. It has no timer while there are none.
 */
export class Restorer {
  /** A pod whose workload another installation scales is left to that installation. */
  others: OtherInstallations | undefined;
  readonly #context: RestorerContext;
  /** By UID. */
  readonly #marked = new Map<string, Pod>();
  /** By `ownerKey`. */
  readonly #claims = new SetMap<string, object>();
  #running = false;
  /** Set once this replica has begun to stop. */
  #isLast: (() => boolean) | undefined;
  #cancel: Cancel | undefined;
  #failures = 0;

  constructor(context: RestorerContext) {
    this.#context = context;
    context.cluster.podChanged = (before, after) => this.#podChanged(before, after);
  }

  /** Leaves this owner's pods to the caller, until it calls the result. */
  claim(owner: string): () => void {
    const claim = {};
    this.#claims.add(owner, claim);
    return () => {
      this.#claims.delete(owner, claim);
      this.#schedule();
    };
  }

  /** Call once every workload that is scaled has been opened. */
  start(): void {
    this.#running = true;
    this.#schedule();
  }

  /** What `others` answers may have changed. */
  othersChanged(): void {
    this.#schedule();
  }

  /** Call when shutdown begins. Every pod is restored as soon as `isLast` says that no other replica will see to it. */
  leave(isLast: () => boolean): void {
    this.#context.resizer.stopping = true;
    this.#isLast = isLast;
    this.#failures = 0;
    this.#cancel?.();
    this.#cancel = undefined;
    this.#schedule();
  }

  /** Call at the end of a shutdown, while `isLast` can still answer. */
  async finish(): Promise<void> {
    const pods = this.#running && this.#isLast?.() ? this.#own() : [];
    this.stop();
    if (pods.length > 0) await Promise.race([this.#restoreAll(pods), sleep(this.#context.api.clock, LAST_PASS_MS)]);
  }

  stop(): void {
    this.#running = false;
    this.#cancel?.();
  }

  #podChanged(before: Pod | undefined, after: Pod | undefined): void {
    if (before) this.#marked.delete(before.facts.id);
    // Without its marker, the pod would be taken for one of full size, and would keep the size that it has.
    if (before?.resize?.changed && after && !after.resize && this.#isOwn(before))
      this.#context.resizer.markAgain(before).catch((error) => this.#failed(before, error));
    if (!after?.resize || after.facts.terminating) return;
    this.#marked.set(after.facts.id, after);
    if (!this.#isOwn(after)) return;
    if (after.resize.pending && !before?.resize?.pending && this.#context.writer.mayWrite()) {
      const annotation = after.facts.resized?.kind === "boost" ? ANNOTATIONS.startupCpu : ANNOTATIONS.standby;
      const why = `the pod keeps its own size, because its node does not resize it: ${after.resize.pending}`;
      this.#warn(after, { reason: "CannotResize", message: `${annotation}: ${why}` });
    }
    if (this.#isLast || this.#isAbandoned(after)) this.#schedule();
  }

  #own(): Pod[] {
    return [...this.#marked.values()].filter((pod) => this.#isOwn(pod));
  }

  #isOwn({ metadata: { namespace = "" }, owner, labels }: Pod): boolean {
    if (labels[LABELS.revision]) return this.others?.serving(KNATIVE, namespace) === undefined;
    const otherUse = owner ? this.others?.using(parseKey(owner)) : undefined;
    return !otherUse || (!otherUse.scales && this.#claims.has(owner));
  }

  #isAbandoned({ owner, resize }: Pod): boolean {
    return !this.#claims.has(owner) || !resize?.full;
  }

  #schedule(): void {
    if (!this.#running || this.#cancel || this.#marked.size === 0) return;
    const delayMs = backoffMs(this.#failures, this.#isLast ? LEAVING_CHECK_MS : REOPEN_WAIT_MS, LONGEST_RETRY_MS);
    this.#cancel = this.#context.api.clock.after(delayMs, () =>
      guard(
        () => this.#pass(),
        (error) => this.#context.faults.report("effect", error),
      ),
    );
  }

  async #pass(): Promise<void> {
    const due = (): Pod[] => this.#own().filter((pod) => this.#isLast || this.#isAbandoned(pod));
    const timer = this.#cancel;
    try {
      // A follower may not have opened a new workload yet, so it leaves this to the leader.
      if (this.#isLast ? this.#isLast() : this.#context.writer.mayWrite()) {
        await this.#restoreAll(due());
        this.#failures = due().length > 0 ? this.#failures + 1 : 0;
      }
    } finally {
      if (this.#cancel === timer) this.#cancel = undefined;
      if (due().length > 0) this.#schedule();
    }
  }

  async #restoreAll(pods: Pod[]): Promise<void> {
    const { api, resizer } = this.#context;
    const restore = async (pod: Pod): Promise<void> => {
      try {
        const refusal = await resizer.restore(pod);
        if (refusal) this.#warn(pod, refusal);
        else api.logger.info("gave a pod its full size back", { pod: nameOf(pod) });
      } catch (error) {
        this.#failed(pod, error);
      }
    };
    while (pods.length > 0) await Promise.all(pods.splice(0, PODS_AT_ONCE).map(restore));
  }

  #failed(pod: Pod, error: unknown): void {
    this.#context.api.logger.warn("cannot finish restoring a resized pod", {
      pod: nameOf(pod),
      error: messageOf(error),
    });
  }

  /** The Event goes on what the user knows: the Knative Revision, or else the pod's owner. */
  #warn({ metadata, owner, labels }: Pod, problem: Problem): void {
    const { api, cluster, events } = this.#context;
    const { namespace = "", name, uid } = metadata;
    const revision = labels[LABELS.revision];
    const about: ObjectRef | undefined = revision
      ? { kind: "Revision", namespace, name: revision }
      : owner
        ? parseKey(owner)
        : undefined;
    const known = about && cluster.get(about);
    const subject = known
      ? { about, uid: known.metadata.uid }
      : { about: { kind: "Pod" as const, namespace, name }, uid };
    api.logger.warn(problem.message, { pod: `${namespace}/${name}`, reason: problem.reason });
    events.record({ ...subject, type: "Warning", ...problem });
  }
}

function nameOf({ metadata }: Pod): string {
  return `${metadata.namespace}/${metadata.name}`;
}
