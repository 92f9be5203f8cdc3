import type { Problem } from "../model/condition.ts";
import type { Crash, Instance } from "../model/instance.ts";
import type { WorkloadState } from "../model/platform.ts";
import { probeTiming } from "../model/probe-timing.ts";
import type { RevisionPort, RevisionSpec } from "../model/revision.ts";
import type { InstanceContext, ReadinessContext } from "../probe/readiness-context.ts";
import { givenUpAtMs, nextBlockedStart } from "./blocked-start.ts";
import { FAILED_STARTS_TO_REFUSE, type Findings } from "./health.ts";
import { Member } from "./member.ts";
import { closedThoughReady, invalidAddress, portProblem } from "./port-problem.ts";

export interface FleetWatcher {
  crashed(member: Member, crash: Crash): void;
  /** Something other than a crash keeps an instance, or all of them, from starting. */
  blocked(problem: Problem): void;
  /** No instance can be reached on one of the ports. */
  unreachable(problem: Problem): void;
  gone(member: Member): void;
}

/** A lost instance is blamed on its probe only after the platform has had time to report a crash. */
const CRASH_NEWS_MS = 1_200;
/** Telling the stages of a quicker start would only add status writes. */
const SLOW_START_MS = 10_000;
/** A pod that is on its way out can refuse connections before its EndpointSlice says so, which is not worth a warning. */
const UNREACHABLE_NEWS_MS = 3_000;

type Blockable = Pick<Member, "blocked">;

/** Follows a revision's instances and sums up what they say about its health. */
export class Fleet {
  readonly members = new Map<string, Member>();
  /** When the findings will change with no other news. */
  nextCheckAtMs = Number.POSITIVE_INFINITY;
  /** The ports whose number or address is invalid in every instance, so that waiting for them is pointless. */
  invalidPorts: string[] = [];

  readonly #context: InstanceContext;
  readonly #watcher: FleetWatcher;
  readonly #creation: Blockable = { blocked: undefined };
  #faults: Findings["faults"] = [];
  #seenBefore = false;
  #unreachable: { sinceMs: number; told?: string } | undefined;

  constructor(context: ReadinessContext, watcher: FleetWatcher) {
    this.#context = {
      ...context,
      anotherAnswers: (portName) => this.live().some((member) => member.readinessOf(portName)?.answers),
    };
    this.#watcher = watcher;
  }

  /** The members that are not on their way out. */
  live(): Member[] {
    return [...this.members.values()].filter(isLive);
  }

  sync(state: WorkloadState | undefined, ports: readonly RevisionPort[]): void {
    const present = new Set<string>();
    this.#context.checks.keepOnly(ports);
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
      const { state: readiness, lostAtMs, failure } = member.readiness ?? {};
      const unprobed = failure?.local === true && readiness?.kind !== "pending";
      if (unprobed) found.unprobed = true;
      this.#countBlocked(member, member.instance, found, nowMs);
      if (containerConcurrency > 0 && member.slot.load >= containerConcurrency) member.fullAtMs = nowMs;
      if (readiness?.kind === "ready") {
        found.ready++;
        const stableAtMs = readiness.sinceMs + minReadyMs;
        const stable = this.#context.unproven()
          ? readiness.confirmedAtMs >= stableAtMs
          : this.#reached(stableAtMs, nowMs);
        member.wasStable ||= stable;
        if (stable) found.stable++;
      } else if (lostAtMs !== undefined && this.#tooBusyToAnswer(member, nowMs)) {
        found.ready++;
      } else {
        if (member.instance.blocked || !found.waitingFor) found.waitingFor = member.waitingFor();
        if (lostAtMs !== undefined && !unprobed && this.#reached(lostAtMs + CRASH_NEWS_MS, nowMs))
          found.lost = member.waitingFor();
      }
    }
    // A quota that our own terminating instances fill will clear by itself.
    const noneCreated = this.members.size === 0 && found.replicas > 0;
    this.#countBlocked(this.#creation, { blocked: noneCreated ? state?.blocked : undefined }, found, nowMs);
    if (live.length < found.replicas) found.waitingFor ??= state?.blocked;
    found.waitingFor ??= live.find((member) => this.#slowToStart(member, nowMs))?.stage();
    this.invalidPorts = spec.ports
      .filter((port) => live.length > 0 && live.every(({ instance }) => invalidAddress(instance, port)))
      .map(({ name }) => name);
    const unreachable = this.#unreachablePort(live, spec.ports, nowMs);
    this.#noteUnreachable(unreachable, nowMs);
    found.waitingFor = unreachable ?? found.waitingFor;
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
    this.#context.checks.forgetSlowAnswers();
    this.#faults.push({ problem: { reason: crash.reason, message: crash.message }, failedStart: !member.wasStable });
    member.wasStable = false;
    // News of a crash can come after the next run has answered, which must then prove itself like any other.
    member.forget();
    this.#watcher.crashed(member, crash);
  }

  #countBlocked(
    subject: Blockable,
    { blocked: problem, blockedForGood }: Pick<Instance, "blocked" | "blockedForGood">,
    found: Findings,
    nowMs: number,
  ): void {
    const before = subject.blocked;
    const blocked = nextBlockedStart(before, problem, nowMs);
    subject.blocked = blocked;
    if (!problem || !blocked) return;
    if (blocked.sinceMs !== before?.sinceMs) this.#watcher.blocked(problem);
    if (blocked.counted || !(blockedForGood || this.#reached(givenUpAtMs(blocked), nowMs))) return;
    // The platform has tried again or never will, so this is as bad as crashing twice.
    blocked.counted = true;
    for (let count = 0; count < FAILED_STARTS_TO_REFUSE; count++) found.faults.push({ problem, failedStart: true });
  }

  /** The cause, if some port is ready on no instance and that is more than a start that has yet to finish. */
  #unreachablePort(live: readonly Member[], ports: readonly RevisionPort[], nowMs: number): Problem | undefined {
    const { unmanaged } = this.#context;
    for (const port of ports) {
      if (live.some((member) => member.readinessOf(port.name)?.state.kind === "ready")) continue;
      for (const member of live) {
        const { failure, lostAtMs } = member.readinessOf(port.name) ?? {};
        const problem = portProblem(member.instance, port, failure, unmanaged);
        if (problem?.reason === "Unreachable" || problem?.reason === "InvalidEndpoint") return problem;
        if (problem?.reason !== "ProbeFailed") continue;
        const other = member.readiness?.state;
        const closed = lostAtMs === undefined && closedThoughReady(member.instance, failure);
        const upSinceMs = other?.kind === "ready" ? other.sinceMs : closed ? member.firstSeenAtMs : undefined;
        if (upSinceMs !== undefined && this.#reached(upSinceMs + SLOW_START_MS, nowMs))
          return { ...problem, reason: "Unreachable" };
      }
    }
    return undefined;
  }

  #noteUnreachable(problem: Problem | undefined, nowMs: number): void {
    const known = problem && (this.#unreachable ?? { sinceMs: nowMs });
    this.#unreachable = known;
    if (!problem || !known || known.told === problem.reason) return;
    if (!this.#reached(known.sinceMs + UNREACHABLE_NEWS_MS, nowMs)) return;
    known.told = problem.reason;
    this.#watcher.unreachable(problem);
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

function isLive({ instance }: Member): boolean {
  return !instance.terminating;
}
