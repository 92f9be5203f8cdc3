import type { RevisionLog } from "../backend/revision-log.ts";
import type { Observation } from "../backend/step.ts";
import type { RevisionShare } from "../model/peers.ts";
import { initialTarget, type Probation, type RevisionMemory } from "../model/workload/revision.ts";
import { type Health, type HealthRules, initialHealth, nextHealth, nextHealthCheckAtMs } from "./health.ts";
import { TrialRecord } from "./probation.ts";

/** A crash is reported up to this long after it happened, so a request this long ago may have caused it. */
const CRASH_LAG_MS = 5_000;

/** Follows a revision's health and probation from step to step, starting from what was stored about them. */
export class HealthTracker {
  readonly #log: RevisionLog;
  #health: Health;
  #probation: Probation;
  /** Present while probation is open. */
  #trial: TrialRecord | undefined;
  #stored: RevisionMemory;

  constructor(stored: RevisionMemory, log: RevisionLog, nowMs: number) {
    this.#log = log;
    this.#stored = stored;
    this.#health = initialHealth(stored.wasReady, stored.failure, nowMs);
    this.#probation = stored.probation;
  }

  get health(): Health {
    return this.#health;
  }

  /** What the controller is to store. */
  get memory(): RevisionMemory {
    const { wasReady, failure } = this.#health;
    return { wasReady, failure, probation: this.#probation };
  }

  /** This replica's responses so far. Present while probation is open. */
  get outcomes(): RevisionShare["outcomes"] {
    return this.#trial?.outcomes;
  }

  responded(status: number): void {
    this.#trial?.responded(status);
  }

  /** A follower learns of a failure from the store. The leader does not, since the store only echoes what it wrote. */
  takeStored(stored: RevisionMemory, leading: boolean): void {
    const failureChanged = stored.failure?.reason !== this.#stored.failure?.reason;
    if (stored.wasReady && !this.#health.wasReady) this.#health = { ...this.#health, wasReady: true };
    if (!leading && failureChanged) this.#health = { ...this.#health, failure: stored.failure };
    if (stored.probation.kind !== this.#stored.probation.kind) this.#probation = stored.probation;
    this.#stored = stored;
  }

  advance(seen: Observation, situation: Pick<HealthRules, "leading" | "asleep">): void {
    const { spec, summary, time } = seen;
    const { progressDeadlineMs, minReadyMs, routed } = spec;
    const rules = { ...situation, progressDeadlineMs, minReadyMs, routed, initialTarget: initialTarget(spec.scaling) };
    const before = this.#health.failure;
    this.#health = nextHealth(this.#health, summary, rules, time.nowMs);
    time.stepAgainAt(nextHealthCheckAtMs(this.#health, summary, rules));

    const { failure } = this.#health;
    if (before && !failure) {
      this.#log.line("info", "revision recovered");
      const message =
        before.reason === "DependencyFailed"
          ? "No dependency is failing any more"
          : "An instance is ready again and has stayed up";
      this.#log.event("Normal", { reason: "Recovered", message });
    }
    // A crash or a blocked start has had a warning of its own.
    if (failure && failure.reason !== before?.reason && summary.faults.length === 0)
      this.#log.warn("revision failed", failure);
    this.#advanceProbation(seen, rules.leading);
  }

  #advanceProbation({ summary, load, shares, time }: Observation, leading: boolean): void {
    const { nowMs } = time;
    if (nowMs - load.activeUntilMs < CRASH_LAG_MS)
      for (const crash of summary.crashes) this.#trial?.crashedUnderRequests(crash, nowMs);
    this.#trial = this.#probation.kind === "open" ? (this.#trial ?? new TrialRecord()) : undefined;
    // A follower only counts. With a verdict of its own, it would stop telling the leader its counts.
    if (!leading || !this.#trial) return;
    const elsewhere = shares.flatMap((share) => share.outcomes ?? []);
    this.#probation = this.#trial.judge(elsewhere, this.#health.failure, nowMs);
    if (this.#probation.kind === "open") time.stepAgainAt(this.#trial.endsAtMs);
  }
}
