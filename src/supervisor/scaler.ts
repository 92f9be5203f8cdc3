import type { Decision } from "../autoscaler/load-decision.ts";
import type { Clock } from "../model/clock.ts";
import { type Workload, type WorkloadState, WriteError } from "../model/platform.ts";
import type { Departures } from "./departures.ts";
import type { Fleet } from "./fleet.ts";
import type { Member } from "./member.ts";
import { type ScaleConflict, WritePacing } from "./write-pacing.ts";

export interface ScalerHost {
  clock: Clock;
  fleet: Fleet;
  departures: Departures;
  workload(): Workload;
  /** No replica has a request on this draining instance, or will send one. */
  drained(member: Member): boolean;
  peerActiveAtMs(): number;
  writing(conflict: ScaleConflict | undefined): void;
  wrote(from: number, to: number, reason: string): void;
  failed(error: unknown, inARow: number): void;
  fault(error: unknown): void;
  changed(): void;
}

/** Brings the platform's scale to the desired one. Instances that will go are emptied first. */
export class Scaler {
  readonly pacing = new WritePacing();
  /** When it can go on with no other news. */
  nextCheckAtMs = Number.POSITIVE_INFINITY;

  readonly #host: ScalerHost;
  /** The scale that is reached once the chosen instances have gone. */
  #floor = 0;
  /** The write in progress, if it lowers the scale, with the instances that it gives up. */
  #lowering: { to: number; leaving: readonly Member[]; callOff: AbortController } | undefined;

  constructor(host: ScalerHost) {
    this.#host = host;
  }

  /** Whether a write that gives up instances is unanswered. */
  get shrinking(): boolean {
    return this.#leaving.length > 0;
  }

  /** Marks the instances that must be emptied. Call it before slots are opened and closed. */
  chooseDrains(desired: number, state: WorkloadState, nowMs: number): Member[] {
    this.nextCheckAtMs = Number.POSITIVE_INFINITY;
    const live = this.#host.fleet.live();
    const shrinking = this.#mayShrink(desired, state) && this.#due(state.replicas, desired, nowMs);
    const surplus = shrinking ? this.#surplus(live, Math.max(0, live.length - desired)) : [];
    const victims = dispensable(surplus, live, desired);
    this.#floor = desired + surplus.length - victims.length;
    const draining = new Set([...victims, ...this.#leaving]);
    for (const member of this.#host.fleet.members.values()) {
      const token = draining.has(member) ? (member.drainToken ?? `${member.instance.id}@${nowMs}`) : undefined;
      member.drainToken = this.#host.departures.tokenOf(member) ?? token;
    }
    return victims;
  }

  /** For a replica that does not lead: marks the instances that the leader is emptying. */
  followDrains(leaders: Record<string, string> | undefined): void {
    this.nextCheckAtMs = Number.POSITIVE_INFINITY;
    for (const [id, member] of this.#host.fleet.members) {
      const own = this.#leaving.includes(member) ? member.drainToken : undefined;
      member.drainToken = leaders?.[id] ?? this.#host.departures.tokenOf(member) ?? own;
    }
  }

  /** Writes the scale as far towards `desired` as the emptied `victims` allow. */
  advance({ desired, reason }: Decision, state: WorkloadState, victims: readonly Member[], nowMs: number): void {
    // The platform makes other calls before it lowers the scale, and requests must not wait for those beside a ready instance.
    if (this.#lowering && desired > this.#lowering.to) this.#lowering.callOff.abort();
    if (this.pacing.busy || desired === state.replicas || !this.#due(state.replicas, desired, nowMs)) return;
    if (desired > state.replicas) {
      this.#write(state.replicas, desired, reason, [], nowMs);
    } else if (this.#mayShrink(desired, state)) {
      const busy = victims.findIndex((member) => !this.#host.drained(member));
      const replicas = busy < 0 ? this.#floor : this.#host.fleet.live().length - busy;
      if (replicas < state.replicas) {
        this.#write(state.replicas, replicas, reason, busy < 0 ? victims : victims.slice(0, busy), nowMs);
      }
    }
  }

  get #leaving(): readonly Member[] {
    return this.#lowering?.leaving ?? [];
  }

  #mayShrink(desired: number, state: WorkloadState): boolean {
    if (desired >= state.replicas || state.stale || this.shrinking) return false;
    // In a rollout, or with deletions outstanding, we cannot tell which instances would go, unless all do.
    return desired === 0 || !(state.rollingOut || this.#host.departures.pending);
  }

  #surplus(live: Member[], count: number): Member[] {
    if (count === 0) return [];
    const cost = (member: Member): number => (member.ready ? 2 * member.slot.load + (member.drainToken ? 0 : 1) : -1);
    const preferred = live.toSorted((one, other) => cost(one) - cost(other)).map((member) => member.instance.id);
    return this.#host
      .workload()
      .wouldRemove(count, preferred)
      .flatMap((id) => this.#host.fleet.members.get(id) ?? []);
  }

  #due(from: number, to: number, nowMs: number): boolean {
    const atMs = this.pacing.notBeforeMs(from, to);
    if (nowMs < atMs) this.nextCheckAtMs = Math.min(this.nextCheckAtMs, atMs);
    return nowMs >= atMs;
  }

  #write(from: number, to: number, reason: string, leaving: readonly Member[], nowMs: number): void {
    const host = this.#host;
    const conflict = this.pacing.begin(from, to, host.peerActiveAtMs(), nowMs);
    this.#lowering = to < from ? { to, leaving, callOff: new AbortController() } : undefined;
    void this.#scale(to, leaving, () => host.wrote(from, to, reason))
      .catch((error) => host.fault(error))
      .then(() => host.changed());
    host.writing(conflict);
  }

  async #scale(replicas: number, leaving: readonly Member[], wrote: () => void): Promise<void> {
    const { clock, departures } = this.#host;
    const ids = leaving.map((member) => member.instance.id);
    const signal = this.#lowering?.callOff.signal;
    try {
      await this.#host.workload().scale(replicas, ids, signal);
    } catch (error) {
      // A write that timed out may have happened all the same.
      const doubtful = !(error instanceof WriteError) || error.kind === "unavailable";
      if (doubtful) departures.add(leaving, clock.nowMs());
      if (signal?.aborted && !doubtful) this.pacing.calledOff();
      else this.#host.failed(error, this.pacing.failed(clock.nowMs()));
      return;
    } finally {
      this.#lowering = undefined;
    }
    departures.add(leaving, clock.nowMs());
    this.pacing.succeeded();
    wrote();
  }
}

/**
 * The first of `surplus`, as far as they leave `desired` ready instances. A StatefulSet loses its highest ordinals, even
 * if only those are ready.
 */
function dispensable(surplus: Member[], live: readonly Member[], desired: number): Member[] {
  let spare = live.filter(({ ready }) => ready).length - desired;
  const needed = surplus.findIndex(({ ready }) => ready && --spare < 0);
  return needed < 0 ? surplus : surplus.slice(0, needed);
}
