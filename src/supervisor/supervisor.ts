import { RevisionQueue } from "../activator/revision-queue.ts";
import type { ScaleDecision } from "../autoscaler/autoscaler.ts";
import { keyOf, type ObjectRef } from "../model/object.ts";
import { NO_PEERS } from "../model/peers.ts";
import type { Workload, WorkloadState } from "../model/platform.ts";
import type { RevisionHistory, RevisionInspector, RevisionReport } from "../model/report.ts";
import type { RevisionKey, RevisionSpec, RevisionStatus } from "../model/revision.ts";
import type { RevisionStats } from "../model/stats.ts";
import { ReadinessChecks } from "../probe/readiness-checks.ts";
import { Admitter } from "./admitter.ts";
import { Alarm } from "./alarm.ts";
import type { SupervisorContext } from "./context.ts";
import { Demand } from "./demand.ts";
import { Departures } from "./departures.ts";
import { Fleet } from "./fleet.ts";
import type { Findings } from "./health.ts";
import { History } from "./history.ts";
import { Inheritance, type LeftOpen } from "./inheritance.ts";
import { Journal } from "./journal.ts";
import type { Member } from "./member.ts";
import { buildReport } from "./report.ts";
import { Scaler } from "./scaler.ts";
import { Sharing } from "./sharing.ts";
import { Standing } from "./standing.ts";
import type { Job } from "./work-queue.ts";

/** A crash is reported this long after it happened, at worst, and may still be a request's doing. */
const CRASH_LAG_MS = 5_000;
const NOT_SCALED = "not scaled by Rouse: it has no rouse.dev/scale, or an Event on its workload says why not";
const NONE_LEFT_OPEN: LeftOpen = () => 0;

/**
 * Runs one revision. Whatever happens only calls for a `step`, which looks at the present state of everything:
 * instances, then health, then the scale, then slots. So a lost or repeated event does no harm.
 */
export class Supervisor implements RevisionInspector, Job {
  readonly queue: RevisionQueue;
  status: RevisionStatus;

  readonly #key: RevisionKey;
  readonly #context: SupervisorContext;
  readonly #history = new History();
  readonly #journal: Journal;
  readonly #fleet: Fleet;
  readonly #standing: Standing;
  readonly #demand: Demand;
  readonly #departures: Departures;
  readonly #scaler: Scaler;
  readonly #admitter: Admitter;
  readonly #sharing: Sharing;
  readonly #inheritance: Inheritance;
  readonly #leftOpen: LeftOpen;
  readonly #alarm: Alarm;
  #workload: Workload;
  #state: WorkloadState | undefined;
  /** Whether this replica led, and heard all the others, at the last step that found the workload. */
  #wasInControl = false;
  #phase: "running" | "retiring" | "stopped" = "running";
  /** Until the constructor has returned, nobody can ask for the status, so a change of it is no news. */
  #announcing = false;

