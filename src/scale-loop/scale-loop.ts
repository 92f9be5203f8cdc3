import { decide, type Memory } from "../autoscaler/decide.ts";
import { floorsOf } from "../autoscaler/floors/registry.ts";
import { nextPhase, type Phase } from "../autoscaler/phase.ts";
import type { Snapshot } from "../autoscaler/snapshot.ts";
import type { Observation, TrafficObserver } from "../backend/step.ts";
import type { Problem } from "../model/condition.ts";
import type { Instance } from "../model/workload/instance.ts";
import type { RevisionSpec, ScaleDecision } from "../model/workload/revision.ts";
import type { Waker } from "../model/workload/wake-up.ts";
import { Demand } from "./demand.ts";
import { Drains } from "./drains.ts";
import { HealthTracker } from "./health-tracker.ts";
import type { ScaleLoopOwner } from "./owner.ts";
import type { StepPlan } from "./plan.ts";
import { ScaleHistory } from "./scale-history.ts";
import { ScaleWriter } from "./scale-writer.ts";
import { Sizing } from "./sizing.ts";
import { standbyPlan } from "./standby-plan.ts";
import { WakeUps } from "./wake-ups.ts";

/** The longest that a write of the last leader may take to be made, and then to reach a watch that is behind. */
const HANDOVER_MS = 60_000;
const RELOAD_MS = 5_000;
const NO_WORKLOAD: Snapshot["workload"] = { replicas: 0, rollingOut: false, stale: false };

/**
 * Scales one revision. At each step it turns the backend's observation into a snapshot, asks the pure `decide`, and
 * carries out the answer. It runs on followers too, so that one which becomes the leader knows the load already.
 */
export class ScaleLoop implements TrafficObserver {
  readonly history = new ScaleHistory();
  readonly wakeUps: WakeUps;

  readonly #owner: ScaleLoopOwner;
  readonly #health: HealthTracker;
  readonly #drains: Drains;
  readonly #writer: ScaleWriter;
  readonly #demand = new Demand();
  /** Made for the first instance, since a sleeper may never have one. */
  #sizing: Sizing | undefined;
  #memory: Memory = {};
  #phase: Phase = "asleep";
  #workloadExists = false;
  /** The number of instances that the latest step showed as desired. */
  #target = 0;
  #decideNow = false;
  #retired = false;
  /** This replica led, and heard all the others, at the latest step that found the workload. */
  #inControl = false;
  #tookControlAtMs = 0;

  constructor(spec: RevisionSpec, owner: ScaleLoopOwner) {
    const { clock, log } = owner;
    this.#owner = owner;
    this.#health = new HealthTracker(spec.memory, log, clock.nowMs());
    this.wakeUps = new WakeUps(owner.peers);
    this.#drains = new Drains(owner);
    this.#writer = new ScaleWriter(owner, this.history, this.#drains);
  }

  get unproven(): boolean {
    const { wasReady, failure } = this.#health.health;
    return !wasReady || failure !== undefined;
  }

  get writeProblem(): Problem | undefined {
    return this.#writer.problem;
  }

  get sizeProblems(): Problem[] {
    return this.#sizing?.problems ?? [];
  }

