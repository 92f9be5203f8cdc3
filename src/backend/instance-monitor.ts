import type { Problem } from "../model/condition.ts";
import type { WorkloadState } from "../model/platform.ts";
import type { Crash, Instance } from "../model/workload/instance.ts";
import { probeTiming } from "../model/workload/probe-timing.ts";
import { isScaled, type RevisionSpec } from "../model/workload/revision.ts";
import { type BlockedStart, givenUpAtMs, nextBlockedStart } from "./blocked-start.ts";
import { EarlyExits } from "./early-exit.ts";
import type { InstanceSet } from "./instance-set.ts";
import { invalidAddress } from "./port-problem.ts";
import type { RevisionLog } from "./revision-log.ts";
import { FAILED_STARTS_TO_REFUSE, type InstanceSummary } from "./step.ts";
import type { StepClock } from "./step-clock.ts";
import type { TrackedInstance } from "./tracked-instance.ts";
import { SLOW_START_MS, unreachablePort } from "./unreachable-port.ts";

/** A lost instance is blamed on its probe only after the platform has had this long to report a crash. */
const CRASH_REPORT_MS = 1_200;
/** A terminating pod can refuse connections for this long before its EndpointSlice says so, which is worth no warning. */
const UNREACHABLE_GRACE_MS = 3_000;

/** What the monitor remembers of one instance. */
interface Past {
  /** The crash that has been reported already. */
  crash?: Crash;
  /** The failure to start that has been reported already. */
  blocked?: BlockedStart;
  /** The instance has stayed ready for `min-ready` since it last crashed. */
  wasStable?: boolean;
  /** When the instance was last seen at its concurrency limit. */
  fullAtMs?: number;
  /** Present once the instance has run while a dependency was not ready. */
  early?: EarlyExits;
  /** The latest crash was an early exit, and the instance has not been ready since. */
  excused?: "restarting" | "backing-off";
}

/** One map serves all revisions, because even an empty one takes memory and time in each garbage collection. */
const pasts = new WeakMap<TrackedInstance, Past>();

interface Circumstances {
  state: WorkloadState | undefined;
  spec: RevisionSpec;
  time: StepClock;
  dependenciesReady: boolean;
  /** The revision has never been Ready, or has failed and not yet recovered. */
  unproven: boolean;
}

/** The state of one call of `inspect`. */
interface Inspection extends Circumstances {
  summary: InstanceSummary;
}

/** Sums up what a revision's instances say about its health, and warns once of each crash or obstacle. */
export class InstanceMonitor {
  readonly #log: RevisionLog;
  /** For what keeps all instances from being created, such as a quota. */
  readonly #creation: Past = {};
  #sawWorkload = false;
  #unreachable: { sinceMs: number; warnedOf?: string } | undefined;

  constructor(log: RevisionLog) {
    this.#log = log;
  }

  /** Brings `instances` up to date with `state`. Each crash or fault is in the summary of one call only. */
  inspect(instances: InstanceSet, circumstances: Circumstances): InstanceSummary {
    const { state, spec, time } = circumstances;
    const replicas = state?.replicas ?? 0;
    const summary: InstanceSummary = {
      replicas,
      ready: 0,
      stable: 0,
      backingOff: 0,
      crashes: [],
      faults: [],
      invalidPorts: [],
    };
    const inspection = { ...circumstances, summary };
    instances.sync(state?.instances ?? [], spec.ports, (tracked, latest) =>
      this.#noteCrash(tracked, latest, inspection),
    );
    this.#sawWorkload ||= state !== undefined;

    const live = instances.live();
    for (const tracked of live) this.#count(tracked, inspection);
    const missing = live.length < replicas ? state?.blocked : undefined;
    // A quota that the revision's own terminating instances fill will clear by itself.
    this.#noteBlocked(this.#creation, { blocked: instances.byId.size === 0 ? missing : undefined }, inspection);
    summary.waitingFor ??= missing ?? live.find((tracked) => isSlowToStart(tracked, time))?.stage();

    summary.invalidPorts = spec.ports
      .filter((port) => live.length > 0 && live.every(({ instance }) => invalidAddress(instance, port)))
      .map(({ name }) => name);
    const unreachable = unreachablePort(live, spec.ports, !isScaled(spec), time);
    this.#noteUnreachable(unreachable, time);
    summary.waitingFor = unreachable ?? summary.waitingFor;
    return summary;
  }

