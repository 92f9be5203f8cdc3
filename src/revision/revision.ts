import type { RevisionQueue } from "../activator/revision-queue.ts";
import { activityOf } from "../autoscaler/phase.ts";
import { Backend, type BackendOwner } from "../backend/backend.ts";
import type { BackendContext } from "../backend/context.ts";
import { RevisionLog } from "../backend/revision-log.ts";
import type { Observation } from "../backend/step.ts";
import { StepClock } from "../backend/step-clock.ts";
import type { Clock } from "../model/clock.ts";
import type { Problem } from "../model/condition.ts";
import type { RevisionInspector } from "../model/inspector.ts";
import type { OtherInstallations } from "../model/installations.ts";
import { keyOf, type ObjectRef } from "../model/object.ts";
import type { Peers } from "../model/peers.ts";
import type { Records } from "../model/records.ts";
import type { RevisionHistory, RevisionReport, ScaleChange, StandbyReport } from "../model/status/report.ts";
import type { RevisionStats } from "../model/status/stats.ts";
import { keepLatest } from "../model/util/keep-latest.ts";
import {
  isScaled,
  type RevisionKey,
  type RevisionSpec,
  type RevisionStatus,
  type ScaleDecision,
} from "../model/workload/revision.ts";
import type { Ledger } from "../savings/ledger.ts";
import { Meter } from "../savings/meter.ts";
import type { ScaleLoopOwner } from "../scale-loop/owner.ts";
import type { StepPlan } from "../scale-loop/plan.ts";
import { ScaleLoop } from "../scale-loop/scale-loop.ts";
import { Alarm } from "./alarm.ts";
import { Dependencies } from "./dependencies.ts";
import type { DependencyGraph } from "./dependency-graph.ts";
import type { Predictions } from "./predictions.ts";
import type { RecentSamples } from "./recent-samples.ts";
import { buildReport, resizedCondition } from "./report.ts";
import { routeOnly } from "./route-only.ts";
import type { Job, WorkQueue } from "./work-queue.ts";

const KEPT_SCALE_CHANGES = 100;
const UNDECIDED: ScaleDecision = { desired: 0, reason: "no request yet", panic: false };

/** What all the revisions of one gateway process share. */
export interface RevisionContext extends BackendContext {
  work: WorkQueue;
  dependencies: DependencyGraph;
  records: Records;
  samples: RecentSamples;
  /** Absent where savings are not counted, as in a simulation. */
  ledger?: Ledger;
  others?: OtherInstallations;
  statusChanged(revision: RevisionKey): void;
}

/**
 * One revision on this replica: a backend and, if Rouse scales it, a scale loop. Whatever happens only asks for a
 * `step`, which reads the present state of everything. So a lost or repeated event does no harm.
 */
export class Revision implements RevisionInspector, Job, BackendOwner, ScaleLoopOwner {
  readonly log: RevisionLog;

  readonly #context: RevisionContext;
  readonly #backend: Backend;
  readonly #loop: ScaleLoop | undefined;
  readonly #meter: Meter | undefined;
  readonly #alarm: Alarm;
  readonly #predictions: Predictions<Revision> | undefined;
  #dependencies: Dependencies | undefined;
  #scaleChanges: ScaleChange[] | undefined;
  #status: RevisionStatus;
  #scale = UNDECIDED;
  #standby: StandbyReport | undefined;
  /** `new` lasts for the constructor's step, when nobody can ask for the status yet and so nobody is told of it. */
  #life: "new" | "running" | "retired" | "stopped" = "new";

  constructor(spec: RevisionSpec, context: RevisionContext, predictions?: Predictions<Revision>) {
    this.#context = context;
    this.log = new RevisionLog(context, spec);
    this.#predictions = predictions;
    this.#alarm = new Alarm(context.clock, this.changed);
    if (isScaled(spec)) this.#loop = new ScaleLoop(spec, this);
    if (isScaled(spec) && context.ledger) this.#meter = new Meter(context.ledger);
    this.#backend = new Backend(spec, context, this, this.#loop);
    this.#status = { ...spec.memory, activity: "inactive", desired: 0, ready: 0, imageDigests: {} };
    context.dependencies.setDependencies(keyOf(spec.ref), spec.dependencies);
    context.work.run(this);
    this.#life = "running";
  }

