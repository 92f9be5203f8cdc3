import { type QueuedRequest, type QueueWatcher, RevisionQueue } from "../activator/revision-queue.ts";
import type { Slot } from "../activator/slot.ts";
import { keyOf } from "../model/object.ts";
import { type Admission, NO_PEERS, type RevisionShare } from "../model/peers.ts";
import type { Workload } from "../model/platform.ts";
import type { RevisionReport } from "../model/status/report.ts";
import { isScaled, type RevisionSpec } from "../model/workload/revision.ts";
import { ReadinessChecks } from "../probe/readiness/checks.ts";
import type { ReadinessContext } from "../probe/readiness/context.ts";
import { Admitter } from "./admitter.ts";
import type { BackendContext } from "./context.ts";
import { InstanceMonitor } from "./instance-monitor.ts";
import { InstanceSet, type InstanceSetOwner } from "./instance-set.ts";
import { LoadPublisher } from "./load-publisher.ts";
import { LoadSampler } from "./load-sampler.ts";
import type { RevisionLog } from "./revision-log.ts";
import type { BackendPlan, Observation, TrafficObserver } from "./step.ts";
import type { StepClock } from "./step-clock.ts";

export interface BackendOwner {
  readonly log: RevisionLog;
  /** Asks for a step now. */
  readonly changed: () => void;
  /** Asks for a step at that time or before. */
  stepBy(atMs: number): void;
}

/**
 * Serves one revision on this replica: follows and probes its instances, gives their slots to its queue, and measures
 * its load. A backend decides nothing about the scale. It reports in `observe`, and is told what to do in `apply`.
 */
export class Backend implements QueueWatcher, InstanceSetOwner {
  readonly queue: RevisionQueue;

  readonly #context: BackendContext;
  readonly #owner: BackendOwner;
  readonly #observer: TrafficObserver | undefined;
  readonly #instances: InstanceSet;
  readonly #monitor: InstanceMonitor;
  readonly #admitter: Admitter;
  readonly #sampler: LoadSampler;
  readonly #publisher: LoadPublisher;
  #spec: RevisionSpec;
  #workload: Workload;
  #retired = false;
  // These are from the latest step.
  #stale = false;
  #unproven = false;
  #shares: readonly RevisionShare[] = [];
  #drains: BackendPlan["drains"] | undefined;

  /** `observer` is absent for a backend that Rouse only routes to. */
  constructor(spec: RevisionSpec, context: BackendContext, owner: BackendOwner, observer: TrafficObserver | undefined) {
    const key = keyOf(spec.ref);
    this.#spec = spec;
    this.#context = context;
    this.#owner = owner;
    this.#observer = observer;
    this.queue = new RevisionQueue(spec, context.room, this);
    this.#instances = new InstanceSet(this);
    this.#monitor = new InstanceMonitor(owner.log);
    this.#admitter = new Admitter(key, this.queue);
    this.#sampler = new LoadSampler(this.queue.load);
    this.#publisher = new LoadPublisher(key, context.peers);
    this.#workload = context.platform.open(spec.workload, spec.ports, owner.changed);
    this.queue.configure(spec, context.clock.nowMs());
  }

  get spec(): RevisionSpec {
    return this.#spec;
  }

  get instances(): Observation["instances"] {
    return this.#instances.byId;
  }

  update(spec: RevisionSpec): void {
    const { platform, clock } = this.#context;
    const before = this.#spec;
    const sameTargets = Bun.deepEquals([spec.workload, spec.ports], [before.workload, before.ports]);
    // Opening comes first, so that if it throws, nothing has changed and the controller's next try starts afresh.
    if (!sameTargets) {
      const old = this.#workload;
      this.#workload = platform.open(spec.workload, spec.ports, this.#owner.changed);
      old.close();
    }
    // The admitter makes new endpoints for the leader whenever `ports` is another array, so an equal one is not taken.
    this.#spec = sameTargets ? { ...spec, ports: before.ports } : spec;
    this.queue.configure(spec, clock.nowMs());
  }

  /** No route names this backend any more. It still serves the requests that it has. */
  retire(): void {
    this.#retired = true;
  }

