import type { Backend } from "../backend/backend.ts";
import type { BackendContext } from "../backend/context.ts";
import type { RevisionLog } from "../backend/revision-log.ts";
import { ServiceCheck } from "../backend/service-check.ts";
import type { Observation } from "../backend/step.ts";
import type { StepClock } from "../backend/step-clock.ts";
import type { Problem } from "../model/condition.ts";
import type { RevisionKey } from "../model/workload/revision.ts";
import type { StepPlan } from "../scale-loop/plan.ts";
import { awaitedAmong, DependencyGate, failureAmong, nameOf } from "./dependency-gate.ts";
import type { Availability, Demand, Dependency, DependencyGraph } from "./dependency-graph.ts";

/** A dependency is often applied a moment after its dependent, which is worth no warning. */
const MISSING_PATIENCE_MS = 3_000;

interface Owner extends BackendContext {
  dependencies: DependencyGraph;
  log: RevisionLog;
  changed(): void;
}

/** One revision's part in `depends-on`, as a dependent and as a dependency. Other revisions have none of this. */
export class Dependencies {
  /** What the revision's status says of its dependencies, if something is wrong with one. */
  problem: Problem | undefined;

  readonly #key: RevisionKey;
  readonly #owner: Owner;
  readonly #gate = new DependencyGate();
  readonly #service: ServiceCheck;
  #unready: Dependency[] = [];
  /** The latest observation, before the gate. */
  #own: Observation | undefined;
  #missingSinceMs = Number.POSITIVE_INFINITY;
  #warnedOf = { missing: "", failed: "" };

  constructor(key: RevisionKey, owner: Owner) {
    this.#key = key;
    this.#owner = owner;
    this.#service = new ServiceCheck(owner);
  }

  /** A dependency that is not ready, even if the revision goes on serving without it. */
  get unready(): Problem | undefined {
    return failureAmong(this.#unready) ?? awaitedAmong(this.#unready);
  }

  /** The backend's observation, as it looks once the dependencies and dependents are taken into account. */
  observe(backend: Backend, time: StepClock): Observation {
    const graph = this.#owner.dependencies;
    this.#unready = graph.dependenciesOf(this.#key, backend.spec).filter(({ state }) => state !== "ready");
    // The members of a cycle that all crash must not excuse each other's exits.
    this.#own = backend.observe(
      time,
      this.#unready.every(({ inCycle, hasExited }) => inCycle && hasExited),
    );
    const seen = this.#gate.apply(this.#own, this.#unready);
    const dependent = graph.neediestDependentOf(this.#key);
    // A dependent on its way to sleep keeps the instances that there are, but starts and grows none.
    if (!dependent || (dependent.demand === "running" && seen.summary.replicas === 0)) return seen;
    const { key, demand } = dependent;
    const small = [...seen.instances.values()].some(({ instance }) => instance.resized?.kind === "standby");
    const standby = demand === "standby" || (demand === "running" && small);
    return { ...seen, neededBy: { name: nameOf(key), waiting: demand === "waiting", standby } };
  }

  /** Tells the graph how the step ended. */
  report(plan: StepPlan): void {
    const own = this.#own;
    if (!own) return;
    const demand = demandOf(own, plan);
    const graph = this.#owner.dependencies;
    if (graph.includes(this.#key)) graph.report(this.#key, demand, this.#availability(own, plan));

    const { spec, time } = own;
    const failed = own.summary.replicas > 0 ? failureAmong(this.#unready) : undefined;
    this.#missingSinceMs =
      spec.dependencyProblem && spec.routed ? Math.min(this.#missingSinceMs, time.nowMs) : Infinity;
    const missing = time.reached(this.#missingSinceMs + MISSING_PATIENCE_MS) ? spec.dependencyProblem : undefined;
    this.problem = failed ?? missing;
    this.#warnOnce("missing", missing, missing?.message);
    this.#warnOnce("failed", failed, failed && this.#unready.find(({ state }) => state === "failed")?.key);
  }

  stop(): void {
    this.#service.stop();
  }

  #availability(own: Observation, { drains, refusing, starting, memory: { failure } }: StepPlan): Availability {
    const { summary, instances } = own;
    const draining = [...drains.keys()].filter((id) => instances.get(id)?.ready).length;
    const serves = summary.replicas > 0 && summary.ready > draining;
    const service = this.#service.follow(own, serves);
    if (serves) return { ...service, hasFailed: service.state === "failed" };
    // A failure that came from further down the chain is seen there, and ends when that revision recovers.
    const problem = failure?.reason === "DependencyFailed" ? undefined : failure;
    const hasExited = [...instances.values()].some(({ instance }) => instance.lastCrash && !instance.terminating);
    const past = { hasFailed: problem !== undefined, hasExited };
    if (refusing && problem) return { state: "failed", problem, ...past };
    return { state: starting ? "starting" : "asleep", problem: summary.waitingFor, ...past };
  }

  /** Only the leader records Events, so a replica warns again when it comes to lead. */
  #warnOnce(about: "missing" | "failed", problem: Problem | undefined, identity: string | undefined): void {
    const { peers, log } = this.#owner;
    const warning = `${peers.leading()} ${identity}`;
    if (problem && warning !== this.#warnedOf[about]) log.warn("a dependency cannot be used", problem);
    this.#warnedOf[about] = warning;
  }
}

function demandOf({ summary, instances, load }: Observation, plan: StepPlan): Demand {
  if (load.queuedHere > 0 || (plan.growing && load.activeHere > 0)) return "waiting";
  if (plan.wanted) return plan.wantedOnStandby ? "standby" : "wanted";
  // An instance that is terminating may still write to its database.
  return summary.replicas > 0 || [...instances.values()].some(({ instance }) => instance.running) ? "running" : "none";
}
