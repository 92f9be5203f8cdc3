import type { Outcome } from "../autoscaler/decide.ts";
import { boostEndMs, FULL, type SizeSituation, sizeFor, standsBy } from "../autoscaler/sizes.ts";
import type { Snapshot } from "../autoscaler/snapshot.ts";
import type { InstanceView, Observation } from "../backend/step.ts";
import type { Problem } from "../model/condition.ts";
import type { Workload } from "../model/platform.ts";
import type { Instance } from "../model/workload/instance.ts";
import type { InstanceSize } from "../model/workload/resize.ts";
import type { ScaleLoopOwner } from "./owner.ts";
import { Resizer } from "./resizer.ts";
import { SizeProblems } from "./size-problems.ts";

/** How long open no-wake requests put off standby. The proxy ends those that hold a slot a little sooner. */
const NO_WAKE_WAIT_MS = 31_000;
/** Nothing reports the end of a no-wake request, so they are counted again this often. */
const NO_WAKE_POLL_MS = 250;

/** Carries out standby and the start-up boost for one revision, by giving each instance the size that it should have. */
export class Sizing {
  readonly #resizer: Resizer;
  readonly #problems: SizeProblems;
  readonly #boosted = new WeakSet<InstanceView>();
  #workload: Workload | undefined;
  /** The instances that were on standby at the latest step, well or not. */
  #small: Instance[] = [];
  /** This replica wants those instances back at their full size, and they have yet to show it. */
  #growing = false;
  /** The same, for an instance that has become unready. The revision is no less idle for that. */
  #rescuing = false;
  #enoughSinceMs = Number.POSITIVE_INFINITY;

  constructor(owner: ScaleLoopOwner) {
    this.#problems = new SizeProblems(owner.log);
    this.#resizer = new Resizer(owner, this.#problems);
  }

  get problems(): Problem[] {
    return this.#problems.all;
  }

  get growing(): boolean {
    return this.#growing;
  }

  /** A request has come. It is about to be sent, so this does not wait for a step. */
  grow(): void {
    this.#growing = true;
    if (this.#workload) for (const instance of this.#small) this.#resizer.ask(instance, FULL, this.#workload);
  }

  /** Returns the instance that stands by, and whether a standby has ended without this replica having decided so. */
  observe(seen: Observation): { standing: Instance | undefined; interrupted: boolean } {
    const live = [...seen.instances.values()].filter(({ instance }) => !instance.terminating);
    const small = live.filter(({ instance }) => instance.resized?.kind === "standby");
    const grown = live.some((view) => !small.includes(view) && this.#small.some(({ id }) => id === view.instance.id));
    const grownElsewhere = grown && !this.#growing && !this.#rescuing;
    const optedOut = small.length > 0 && !seen.spec.standby && !this.#growing;
    this.#workload = seen.workload;
    this.#small = small.map(({ instance }) => instance);
    this.#growing &&= small.length > 0;
    this.#resizer.observe(seen);
    this.#problems.observe(seen, live);
    const standing = this.#growing || optedOut ? undefined : small.find(standsBy)?.instance;
    return { standing, interrupted: grownElsewhere || optedOut };
  }

  /** `drains` are the instances that get no new requests. */
  apply(seen: Observation, now: Snapshot, outcome: Outcome, drains: ReadonlyMap<string, string>): void {
    const { time, load, neededBy } = seen;
    const leading = now.role === "leader";
    // A follower goes on trying after its request has ended, until the leader would have let the instance stand by.
    const stillOwed = !leading && this.#growing && now.nowMs < now.load.idleAtMs;
    const situation: SizeSituation = {
      wallMs: now.wallMs,
      spec: seen.spec,
      leading,
      requested: load.activeHere > 0 || neededBy?.waiting === true || stillOwed,
      ending: outcome.target.desired === 0,
      standby: outcome.standby ? { kind: "standby", size: this.#problems.standbySize(seen) } : undefined,
    };
    const quiet = this.#isQuiet(seen, leading && outcome.standby) && now.workload.replicas === 1;
    const wasGrowing = this.#growing;
    this.#growing = false;
    this.#rescuing = false;
    const sizes = new Map<string, InstanceSize>();
    for (const view of seen.instances.values()) {
      const { instance, ready, wasReady } = view;
      if (instance.resized?.kind === "boost") this.#boosted.add(view);
      const isNew = view.seenStarting && !this.#boosted.has(view);
      const boostedHere = this.#resizer.lastAsked(instance.id) === "boost" || this.#endsOwnBoost(instance);
      const mayShrink = quiet && !drains.has(instance.id);
      const size = sizeFor({ instance, ready, wasReady, isNew, boostedHere, mayShrink }, situation);
      if (!size) continue;
      sizes.set(instance.id, size);
      if (size.kind === "boost") time.stepAgainAt(now.nowMs + boostEndMs(instance, situation) - now.wallMs);
      if (size === FULL && standsBy(view)) this.#growing = true;
      else if (size === FULL && instance.resized?.kind === "standby") this.#rescuing = true;
      this.#resizer.ensure(instance, size, seen);
    }
    this.#problems.wanted(sizes);
    // An instance that could not grow is on standby again with no change, so nothing else would bring the next step.
    if (wasGrowing && !this.#growing) time.stepAgainAt(now.nowMs);
  }

  /** This replica has asked for the end of a boost, and the instance has yet to show it. */
  #endsOwnBoost({ id, resized }: Instance): boolean {
    return resized?.kind === "boost" && this.#resizer.lastAsked(id) === "full";
  }

  /** Standalone, an instance on standby is stopped, and a no-wake request that it still had would hang. */
  #isQuiet({ load, time }: Observation, standbyIsEnough: boolean): boolean {
    this.#enoughSinceMs = standbyIsEnough ? Math.min(this.#enoughSinceMs, time.nowMs) : Number.POSITIVE_INFINITY;
    if (!standbyIsEnough) return false;
    if (load.noWakeHere === 0 || time.nowMs >= this.#enoughSinceMs + NO_WAKE_WAIT_MS) return true;
    time.stepAgainAt(time.nowMs + NO_WAKE_POLL_MS);
    return false;
  }
}