  get clock(): Clock {
    return this.#context.clock;
  }

  get peers(): Peers {
    return this.#context.peers;
  }

  get spec(): RevisionSpec {
    return this.#backend.spec;
  }

  get ref(): ObjectRef {
    return this.spec.ref;
  }

  get queue(): RevisionQueue {
    return this.#backend.queue;
  }

  get stats(): RevisionStats {
    return this.queue.counted;
  }

  get status(): RevisionStatus {
    return this.#status;
  }

  get unreadyDependency(): Problem | undefined {
    return this.#dependencies?.unready;
  }

  /** Requests depend on this revision's next step. */
  get urgent(): boolean {
    return this.queue.load.active > 0;
  }

  /** It has no instance and no request, and wants none. */
  get asleep(): boolean {
    return this.#status.desired === 0 && this.#backend.instances.size === 0 && !this.urgent;
  }

  get stopped(): boolean {
    return this.#life === "stopped";
  }

  /** The revision has requests, and its status shows no failure. */
  get healthyAndBusy(): boolean {
    const { wasReady, failure, probation } = this.#status;
    return this.urgent && wasReady && failure === undefined && probation.kind !== "failed";
  }

  /** Asks for a step. */
  readonly changed = (): void => this.#context.work.add(this);

  stepBy(atMs: number): void {
    if (atMs > this.clock.nowMs()) this.#alarm.bringForward(atMs);
    else if (this.#status.desired === 0) this.#context.work.addWakeUp(this);
    else this.changed();
  }

  coldStartEnded(durationMs: number): void {
    this.queue.stats.coldStart.observe(durationMs);
  }

  /** Only the work queue calls this, so that an exception stays with this revision. */
  step(): void {
    if (this.#life === "retired" && !this.urgent) this.stop();
    if (this.#life === "stopped") return;
    const time = new StepClock(this.clock.nowMs());
    const dependencies = this.#followDependencies();
    const seen = dependencies?.observe(this.#backend, time) ?? this.#backend.observe(time);
    if (this.#life === "retired" && !seen.state) {
      this.stop();
      return;
    }
    const plan = this.#loop?.plan(this.#withForecast(seen)) ?? routeOnly(seen);
    if (this.#loop) this.queue.start = this.#loop.wakeUps.progress;
    this.#backend.apply(seen, plan);
    this.#loop?.write(seen, plan);
    dependencies?.report(plan);
    this.#record(seen, plan);
    this.#meter?.observe(seen.spec, seen.state, plan.failed);
    this.#alarm.set(seen.time.nextAtMs);
  }

  /**
   * Starts the revision if it sleeps, and keeps it awake for as long as a request that ended now would. This needs no
   * request, and works on any replica. It does nothing for a backend that Rouse only routes to.
   */
  wake(reason: string): void {
    if (!this.#loop) return;
    this.#loop.wake(reason);
    // The other replicas are told of this as they are of a request, so the leader keeps what a follower has woken.
    this.queue.load.markActive(this.clock.nowMs());
    this.changed();
  }

  update(spec: RevisionSpec): void {
    const before = this.spec;
    this.#backend.update(spec);
    this.#loop?.specChanged(spec);
    if (this.#life !== "retired") this.#context.dependencies.setDependencies(keyOf(spec.ref), spec.dependencies);
    this.#context.work.run(this);
    // The report has changed, though the status may not have.
    if (spec.superseded !== before.superseded || !Bun.deepEquals(spec.deployment, before.deployment))
      this.#context.statusChanged(keyOf(spec.ref));
  }

  /**
   * The replicas' roles have changed. Under a hard limit, the next leader must not hear of that before this replica has
   * stopped admitting and has said what it has in flight. Any other revision can wait for its turn in the work queue.
   */
  roleChanged(): void {
    this.#loop?.roleChanged(this.#backend.instances);
    this.#backend.roleChanged();
    if (this.spec.containerConcurrency > 0 && this.urgent) this.#context.work.run(this);
    else this.changed();
  }

  /** No plan of the controller names the revision any more. It writes nothing, and stops once its requests have ended. */
  retire(): void {
    this.#life = "retired";
    this.#loop?.retire();
    this.#backend.retire();
    this.#context.dependencies.remove(keyOf(this.ref));
    this.peers.publishWakeUp(keyOf(this.ref), undefined);
    this.update({ ...this.spec, routed: false });
  }

  stop(): void {
    this.#life = "stopped";
    this.#context.work.remove(this);
    this.#context.samples.forget(this);
    this.#alarm.set(Number.POSITIVE_INFINITY);
    this.#backend.stop();
    this.#meter?.stop();
    this.#dependencies?.stop();
  }

  report(): RevisionReport {
    const { inFlight, queued, instances } = this.#backend.report();
    const scale = { ...this.#scale, ready: this.#status.ready };
    const report = buildReport(this.spec, this.#status, { inFlight, queued, scale, instances, standby: this.#standby });
    report.conditions.push(...resizedCondition(this.#loop?.sizeProblems ?? []));
    const unscaled = this.#loop?.writeProblem;
    if (unscaled) report.conditions.push({ type: "Scaled", severity: "Warning", status: "False", ...unscaled });
    const prediction = this.#predictions?.report(this, this.#status.failure !== undefined);
    if (prediction) report.prediction = prediction;
    const fault = this.#context.work.problemOf(this);
    if (fault) report.conditions.push({ type: "Supervised", status: "False", ...fault });
    return report;
  }

  history(): RevisionHistory {
    const { decisions = [], coldStarts = [] } = this.#loop?.history ?? {};
    const wakeUps = this.#loop?.wakeUps.recent ?? [];
    const samples = this.#context.samples.of(this);
    return { decisions, wakeUps, coldStarts, samples, scaleChanges: this.#scaleChanges ?? [] };
  }

  #withForecast(seen: Observation): Observation {
    return this.#predictions?.observe(this, seen, this.queue.start.usualMs) ?? seen;
  }

  #followDependencies(): Dependencies | undefined {
    const key = keyOf(this.ref);
    const { spec, changed } = this;
    if (this.#life !== "retired" && (spec.dependsOn || this.#context.dependencies.includes(key))) {
      this.#dependencies ??= new Dependencies(key, { ...this.#context, log: this.log, changed });
    } else {
      this.#dependencies?.stop();
      this.#dependencies = undefined;
    }
    return this.#dependencies;
  }

  #record({ instances, summary, load, time }: Observation, { scale, memory, standbyReport }: StepPlan): void {
    const { ready, waitingFor } = summary;
    const { desired } = scale;
    this.#scale = scale;
    this.#standby = standbyReport;
    if (load.sample)
      this.#context.samples.add(this, { atMs: time.nowMs, ...load.sample, queued: load.queued, ready, desired });
    if (ready !== this.#status.ready || desired !== this.#status.desired) {
      this.#scaleChanges ??= [];
      keepLatest(this.#scaleChanges, { atMs: time.nowMs, ready, desired }, KEPT_SCALE_CHANGES);
    }

    const withDigests = [...instances.values()].find(({ instance }) => !instance.terminating && instance.imageDigests);
    const imageDigests = { ...withDigests?.instance.imageDigests, ...this.#status.imageDigests };
    const dependencyProblem = this.#dependencies?.problem;
    const status = {
      ...memory,
      waitingFor,
      dependencyProblem,
      activity: activityOf(desired, ready),
      standby: standbyReport && (true as const),
      desired,
      ready,
      imageDigests,
    };
    if (Bun.deepEquals(status, this.#status)) return;
    this.#status = status;
    if (this.#life === "running") this.#context.statusChanged(keyOf(this.ref));
  }
}
