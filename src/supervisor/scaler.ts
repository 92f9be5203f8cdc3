import type { Decision } from "../autoscaler/load-decision.ts";
import type { Clock } from "../model/clock.ts";
import type { Workload, WorkloadState } from "../model/platform.ts";
import type { Fleet } from "./fleet.ts";
import type { Member } from "./member.ts";
import { type ScaleConflict, WritePacing } from "./write-pacing.ts";

export interface ScalerHost {
  clock: Clock;
  fleet: Fleet;
  workload(): Workload;
  /** No replica has a request on this draining instance, or will send one. */
  drained(member: Member): boolean;
  peerActiveAtMs(): number;
  writing(conflict: ScaleConflict | undefined): void;
  wrote(from: number, to: number, reason: string): void;
  failed(error: unknown, inARow: number): void;
  changed(): void;
}

/** How long the platform gets to start removing the instances that a write gave up. */
const LEAVING_MS = 1_000;

/** Brings the platform's scale to the desired one. Instances that will go are emptied first. */
export class Scaler {
  readonly pacing = new WritePacing();
  /** When it can go on with no other news. */
  nextCheckAtMs = Number.POSITIVE_INFINITY;

  readonly #host: ScalerHost;
  /** Given up by a write, and not yet terminating. */
  #leaving: Member[] = [];
  #leftAtMs = 0;

  constructor(host: ScalerHost) {
    this.#host = host;
  }

  /** Marks the instances that must be emptied. Call it before slots are opened and closed. */
  chooseDrains(desired: number, state: WorkloadState, nowMs: number): Member[] {
    this.nextCheckAtMs = Number.POSITIVE_INFINITY;
    const live = this.#host.fleet.live();
    this.#forgetLeaving(live, state, nowMs);
    const shrinking = this.#mayShrink(desired, state) && this.#due(state.replicas, desired, nowMs);
    const victims = shrinking ? this.#victims(live, Math.max(0, live.length - desired)) : [];
    const draining = new Set([...victims, ...this.#leaving]);
    for (const member of live) {
      member.drainToken = draining.has(member) ? (member.drainToken ?? `${member.instance.id}@${nowMs}`) : undefined;
    }
    return victims;
  }

  /** Writes the scale as far towards `desired` as the emptied `victims` allow. */
  advance({ desired, reason }: Decision, state: WorkloadState, victims: readonly Member[], nowMs: number): void {
    if (this.pacing.busy || desired === state.replicas || !this.#due(state.replicas, desired, nowMs)) return;
    if (desired > state.replicas) {
      this.#write(state.replicas, desired, reason, [], nowMs);
    } else if (this.#mayShrink(desired, state)) {
      const busy = victims.findIndex((member) => !this.#host.drained(member));
      const replicas = busy < 0 ? desired : this.#host.fleet.live().length - busy;
      if (replicas < state.replicas) {
        this.#write(state.replicas, replicas, reason, busy < 0 ? victims : victims.slice(0, busy), nowMs);
      }
    }
  }

  #mayShrink(desired: number, state: WorkloadState): boolean {
    if (desired >= state.replicas || state.stale || this.#leaving.length > 0) return false;
    // In a rollout we cannot tell which instances would go, unless all do.
    return desired === 0 || !state.rollingOut;
  }

  #victims(live: Member[], count: number): Member[] {
    if (count === 0) return [];
    const cost = (member: Member): number => (member.ready ? 2 * member.slot.load + (member.drainToken ? 0 : 1) : -1);
    const preferred = live.toSorted((one, other) => cost(one) - cost(other)).map((member) => member.instance.id);
    return this.#host
      .workload()
      .wouldRemove(count, preferred)
      .flatMap((id) => this.#host.fleet.members.get(id) ?? []);
  }

  /** An instance that the platform kept after all, because the scale went up again or it chose another, is used again. */
  #forgetLeaving(live: Member[], state: WorkloadState, nowMs: number): void {
    this.#leaving = this.#leaving.filter((member) => live.includes(member));
    if (this.#leaving.length === 0 || this.pacing.busy || live.length > state.replicas) return;
    if (nowMs >= this.#leftAtMs + LEAVING_MS) this.#leaving = [];
    else this.nextCheckAtMs = this.#leftAtMs + LEAVING_MS;
  }

  #due(from: number, to: number, nowMs: number): boolean {
    const atMs = this.pacing.notBeforeMs(from, to);
    if (nowMs < atMs) this.nextCheckAtMs = Math.min(this.nextCheckAtMs, atMs);
    return nowMs >= atMs;
  }

  #write(from: number, to: number, reason: string, leaving: readonly Member[], nowMs: number): void {
    const host = this.#host;
    const conflict = this.pacing.begin(from, to, host.peerActiveAtMs(), nowMs);
    this.#leaving.push(...leaving);
    const ids = leaving.map((member) => member.instance.id);
    void host
      .workload()
      .scale(to, ids)
      .then(
        () => {
          this.pacing.succeeded();
          host.wrote(from, to, reason);
        },
        // A write that timed out may still have happened, so `leaving` stays closed for a while either way.
        (error: unknown) => host.failed(error, this.pacing.failed(host.clock.nowMs())),
      )
      .then(() => {
        if (leaving.length > 0) this.#leftAtMs = host.clock.nowMs();
        host.changed();
      });
    host.writing(conflict);
  }
}
