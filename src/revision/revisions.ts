import type { RevisionQueue } from "../activator/revision-queue.ts";
import { nextChangeMs } from "../autoscaler/spans.ts";
import type { Cancel } from "../model/clock.ts";
import { isWorkloadKind, type ObjectRef } from "../model/object.ts";
import type { PeersObserver } from "../model/peers.ts";
import { isScaled, type RevisionKey, type RevisionSpec } from "../model/workload/revision.ts";
import { KeptAwakeEvents } from "./kept-awake-events.ts";
import { Predictions } from "./predictions.ts";
import { Revision, type RevisionContext } from "./revision.ts";
import { WallTimer } from "./wall-timer.ts";

/** After a change of roles, this many sleepers are told of it in each turn of the event loop. */
const SLEEPERS_A_TURN = 100;

/** Runs each revision that some plan of the controller names. */
export class Revisions implements PeersObserver {
  readonly queues = new Map<RevisionKey, RevisionQueue>();
  readonly #all = new Map<RevisionKey, Revision>();
  /** No plan names these any more, but they had requests open. */
  readonly #retired = new Set<Revision>();
  readonly #context: RevisionContext;
  /** A sleeper has no timer of its own, so this one asks for its step when its hours or a predicted span begin. */
  readonly #timer: WallTimer<Revision>;
  readonly #keptAwake: KeptAwakeEvents;
  readonly #predictions: Predictions<Revision>;
  #cancelTelling: Cancel | undefined;

  constructor(context: RevisionContext) {
    this.#context = context;
    this.#keptAwake = new KeptAwakeEvents(context);
    this.#predictions = new Predictions(context, (revision, wallMs) => this.#setTimer(revision, wallMs));
    this.#timer = new WallTimer(context.clock, (revision) => {
      revision.changed();
      this.#followTimes(revision, context.clock.wallMs());
    });
  }

  get(key: RevisionKey): Revision | undefined {
    return this.#all.get(key);
  }

  list(): Revision[] {
    return [...this.#all.values()];
  }

  /** The Deployments and StatefulSets that this replica sends to or keeps awake, or that it still has requests on. */
  usedWorkloads(): ObjectRef[] {
    const running = [...this.#all.values(), ...this.#retired].filter(({ stopped }) => !stopped);
    return running.map(({ ref }) => ref).filter(({ kind }) => isWorkloadKind(kind));
  }

  /** Another installation may have begun or ceased to use the workloads that `affects` accepts. */
  othersChanged(affects: (key: RevisionKey) => boolean): void {
    for (const [key, { spec }] of [...this.#all]) {
      if (affects(key) && this.#withOtherUse(spec) !== spec) this.set(key, spec);
    }
  }

  set(key: RevisionKey, planned: RevisionSpec | undefined): void {
    const spec = planned && this.#withOtherUse(planned);
    // Read before the revision's step, or a span that begins between the two would be missed.
    const wallMs = this.#context.clock.wallMs();
    const known = this.#all.get(key);
    // A revision has a scale loop for all its life or not at all.
    if (known && spec?.uid === known.spec.uid && isScaled(spec) === isScaled(known.spec)) {
      known.update(spec);
      this.#followTimes(known, wallMs);
      return;
    }
    if (known) {
      this.#all.delete(key);
      this.queues.delete(key);
      this.#retire(known);
      this.#context.peers.publish(key, undefined, false);
    }
    if (spec) {
      const revision = new Revision(spec, this.#context, this.#predictions);
      this.#all.set(key, revision);
      this.queues.set(key, revision.queue);
      this.#followTimes(revision, wallMs);
      // The requests stay with the retired revision, which was waiting for another installation to wake the workload.
      if (known?.spec.otherUse?.scales && known.queue.queued > 0) revision.wake("a request is waiting");
    }
    this.#context.statusChanged(key);
  }

  shared(key: RevisionKey): void {
    this.#all.get(key)?.changed();
  }

  /** A sleeper has no slot to close and no drain to give up, so it can hear of the change later. */
  roleChanged(concernsSleepers = true): void {
    const sleepers: Revision[] = [];
    for (const revision of this.#all.values()) {
      if (!revision.asleep) revision.roleChanged();
      else if (concernsSleepers) sleepers.push(revision);
    }
    if (!concernsSleepers) return;
    this.#cancelTelling?.();
    this.#tellOfRoles(sleepers);
  }

  stop(): void {
    this.#cancelTelling?.();
    for (const revision of [...this.#all.values(), ...this.#retired]) {
      revision.stop();
      this.#forgetTimes(revision);
    }
  }

  #tellOfRoles(sleepers: Revision[]): void {
    for (const revision of sleepers.splice(-SLEEPERS_A_TURN)) revision.roleChanged();
    if (sleepers.length > 0) this.#cancelTelling = this.#context.clock.after(0, () => this.#tellOfRoles(sleepers));
  }

  #withOtherUse(spec: RevisionSpec): RevisionSpec {
    // A Knative Revision is run by one installation only, and a plain Service is scaled by none.
    const otherUse = isWorkloadKind(spec.ref.kind) ? this.#context.others?.using(spec.ref) : undefined;
    return Bun.deepEquals(otherUse, spec.otherUse) ? spec : { ...spec, otherUse };
  }

  #followTimes(revision: Revision, wallMs: number): void {
    this.#setTimer(revision, wallMs);
    this.#keptAwake.follow(revision);
  }

  #setTimer(revision: Revision, wallMs: number): void {
    const predictedMs = this.#predictions.nextChangeMs(revision, wallMs);
    this.#timer.set(revision, Math.min(nextChangeMs(revision.spec, wallMs), predictedMs));
  }

  #forgetTimes(revision: Revision): void {
    this.#timer.set(revision, Number.POSITIVE_INFINITY);
    this.#keptAwake.forget(revision);
  }

  #retire(revision: Revision): void {
    revision.retire();
    this.#predictions.forget(revision);
    this.#forgetTimes(revision);
    for (const earlier of this.#retired) if (earlier.stopped) this.#retired.delete(earlier);
    if (revision.stopped) return;
    this.#retired.add(revision);
    // Another revision of the namespace may have the same pods, and must count the requests that are left on them.
    for (const other of this.#all.values()) if (other.ref.namespace === revision.ref.namespace) other.changed();
  }
}