  constructor(
    public spec: RevisionSpec,
    context: SupervisorContext,
    leftOpen = NONE_LEFT_OPEN,
  ) {
    this.#key = keyOf(spec.ref);
    this.#context = context;
    this.#journal = new Journal(context, () => this.spec);
    this.queue = this.#makeQueue();
    this.#fleet = this.#makeFleet();
    this.#standing = new Standing(spec.memory, this.#journal, () => context.peers.leading(), context.clock.nowMs());
    this.#demand = new Demand(this.queue.load);
    this.#departures = new Departures({
      clock: context.clock,
      fleet: this.#fleet,
      workload: () => this.#workload,
      cannotAsk: (error) => this.#journal.cannotAskWhatStays(error),
      changed: this.changed,
    });
    this.#scaler = this.#makeScaler();
    this.#admitter = new Admitter(this.#key, this.queue);
    this.#sharing = new Sharing(this.#key, this.queue, context.peers);
    this.#inheritance = new Inheritance(this.queue.load);
    this.#leftOpen = leftOpen;
    this.#alarm = new Alarm(context.clock, this.changed);
    this.#workload = this.#openWorkload(spec);
    this.#limitStreams();
    this.status = { ...spec.memory, activity: "inactive", desired: 0, ready: 0, imageDigests: {} };
    context.work.run(this);
    this.#announcing = true;
  }

  get ref(): ObjectRef {
    return this.spec.ref;
  }

  get stats(): RevisionStats {
    return this.queue.stats;
  }

  get urgent(): boolean {
    return this.queue.load.active > 0;
  }

  get stopped(): boolean {
    return this.#phase === "stopped";
  }

  /** It has requests, and its status holds no bad news. */
  get healthyAndBusy(): boolean {
    const { wasReady, failure, probation } = this.status;
    return this.queue.load.active > 0 && wasReady && failure === undefined && probation.kind !== "failed";
  }

  /** The requests that it has itself sent to an instance, and that are still open. */
  openOn(instanceId: string): number {
    const member = this.#fleet.members.get(instanceId);
    return member ? this.#inheritance.own(member) : 0;
  }

  update(spec: RevisionSpec): void {
    const before = this.spec;
    const sameTargets = JSON.stringify([spec.workload, spec.ports]) === JSON.stringify([before.workload, before.ports]);
    // Opening comes first, so that if it throws, nothing has changed and the controller's next try starts afresh.
    if (!sameTargets) {
      const old = this.#workload;
      this.#workload = this.#openWorkload(spec);
      old.close();
    }
    this.spec = sameTargets ? { ...spec, ports: before.ports } : spec;
    this.queue.settings = spec;
    this.#standing.remember(spec.memory);
    this.#limitStreams();
    this.#demand.reconsider();
    this.#context.work.run(this);
    // Its report has changed, though its status may not have.
    if (spec.superseded !== before.superseded || !Bun.deepEquals(spec.deployment, before.deployment))
      this.#context.statusChanged(this.#key);
  }

  /**
   * The replicas' roles have changed. Under a hard limit, the next leader must not hear of that before this replica has
   * stopped admitting and has said what it has in flight. All else can wait its turn among the other revisions.
   */
  reconsider(): void {
    const { clock, peers, work } = this.#context;
    const limited = this.spec.containerConcurrency > 0;
    this.#wasInControl &&= this.#leading && peers.allHeard();
    this.#departures.assumeDrainsWritten(clock.nowMs());
    this.#demand.reconsider();
    if (limited && peers.admission().kind !== "here") this.#admitter.closeAll(this.#fleet.members.values());
    if (limited && this.urgent) work.run(this);
    else this.changed();
  }

  /** No plan names it any more. It writes nothing from now on, and stops once its requests have ended. */
  retire(): void {
    this.#phase = "retiring";
    this.update({ ...this.spec, routed: false });
  }

  stop(): void {
    this.#phase = "stopped";
    this.#context.work.remove(this);
    this.#alarm.set(Number.POSITIVE_INFINITY);
    this.#fleet.stop();
    this.#workload.close();
    this.queue.setFailing(true);
  }

  readonly changed = (): void => this.#context.work.add(this);

  /** Only the work queue calls this, so that an exception stays with this revision. */
  step(): void {
    if (this.#phase === "stopped") return;
    const { clock, peers } = this.#context;
    const nowMs = clock.nowMs();
    const state = this.#workload.state();
    this.#state = state;
    if (this.#phase === "retiring" && (this.queue.load.active === 0 || !state)) {
      this.stop();
      return;
    }
    this.#sharing.refresh();
    this.#demand.hear(this.#sharing.shares, nowMs);

    this.#fleet.sync(state, this.spec.ports);
    // While any are counted it samples, so a step within a second sees them end.
    const leftOpen = this.#managed && this.#phase === "running" ? this.#leftOpen : NONE_LEFT_OPEN;
    if (this.#inheritance.recount(this.#fleet.members, leftOpen, nowMs)) this.#demand.reconsider();
    const found = this.#fleet.findings(state, this.spec, nowMs);
    if (this.#managed) this.#judge(found, nowMs);
    const sampled = this.#decide(found, nowMs);

    if (this.#managed) this.#departures.update(state, this.#sharing.shares, this.#scaler.shrinking, nowMs);
    const victims = this.#chooseDrains(nowMs);
    const limited = this.spec.containerConcurrency > 0;
    const admission = (limited ? peers : NO_PEERS).admission();
    this.#admitter.arrange(admission, this.#fleet.members.values(), this.spec.ports, this.#sharing.shares, nowMs);
    this.#scale(victims, nowMs);
    this.#history.followColdStart(this.#fleet.live(), nowMs);
    const starting = found.ready === 0 && this.#standing.health.attempt !== undefined;
    if (this.queue.load.active === 0 && !starting) this.#history.waking = undefined;
    this.queue.idle = !this.#demand.sampling;
    this.queue.watchResponses = this.#history.waking !== undefined || this.#standing.trial !== undefined;
    this.queue.failed = this.#standing.health.failure !== undefined;
    this.queue.dispatch();
    this.queue.setFailing(this.#standing.health.refusing);
    this.queue.setInvalidPorts(this.#fleet.invalidPorts);

    this.#updateStatus(found);
    if (this.#phase === "running") this.#publish(sampled, limited && admission.kind !== "here", nowMs);
    const parts = [this.#fleet, this.#standing, this.#demand, this.#departures, this.#scaler, this.#admitter];
    this.#alarm.set(Math.min(...parts.map((part) => part.nextCheckAtMs)));
  }

  report(): RevisionReport {
    const report = buildReport(this.spec, this.status, {
      inFlight: this.#sharing.inFlight(this.#admitter.forwarding),
      queued: this.#sharing.queued,
      scale: { ...this.#decision(), ready: this.status.ready },
      instances: [...this.#fleet.members.values()].map((member) => member.report()),
    });
    const fault = this.#context.work.problemOf(this);
    if (fault) report.conditions.push({ type: "Supervised", status: "False", ...fault });
    return report;
  }

  history(): RevisionHistory {
    const { decisions, coldStarts, samples } = this.#history;
    return { decisions, coldStarts, samples };
  }

  /** False for a backend that we only route to. */
  get #managed(): boolean {
    return this.spec.workload.kind !== "Service";
  }

  get #leading(): boolean {
    return this.#managed && this.#phase === "running" && this.#context.peers.leading();
  }

  #judge(found: Findings, nowMs: number): void {
    const before = this.#standing.health;
    // Instances can be seen to go before our write of zero is, which must not look like a start.
    const fallingAsleep = this.#leading && this.#demand.decision.desired === 0 && this.#scaler.pacing.mayHaveWritten(0);
    const judged = fallingAsleep ? { ...found, replicas: 0 } : found;
    if (this.#standing.advance(this.spec, judged, this.#sharing.shares, nowMs)) this.#demand.reconsider();
    const { wasReady, failure } = this.#standing.health;
    if (wasReady && !before.wasReady) {
      this.#demand.hold(found.ready, "it is new, and its traffic is yet to come", this.spec.scaling.windowMs, nowMs);
    } else if (before.failure && !failure) {
      // The other replicas must see it stay up too, and the clients that were refused will be back.
      this.#demand.stir(nowMs);
    }
    // Being judged may have made it vigilant.
    for (const member of this.#fleet.members.values()) member.update(member.instance, this.spec.ports);
  }

  #decide({ replicas, ready }: Findings, nowMs: number): boolean {
    const { health } = this.#standing;
    const allHeard = this.#context.peers.allHeard();
    if (this.#state) {
      const before = this.#scaler.pacing.observe(replicas, nowMs);
      if (!this.#scaler.pacing.busy) this.#history.observed(replicas, nowMs);
      if (before !== undefined) this.#demand.reconsider();
      // Only a wake-up leaves zero, so it counts as activity, whoever wrote it.
      if (before === 0) this.#demand.stir(nowMs);
      const inControl = this.#leading && allHeard;
      if (!this.#wasInControl) {
        this.#scaler.pacing.excuseForeignWrites();
        const why = "this gateway has not measured a whole window yet";
        if (inControl && health.wasReady) this.#demand.hold(replicas, why, this.spec.scaling.windowMs, nowMs);
      }
      this.#wasInControl = inControl;
    }
    const onlyOldServe = this.#state?.onlyOldServe ?? false;
    const wasKept = this.#demand.keptForRollout;
    const { startsAtOnce } = this.#state ?? {};
    const situation = { spec: this.spec, health, replicas, ready, allHeard, onlyOldServe, startsAtOnce };
    const sampled = this.#demand.advance(situation, nowMs);
    if (this.#leading && this.#demand.keptForRollout && !wasKept) this.#journal.keptForRollout();
    if (sampled) {
      const { queued } = this.#sharing;
      this.#history.sampled({ atMs: nowMs, ...this.#demand.total, queued, ready, desired: this.#decision().desired });
    }
    return sampled;
  }

  #decision(): ScaleDecision {
    const desired = this.#state?.replicas ?? 0;
    if (!this.#managed) return { desired, reason: NOT_SCALED, panic: false };
    if (this.#leading) return this.#demand.decision;
    return this.#sharing.leadersDecision ?? { desired, reason: "as the leader last set it", panic: false };
  }

  #chooseDrains(nowMs: number): Member[] {
    if (this.#leading && this.#state)
      return this.#scaler.chooseDrains(this.#demand.decision.desired, this.#state, nowMs);
    this.#scaler.followDrains(this.#sharing.leadersDrains);
    return [];
  }

  #scale(victims: readonly Member[], nowMs: number): void {
    const state = this.#state;
    if (!state || !this.#managed || this.#phase !== "running") return;
    if (this.#leading) this.#scaler.advance(this.#demand.decision, state, victims, nowMs);
    else if (state.replicas === 0 && this.queue.queued > 0) {
      const desired = Math.max(1, this.spec.scaling.activationScale);
      this.#scaler.advance({ desired, reason: "a request is waiting" }, state, [], nowMs);
    }
  }

  #updateStatus({ ready, waitingFor }: Findings): void {
    const { health, probation } = this.#standing;
    const { desired } = this.#decision();
    const known = this.status.imageDigests;
    const digests = this.#fleet.live().find((member) => member.instance.imageDigests)?.instance.imageDigests;
    const status: RevisionStatus = {
      wasReady: health.wasReady,
      failure: health.failure,
      probation,
      waitingFor,
      activity: desired === 0 ? "inactive" : ready > 0 ? "active" : "activating",
      desired,
      ready,
      imageDigests: { ...digests, ...known },
    };
    if (JSON.stringify(status) === JSON.stringify(this.status)) return;
    this.status = status;
    if (this.#announcing && this.#phase === "running") this.#context.statusChanged(this.#key);
  }

  #publish(sampled: boolean, handingOver: boolean, nowMs: number): void {
    const demand = this.#demand;
    const news = {
      load: demand.sampling ? demand.local : undefined,
      sampled,
      growth: demand.hurriedAtMs,
      handingOver,
      forwarding: this.#admitter.forwarding,
      leaving: this.#departures.tokens,
      outcomes: this.#standing.trial?.outcomes,
      scale: this.#leading ? demand.decision : undefined,
    };
    this.#sharing.publish(news, [...this.#fleet.members.values()], nowMs);
  }

  #limitStreams(): void {
    const limitAtMs = this.#context.clock.nowMs() + this.spec.timeouts.requestMs;
    this.queue.cutAtMs = this.spec.routed ? Number.POSITIVE_INFINITY : Math.min(this.queue.cutAtMs, limitAtMs);
  }

  #openWorkload({ workload, ports }: RevisionSpec): Workload {
    return this.#context.platform.open(workload, ports, this.changed);
  }

  #makeQueue(): RevisionQueue {
    const { clock, room } = this.#context;
    return new RevisionQueue(this.spec, room, {
      demand: () => {
        const nowMs = clock.nowMs();
        if (this.#managed && this.#state?.replicas === 0 && !this.#history.waking) this.#history.beginColdStart(nowMs);
        const dueAtMs = this.#demand.hurry();
        if (dueAtMs <= nowMs) this.changed();
        else this.#alarm.bringForward(dueAtMs);
      },
      unreachable: (slot, port) => {
        if (slot.limited) this.#fleet.members.get(slot.id)?.unreachable(port);
        else this.#admitter.leaderUnreachable(clock.nowMs());
        this.changed();
      },
      released: this.changed,
      refused: () => {
        this.#standing.trial?.responded(503);
        this.changed();
      },
      responded: (status) => {
        this.#standing.trial?.responded(status);
        if (status >= 500) this.changed();
        const coldStartMs = this.#history.endColdStart(clock.nowMs());
        if (coldStartMs !== undefined) this.stats.coldStart.observe(coldStartMs);
      },
    });
  }

  #makeFleet(): Fleet {
    const { clock, prober } = this.#context;
    return new Fleet(
      {
        checks: new ReadinessChecks(prober, clock, () => this.spec.probe),
        unmanaged: !this.#managed,
        hasConcurrencyLimit: () => this.spec.containerConcurrency > 0,
        requestsWaiting: () => this.queue.queued > 0,
        unproven: () => !this.#standing.health.wasReady || this.#standing.health.failure !== undefined,
        stale: () => this.#state?.stale ?? false,
        probeFailed: () => this.stats.probeFailures++,
        fault: (error) => this.#context.faults.report("probe", error, this.ref),
        changed: this.changed,
      },
      {
        crashed: ({ instance }, crash) => {
          this.stats.crashes++;
          this.#journal.crashed(instance.name, crash);
          const underRequests = this.#demand.requestIdleMs(clock.nowMs()) < CRASH_LAG_MS;
          if (underRequests) this.#standing.trial?.crashedUnderRequests(crash, clock.nowMs());
        },
        blocked: (problem) => this.#journal.blocked(problem),
        unreachable: (problem) => this.#journal.unreachable(problem),
        gone: ({ slot }) => this.queue.close(slot),
      },
    );
  }

  #makeScaler(): Scaler {
    const { clock } = this.#context;
    return new Scaler({
      clock,
      fleet: this.#fleet,
      departures: this.#departures,
      workload: () => this.#workload,
      drained: (member) => this.#sharing.drained(member),
      peerActiveAtMs: () => this.#demand.peerActiveAtMs,
      writing: (conflict) => {
        this.#history.reached("scaleCallAtMs", clock.nowMs());
        if (conflict) this.#journal.conflict(conflict);
      },
      wrote: (from, to, reason) => {
        this.#history.scaled({ atMs: clock.nowMs(), from, to, reason });
        this.#journal.scaled(from, to, reason);
      },
      failed: (error, inARow) => this.#journal.scaleFailed(error, inARow),
      fault: (error) => this.#context.faults.report("step", error, this.ref),
      changed: this.changed,
    });
  }
}