  /** Stops admitting at once if that is no longer this replica's job, since the next leader may start at any moment. */
  roleChanged(): void {
    if (this.#admission().kind !== "here") this.#admitter.closeAll(this.#instances.byId.values());
  }

  stop(): void {
    this.#instances.stop();
    this.#workload.close();
    this.queue.setRefusing(true);
  }

  /** The first half of a step. */
  observe(time: StepClock, dependenciesReady = true): Observation {
    const spec = this.#spec;
    const workload = this.#workload;
    const state = workload.state();
    const shares = this.#context.peers.shares(keyOf(spec.ref));
    this.#stale = state?.stale ?? false;
    this.#unproven = this.#observer?.unproven ?? false;
    this.#shares = shares;

    const circumstances = { state, spec, time, dependenciesReady, unproven: this.#unproven };
    const summary = this.#monitor.inspect(this.#instances, circumstances);
    if (summary.crashes.length > 0) this.queue.stats.crashes += summary.crashes.length;
    const unmetered = this.#countOtherRequests(shares) + this.queue.noWakeLoad;
    const load = { ...this.#sampler.read(shares, this.queue, unmetered, time), noWakeHere: this.queue.noWakeRequests };
    return { time, spec, workload, state, instances: this.instances, summary, load, shares };
  }

  /** The second half of a step. */
  apply(seen: Observation, plan: BackendPlan): void {
    const { queue } = this;
    const admission = this.#admission();
    this.#drains = plan.drains.size > 0 ? plan.drains : undefined;
    // A revision that has just failed is probed more strictly, so refresh each instance's probe settings.
    if (this.#observer?.unproven && !this.#unproven) this.#instances.refreshProbes(seen.spec.ports);
    this.#sampler.setSampling(plan.sampling, seen.time);
    this.#admitter.arrange(admission, this.#instances.byId.values(), seen, plan);
    queue.watch({ nextRequest: !plan.sampling, responses: plan.watchResponses });
    queue.failed = plan.failed;
    queue.standby = plan.standby ?? false;
    queue.dispatch();
    queue.setRefusing(plan.refusing);
    queue.setInvalidPorts(seen.summary.invalidPorts);
    if (this.#retired) return;
    const { forwarding } = this.#admitter;
    const report = { ...this.#sampler.local, queued: queue.queued, forwarding, handingOver: admission.kind !== "here" };
    this.#publisher.publish(report, seen, plan);
  }

  /** The requests are those of all replicas. A forwarded request is counted where it is admitted. */
  report(): Pick<RevisionReport, "inFlight" | "queued" | "instances"> {
    const { queued } = this.queue;
    const here = { active: this.#sampler.local.active, queued, forwarding: this.#admitter.forwarding };
    const replicas = [here, ...this.#shares];
    return {
      inFlight: replicas.reduce((sum, share) => sum + (share.forwarding ? 0 : share.active - share.queued), 0),
      queued: replicas.reduce((sum, share) => sum + share.queued, 0),
      instances: [...this.#instances.byId].map(([id, tracked]) => tracked.report(this.#drains?.has(id) ?? false)),
    };
  }

  demand(request: QueuedRequest): void {
    this.#observer?.requestArrived(this.queue.awake ? undefined : request);
    this.#owner.stepBy(this.#sampler.readEarly());
  }

  unreachable(slot: Slot, port: string): void {
    if (slot.limited) this.#instances.byId.get(slot.id)?.unreachable(port);
    else this.#admitter.leaderUnreachable(this.#context.clock.nowMs());
    this.#owner.changed();
  }

  leavesStandby(): void {
    this.#observer?.leavesStandby();
    this.#owner.changed();
  }

  released(): void {
    this.#owner.changed();
  }

  refused(): void {
    this.#observer?.refused();
  }

  responded(status: number): void {
    this.#observer?.responded(status);
  }

  instanceRemoved(slot: Slot): void {
    this.queue.close(slot);
    this.#context.leftovers.delete(slot);
  }

  makeReadinessContext(): ReadinessContext {
    const { clock, prober, faults } = this.#context;
    return {
      checks: new ReadinessChecks(prober, clock, () => this.#spec.probe),
      unmanaged: !isScaled(this.#spec),
      hasConcurrencyLimit: () => this.#spec.containerConcurrency > 0,
      requestsWaiting: () => this.queue.queued > 0,
      unproven: () => this.#observer?.unproven ?? false,
      stale: () => this.#stale,
      probeFailed: () => this.queue.stats.probeFailures++,
      fault: (error) => faults.report("probe", error, this.#spec.ref),
      changed: this.#owner.changed,
    };
  }

  /** Only a hard concurrency limit needs one replica to admit for all. */
  #admission(): Admission {
    return (this.#spec.containerConcurrency > 0 ? this.#context.peers : NO_PEERS).admission();
  }

  /** Tells each instance of the requests that it has from elsewhere, and returns how many of those are leftovers. */
  #countOtherRequests(shares: readonly RevisionShare[]): number {
    const { leftovers } = this.#context;
    const takesOver = isScaled(this.#spec) && !this.#retired;
    let total = 0;
    for (const [id, tracked] of this.#instances.byId) {
      if (this.#retired) leftovers.add(tracked.slot);
      const left = takesOver ? leftovers.on(id) : 0;
      tracked.countOtherRequests(
        left,
        shares.reduce((sum, share) => sum + (share.inFlight[id] ?? 0), 0),
      );
      total += left;
    }
    return total;
  }
}