  /** Returns whether the instance has crashed since the last step. */
  #noteCrash(tracked: TrackedInstance, latest: Instance, { summary, time, dependenciesReady }: Inspection): boolean {
    const { name, lastCrash: crash, running, terminating } = latest;
    const past = pastOf(tracked);
    const known = past.crash;
    past.crash = crash ?? known;
    if (!dependenciesReady) past.early ??= new EarlyExits();
    past.early?.follow(dependenciesReady, time.nowMs);
    if (!crash || terminating) return false;
    const problem = { reason: crash.reason, message: crash.message };
    if (crash.id === known?.id) {
      // The crashed container's output has come late. Status should show it, but it is no second crash.
      if (crash.message !== known.message && !running && !past.excused)
        summary.faults.push({ problem, failedStart: false });
      return false;
    }
    // A crash from before the gateway started is of no interest if the instance runs again.
    if (!this.#sawWorkload && running) return false;
    past.excused = past.early?.excuses(crash, time.nowMs) ? "restarting" : undefined;
    if (past.excused) {
      past.wasStable = false;
      this.#log.line("info", "instance exited before its dependencies were ready", { instance: name, ...problem });
      return true;
    }
    summary.crashes.push(crash);
    summary.faults.push({ problem, failedStart: !past.wasStable });
    past.wasStable = false;
    const message = `Instance ${name} crashed. ${crash.message}`;
    this.#log.warn("instance crashed", { reason: crash.reason, message }, { instance: name });
    return true;
  }

  #count(tracked: TrackedInstance, inspection: Inspection): void {
    const { spec, time, summary, unproven } = inspection;
    const past = pastOf(tracked);
    const { state, instance } = tracked;
    const { lostAtMs, failure } = tracked.readiness ?? {};
    const unprobed = failure?.local === true && state.kind !== "pending";
    if (unprobed) summary.unprobed = true;
    this.#noteBlocked(past, tracked.instance, inspection);
    if (spec.containerConcurrency > 0 && tracked.load >= spec.containerConcurrency) past.fullAtMs = time.nowMs;

    // The first restart comes at once, and the later ones after a growing pause.
    if (past.excused && !instance.running && instance.restarts > 0 && inspection.dependenciesReady)
      past.excused = "backing-off";
    if (state.kind === "ready") past.excused = undefined;
    if (past.excused === "backing-off") summary.backingOff++;

    if (state.kind === "ready") {
      const stableAtMs = state.sinceMs + spec.minReadyMs;
      // An unproven revision must pass a probe after `min-ready`. For any other, it is enough that the time has passed.
      const stable = unproven && tracked.readiness ? state.confirmedAtMs >= stableAtMs : time.reached(stableAtMs);
      past.wasStable ||= stable;
      summary.ready++;
      if (stable) summary.stable++;
    } else if (lostAtMs !== undefined && isTooBusyToAnswer(tracked.instance, past, time)) {
      summary.ready++;
    } else {
      if (tracked.instance.blocked || !summary.waitingFor) summary.waitingFor = tracked.waitingFor();
      if (lostAtMs !== undefined && !unprobed && time.reached(lostAtMs + CRASH_REPORT_MS))
        summary.lost = tracked.waitingFor();
    }
  }

  #noteBlocked(
    past: Past,
    { blocked: problem, blockedForGood }: Pick<Instance, "blocked" | "blockedForGood">,
    { time, summary }: Inspection,
  ): void {
    const before = past.blocked;
    const blocked = nextBlockedStart(before, problem, time.nowMs);
    past.blocked = blocked;
    if (!problem || !blocked) return;
    if (blocked.sinceMs !== before?.sinceMs) this.#log.warn("instance cannot start", problem);
    if (blocked.counted || !(blockedForGood || time.reached(givenUpAtMs(blocked)))) return;
    // The platform has tried again or never will, so this is as bad as crashing twice.
    past.blocked = { ...blocked, counted: true };
    for (let count = 0; count < FAILED_STARTS_TO_REFUSE; count++) summary.faults.push({ problem, failedStart: true });
  }

  #noteUnreachable(problem: Problem | undefined, time: StepClock): void {
    const known = problem && (this.#unreachable ?? { sinceMs: time.nowMs });
    this.#unreachable = known;
    if (!problem || !known || known.warnedOf === problem.reason) return;
    if (!time.reached(known.sinceMs + UNREACHABLE_GRACE_MS)) return;
    known.warnedOf = problem.reason;
    this.#log.warn("port cannot be reached", problem);
  }
}

function pastOf(tracked: TrackedInstance): Past {
  const past = pasts.get(tracked) ?? {};
  pasts.set(tracked, past);
  return past;
}

/**
 * An instance whose workers are all taken has none left to answer its probe. So a failed probe is no failure until
 * the instance has had room for long enough to pass again.
 */
function isTooBusyToAnswer({ running, readinessProbe }: Instance, { fullAtMs }: Past, time: StepClock): boolean {
  if (!running || fullAtMs === undefined) return false;
  const { periodSeconds, successThreshold } = probeTiming(readinessProbe);
  return !time.reached(fullAtMs + (successThreshold + 1) * periodSeconds * 1_000 + CRASH_REPORT_MS);
}

function isSlowToStart({ state, firstSeenAtMs }: TrackedInstance, time: StepClock): boolean {
  return state.kind === "pending" && time.reached(firstSeenAtMs + SLOW_START_MS);
}
