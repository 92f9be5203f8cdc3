import { readyPods } from "../backend/ready-pods.ts";
import { FAILED_STARTS_TO_REFUSE, type InstanceSummary, type Observation } from "../backend/step.ts";
import type { Problem } from "../model/condition.ts";
import { parseKey } from "../model/object.ts";
import { dependencyFailure } from "../model/workload/dependency.ts";
import type { RevisionKey } from "../model/workload/revision.ts";
import type { Dependency } from "./dependency-graph.ts";

const YOUNG_POD_MS = 300_000;

/** A gateway that starts beside Ready pods has to guess. It holds requests on a guess, but never refuses them on one. */
type GateState = "unknown" | "probably-starting" | "probably-serving" | "closed" | "open";

/**
 * Makes a revision's start wait for its dependencies: until they are all ready, none of its own instances counts as
 * ready. Once it serves, it goes on serving whatever happens to them, since it may have answers that need none.
 */
export class DependencyGate {
  #state: GateState = "unknown";
  #deadlineFromMs = Number.NEGATIVE_INFINITY;
  /** The failure of a dependency that has been counted against this start. */
  #counted: Problem | undefined;

  /** `unready` are the dependencies that are not ready. */
  apply(seen: Observation, unready: readonly Dependency[]): Observation {
    const { summary, time } = seen;
    const closed = this.#advance(seen, unready);
    // A dependency that is starting has a deadline of its own. The members of a cycle would excuse each other for ever.
    if (closed && unready.some(({ state, inCycle }) => state === "starting" && !inCycle))
      this.#deadlineFromMs = Infinity;
    else this.#deadlineFromMs = Math.min(this.#deadlineFromMs, time.nowMs);

    const faults = this.#countFailure(closed && summary.replicas > 0 ? failureAmong(unready) : undefined);
    const awaited = awaitedAmong(unready);
    const always = {
      deadlineFromMs: this.#deadlineFromMs,
      dependencyFailing: unready.some(({ hasFailed }) => hasFailed),
    };
    if (!closed || !awaited) return { ...seen, summary: { ...summary, ...always } };
    const blocked = seen.state?.blocked || [...seen.instances.values()].some(({ instance }) => instance.blocked);
    return {
      ...seen,
      awaitsDependencies: true,
      summary: {
        ...summary,
        ready: 0,
        stable: 0,
        lost: undefined,
        backingOff: 0,
        faults: [...faults, ...summary.faults],
        waitingFor: blocked || summary.replicas === 0 ? summary.waitingFor : awaited,
        ...always,
      },
    };
  }

  /** Returns whether the gate is closed. */
  #advance(seen: Observation, unready: readonly Dependency[]): boolean {
    const { ready, replicas } = seen.summary;
    if (!seen.state) return true;
    if (this.#state === "unknown") this.#state = ready > 0 ? "open" : stateBesideRunning(seen);
    const guessed = this.#state === "probably-starting" || this.#state === "probably-serving";
    if (replicas === 0 || (ready === 0 && !(guessed && readyPods(seen).length > 0))) this.#state = "closed";
    else if (ready > 0 && (unready.length === 0 || this.#state === "probably-serving")) this.#state = "open";
    else if (this.#state === "probably-starting" && failureAmong(unready)) this.#state = "probably-serving";
    return this.#state === "closed" || this.#state === "probably-starting";
  }

  /** A dependency that has failed will not be ready in time, so the start fails at once and requests are told. */
  #countFailure(problem: Problem | undefined): InstanceSummary["faults"] {
    const before = this.#counted;
    this.#counted = problem;
    if (!problem || problem.message === before?.message) return [];
    if (before) return [{ problem, failedStart: false }];
    return Array.from({ length: FAILED_STARTS_TO_REFUSE }, () => ({ problem, failedStart: true }));
  }
}

export function failureAmong(dependencies: readonly Dependency[]): Problem | undefined {
  const failed = dependencies.find(({ state }) => state === "failed");
  return failed?.problem && dependencyFailure(nameOf(failed.key), failed.problem);
}

/** Names one of the dependencies that are not ready, and prefers one that says why. */
export function awaitedAmong(unready: readonly Dependency[]): Problem | undefined {
  const awaited = unready.find(({ problem }) => problem) ?? unready[0];
  if (!awaited) return undefined;
  const { key, problem } = awaited;
  const detail = problem ? `: ${problem.message}` : "";
  return { reason: "WaitingForDependency", message: `Its dependency ${nameOf(key)} is not ready${detail}` };
}

/** As `kubectl` would write it. Dependencies are all in one namespace. */
export function nameOf(key: RevisionKey): string {
  const { kind, name } = parseKey(key);
  return `${kind.toLowerCase()}/${name}`;
}

/** The gateway has just started, so only the age of the pods can tell whether they have served. */
function stateBesideRunning(seen: Observation): GateState {
  const young = readyPods(seen).every(
    ({ scheduledAtMs = -Infinity }) => seen.time.nowMs - scheduledAtMs < YOUNG_POD_MS,
  );
  return young ? "probably-starting" : "probably-serving";
}
