import type { Problem } from "../model/condition.ts";
import type { Crash, Instance } from "../model/instance.ts";
import type { WorkloadState } from "../model/platform.ts";
import { probeTiming } from "../model/probe-timing.ts";
import type { RevisionPort, RevisionSpec } from "../model/revision.ts";
import type { ReadinessContext } from "../probe/readiness.ts";
import type { Findings } from "./health.ts";
import { Member } from "./member.ts";

export interface FleetWatcher {
  crashed(member: Member, crash: Crash): void;
  /** Something other than a crash keeps an instance, or all of them, from starting. */
  blocked(problem: Problem): void;
  gone(member: Member): void;
}

/** These can clear by themselves, so they are waited out until the progress deadline. */
const PATIENT_REASONS = new Set(["Unschedulable", "SchedulingGated", "ProbeFailed"]);
/** The platform retries a failed pull without telling us, so one that lasts this long counts as a second failure. */
const BLOCKED_AGAIN_MS = 5_000;
/** A lost instance is blamed on its probe only after the platform has had time to report a crash. */
const CRASH_NEWS_MS = 1_200;
/** Telling the stages of a quicker start would only add status writes. */
const SLOW_START_MS = 10_000;

type Blockable = Pick<Member, "blocked">;

/** Follows a revision's instances and sums up what they say about its health. */
export class Fleet {
  readonly members = new Map<string, Member>();
  /** When the findings will change with no other news. */
  nextCheckAtMs = Number.POSITIVE_INFINITY;

  readonly #context: ReadinessContext;
  readonly #watcher: FleetWatcher;
  readonly #creation: Blockable = { blocked: undefined };
  #faults: Findings["faults"] = [];
  #seenBefore = false;

  constructor(context: ReadinessContext, watcher: FleetWatcher) {
    this.#context = context;
    this.#watcher = watcher;
  }

  /** The members that are not on their way out. */
  live(): Member[] {
    return [...this.members.values()].filter((member) => !member.instance.terminating);
  }

  sync(state: WorkloadState | undefined, ports: readonly RevisionPort[]): void {
    const present = new Set<string>();
    for (const instance of state?.instances ?? []) {
      present.add(instance.id);
      const member = this.members.get(instance.id) ?? new Member(instance, this.#context);
      this.members.set(instance.id, member);
      this.#noteCrash(member, instance);
      member.update(instance, ports);
    }
    this.#seenBefore ||= state !== undefined;
    for (const [id, member] of this.members) if (!present.has(id)) this.#remove(member);
  }

  /** Each fault is in the findings of one call only. */
  findings(state: WorkloadState | undefined, spec: RevisionSpec, nowMs: number): Findings {
    const { minReadyMs, containerConcurrency } = spec;
    const found: Findings = { replicas: state?.replicas ?? 0, ready: 0, stable: 0, faults: this.#faults };
    this.#faults = [];
    this.nextCheckAtMs = Number.POSITIVE_INFINITY;
    const live = this.live();
    for (const member of live) {
      const { state: readiness, lostAtMs } = member.readiness ?? {};
      this.#countBlocked(member, member.instance.blocked, found, nowMs);
      if (containerConcurrency > 0 && member.slot.load >= containerConcurrency) member.fullAtMs = nowMs;
      if (readiness?.kind === "ready") {
        found.ready++;
        const stableAtMs = readiness.sinceMs + minReadyMs;
        const stable = this.#context.vigilant()
          ? readiness.confirmedAtMs >= stableAtMs
          : this.#reached(stableAtMs, nowMs);
        member.wasStable ||= stable;
        if (stable) found.stable++;
      } else if (lostAtMs !== undefined && this.#tooBusyToAnswer(member, nowMs)) {
        found.ready++;
      } else {
        found.waitingFor = member.instance.blocked ?? found.waitingFor ?? member.waitingFor();
        if (lostAtMs !== undefined && this.#reached(lostAtMs + CRASH_NEWS_MS, nowMs)) found.lost = member.waitingFor();
      }
    }
    // A quota that our own terminating instances fill will clear by itself.
    const noneCreated = this.members.size === 0 && found.replicas > 0;
    this.#countBlocked(this.#creation, noneCreated ? state?.blocked : undefined, found, nowMs);
    if (live.length < found.replicas) found.waitingFor ??= state?.blocked;
    found.waitingFor ??= live.find((member) => this.#slowToStart(member, nowMs))?.stage();
    return found;
  }

  stop(): void {
    for (const member of this.members.values()) this.#remove(member);
  }

  #noteCrash(member: Member, { lastCrash: crash, running, terminating }: Instance): void {
    const known = member.crash;
    member.crash = crash ?? known;
    if (!crash || terminating) return;
    if (crash.id !== known?.id) {
      // A crash from before we started is old news if the instance runs again.
      if (this.#seenBefore || !running) this.#crashed(member, crash);
    } else if (crash.message !== known?.message && !running) {
      // Its output has come late: status should have it, but it is no second crash.
      this.#faults.push({ problem: { reason: crash.reason, message: crash.message }, failedStart: false });
    }
  }

  #crashed(member: Member, crash: Crash): void {
    this.#context.checks.distrust();
    this.#faults.push({ problem: { reason: crash.reason, message: crash.message }, failedStart: !member.wasStable });
    member.wasStable = false;
    // News of a crash can come after the next run has answered, which must then prove itself like any other.
    member.forget();
    this.#watcher.crashed(member, crash);
  }

  #countBlocked(subject: Blockable, problem: Problem | undefined, found: Findings, nowMs: number): void {
    if (!problem || PATIENT_REASONS.has(problem.reason)) {
      subject.blocked = undefined;
      return;
    }
    subject.blocked ??= { sinceMs: nowMs, counted: 0 };
    if (subject.blocked.counted === 0) this.#watcher.blocked(problem);
    const due = this.#reached(subject.blocked.sinceMs + BLOCKED_AGAIN_MS, nowMs) ? 2 : 1;
    for (; subject.blocked.counted < due; subject.blocked.counted++) found.faults.push({ problem, failedStart: true });
  }

  /** With every worker taken, none is left for the probe. That is no failure until it has had time to pass again. */
  #tooBusyToAnswer({ instance, fullAtMs }: Member, nowMs: number): boolean {
    const { periodSeconds, successThreshold } = probeTiming(instance.readinessProbe);
    const recoveryMs = (successThreshold + 1) * periodSeconds * 1_000 + CRASH_NEWS_MS;
    return instance.running && !this.#reached(fullAtMs + recoveryMs, nowMs);
  }

  #slowToStart({ readiness, firstSeenAtMs }: Member, nowMs: number): boolean {
    return readiness?.state.kind === "pending" && this.#reached(firstSeenAtMs + SLOW_START_MS, nowMs);
  }

  #reached(atMs: number, nowMs: number): boolean {
    if (nowMs < atMs) this.nextCheckAtMs = Math.min(this.nextCheckAtMs, atMs);
    return nowMs >= atMs;
  }

  #remove(member: Member): void {
    this.members.delete(member.instance.id);
    member.forget();
    this.#watcher.gone(member);
  }
}