  requestArrived(unserved: Waker | undefined): void {
    if (unserved) this.wakeUps.requestWaits(unserved);
    if (this.#phase === "asleep" && this.#workloadExists) this.history.beginColdStart(this.#owner.clock.nowMs());
  }

  leavesStandby(): void {
    this.#sizing?.grow();
  }

  responded(status: number): void {
    this.#health.responded(status);
    if (status >= 500) this.#owner.changed();
    const coldStartMs = this.history.endColdStart(this.#owner.clock.nowMs());
    if (coldStartMs !== undefined) this.#owner.coldStartEnded(coldStartMs);
  }

  refused(): void {
    // The revision before this one would have fared no better without the dependency, so this is no reason to roll back.
    if (this.#health.health.failure?.reason !== "DependencyFailed") this.#health.responded(503);
    this.#owner.changed();
  }

  wake(reason: string): void {
    this.#demand.wake(reason, this.#owner.clock.nowMs());
  }

  specChanged(spec: RevisionSpec): void {
    this.#health.takeStored(spec.memory, this.#owner.peers.leading());
    this.#decideNow = true;
  }

  roleChanged(instances: Observation["instances"]): void {
    // Control may be lost and won again between two steps, and the load in between is then unknown.
    this.#inControl &&= this.#leading && this.#owner.peers.allHeard();
    this.#drains.assumeWritten(instances);
    this.#decideNow = true;
  }

  /** No plan of the controller names the revision any more, so its scale is no longer Rouse's to write. */
  retire(): void {
    this.#retired = true;
  }

  plan(seen: Observation): StepPlan {
    if (seen.instances.size > 0) this.#sizing ??= new Sizing(this.#owner);
    const { standing, interrupted } = this.#sizing?.observe(seen) ?? {};
    // Another replica grew the instance for a request that this one may not have heard of, or the setting is gone.
    if (interrupted && this.#leading) this.#demand.markActive(seen);
    const phase = this.#advancePhase(seen, standing !== undefined);
    this.#judgeHealth(seen, phase);
    this.#observeScale(seen);
    this.#drains.observe(seen, phase, this.#writer.leaving.length > 0);

    const now = this.#snapshot(seen, phase, standing);
    const { unmeasured } = this.#demand;
    const outcome = decide(now, this.#memory, unmeasured ? [...floorsOf(now), unmeasured] : floorsOf(now));
    const { memory, target, floors, drains, write, notices, nextAtMs } = outcome;
    this.#memory = memory;
    this.#decideNow = false;
    seen.time.stepAgainAt(nextAtMs);
    for (const { summary, ...problem } of notices) this.#owner.log.warn(summary, problem);
    if (now.role === "leader") this.#writer.callOffBelow(target.desired);

    const leading = this.#leading;
    // With a replica silent, the leader cannot finish a drain, so its instances are better used.
    const leadersDrains = leading || !now.allHeard ? undefined : seen.shares.find((share) => share.draining)?.draining;
    const tokens = this.#drains.assign(seen, drains, leadersDrains);
    this.#sizing?.apply(seen, now, outcome, tokens);
    const standby = standbyPlan(now, outcome, standing, this.#sizing?.growing ?? false);
    this.#followColdStart(seen, tokens);
    this.wakeUps.step(now, floors, write);
    // The leader shares no decision while the revision is idle.
    const scale = leading || (standby.phase === "standby" && outcome.standby) ? target : leadersDecision(seen);
    this.#target = scale.desired;
    const { health, outcomes } = this.#health;
    return {
      scale,
      ...standby,
      write,
      wanted: floors.some(({ borrowed }) => !borrowed),
      starting: now.health.starting,
      memory: this.#health.memory,
      drains: tokens,
      sampling: now.nowMs < now.load.idleAtMs,
      failed: health.failure !== undefined,
      refusing: health.refusing,
      watchResponses: this.history.inColdStart || outcomes !== undefined,
      share: { scale: leading ? target : undefined, outcomes, leaving: this.#drains.leaving },
    };
  }

  /** Call once the backend has applied the plan, so that the instances which the write gives up are closed. */
  write(seen: Observation, { write }: StepPlan): void {
    if (write) this.#writer.write(write, seen);
  }

  get #leading(): boolean {
    return !this.#retired && this.#owner.peers.leading();
  }

  #advancePhase(seen: Observation, standby: boolean): Phase {
    const { replicas, ready } = seen.summary;
    const phase = nextPhase(this.#phase, { replicas, ready, target: this.#target, standby });
    this.#demand.expireWake(seen, this.#phase === "asleep" && phase !== "asleep");
    this.#phase = phase;
    this.#workloadExists = seen.state !== undefined;
    return phase;
  }

  #judgeHealth(seen: Observation, phase: Phase): void {
    const before = this.#health.health;
    // Instances can be seen to go before this replica's own write of zero is, which must not look like a start.
    const asleep = phase === "asleep" || (phase === "draining" && this.#leading && this.#writer.mayHaveWritten(0));
    this.#health.advance(seen, { leading: this.#owner.peers.leading(), asleep });
    // The instance served before it stood by, so a new gateway's first probe of it ends no start.
    if (phase === "standby") return;
    const { wasReady, failure } = this.#health.health;
    if (wasReady && !before.wasReady)
      this.#demand.keepForAWindow(seen.summary.ready, "it is new, and its traffic is yet to come", seen);
    // The other replicas must see a recovered revision stay up too, and the clients that were refused will be back.
    else if (before.failure && !failure && !asleep) this.#demand.markActive(seen);
    // A visitor who got the waiting page has no request open, but will be back, however long the start took.
    else if (seen.spec.waitingPageMs !== undefined && before.attempt && seen.summary.ready > 0)
      this.#demand.markActive(seen);
  }

  #observeScale(seen: Observation): void {
    const { state, time } = seen;
    if (!state) return;
    if (this.#writer.observe(state.replicas, time.nowMs) === "wake") this.#demand.wokenElsewhere(seen);
    // A follower wrote this one for a dependent, so it is no conflict, and the dependent alone says for how long.
    if (seen.neededBy && this.#demand.justWokenElsewhere(seen)) {
      this.#demand.forgetWokenElsewhere();
      this.#writer.resetConflicts();
    }
    // The leader wrote this one for standby alone, or it would not have shrunk the instance yet.
    if (this.#phase === "standby" && !this.#leading) this.#demand.forgetWokenElsewhere();
    const wasInControl = this.#inControl;
    this.#inControl = this.#leading && this.#owner.peers.allHeard();
    // The watch may show a write of the last leader's only now. Later on, such a write is a rival gateway's.
    if (state.scaledByRouse && time.nowMs < this.#tookControlAtMs + HANDOVER_MS) this.#writer.resetConflicts();
    if (wasInControl) return;
    this.#tookControlAtMs = time.nowMs;
    this.#writer.resetConflicts();
    // An instance on standby shows that there has been no load, or some replica would have grown it.
    if (this.#inControl && this.#health.health.wasReady && this.#phase !== "standby")
      this.#demand.keepForAWindow(state.replicas, "this gateway has not measured a whole window yet", seen);
  }

  #snapshot(seen: Observation, phase: Phase, standing: Instance | undefined): Snapshot {
    const { time, spec, state, summary, neededBy } = seen;
    const { peers } = this.#owner;
    const { wasReady, failure, attempt } = this.#health.health;
    const role = this.#retired || !state ? "observer" : this.#leading ? "leader" : "follower";
    // The leader counts a waiting request as load. A follower does not act on the load, so it needs this reason.
    const wakeReason = this.#demand.wakeReason ?? (role === "follower" ? waitingRequest(seen) : undefined);
    const wallMs = this.#owner.clock.wallMs();
    return {
      nowMs: time.nowMs,
      wallMs,
      spec,
      phase,
      role,
      allHeard: peers.allHeard(),
      wakeReason: phase === "asleep" ? wakeReason : undefined,
      forecast: seen.forecast,
      neededBy: neededBy?.name,
      neededOnStandby: neededBy?.standby,
      standbySinceMs: standing?.resized && time.nowMs - Math.max(0, wallMs - standing.resized.sinceMs),
      workload: state ?? NO_WORKLOAD,
      ready: summary.ready,
      instances: role === "leader" ? this.#drains.removalOrder(seen, peers.count()) : [],
      health: { wasReady, failure, starting: attempt !== undefined, backingOff: summary.backingOff },
      load: this.#demand.measure(seen, this.#decideNow),
      writes: { ...this.#writer.snapshot(), deletionsPending: this.#drains.deletionsPending(seen) },
    };
  }

  #followColdStart({ spec, instances, summary, load, time }: Observation, drains: ReadonlyMap<string, string>): void {
    if (!this.history.inColdStart) return;
    for (const [id, view] of instances) {
      if (!view.instance.terminating && !drains.has(id)) this.history.followInstance(view, time.nowMs);
    }
    const starting = summary.ready === 0 && this.#health.health.attempt !== undefined;
    // A browser on the waiting page comes back for its answer once the revision is ready.
    const expected = spec.waitingPageMs !== undefined && !time.reached(load.activeUntilMs + RELOAD_MS);
    if (load.activeHere === 0 && !starting && !expected) this.history.abandonColdStart();
  }
}

function waitingRequest({ load, neededBy }: Observation): string | undefined {
  if (load.queuedHere > 0) return "a request is waiting";
  return neededBy?.waiting ? `a request is waiting for ${neededBy.name}` : undefined;
}

function leadersDecision({ shares, summary }: Observation): ScaleDecision {
  const shared = shares.find((share) => share.scale)?.scale;
  return shared ?? { desired: summary.replicas, reason: "as the leader last set it", panic: false };
}
