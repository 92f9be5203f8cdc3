import type { Problem } from "../model/condition.ts";
import type { RevisionShare } from "../model/peers.ts";
import { initialTarget, type Probation, type RevisionMemory, type RevisionSpec } from "../model/revision.ts";
import {
  type Findings,
  type Health,
  type HealthRules,
  initialHealth,
  nextHealth,
  nextHealthCheckAtMs,
} from "./health.ts";
import type { Journal } from "./journal.ts";
import { TrialRecord } from "./probation.ts";

/** A revision's health and probation over time, joined with what was stored about them. */
export class Standing {
  health: Health;
  probation: Probation;
  /** Present while probation is open. */
  trial: TrialRecord | undefined;
  nextCheckAtMs = Number.POSITIVE_INFINITY;

  readonly #journal: Journal;
  readonly #leading: () => boolean;
  #stored: RevisionMemory;

  constructor(stored: RevisionMemory, journal: Journal, leading: () => boolean, nowMs: number) {
    this.#leading = leading;
    this.#stored = stored;
    this.#journal = journal;
    this.health = initialHealth(stored.wasReady, stored.failure, nowMs);
    this.probation = stored.probation;
  }

  /** The leader knows better than the store, which only echoes it. A follower learns from the store. */
  remember(stored: RevisionMemory): void {
    const failureChanged = stored.failure?.reason !== this.#stored.failure?.reason;
    if (stored.wasReady && !this.health.wasReady) this.health = { ...this.health, wasReady: true };
    if (!this.#leading() && failureChanged) this.health = { ...this.health, failure: stored.failure };
    if (stored.probation.kind !== this.#stored.probation.kind) this.probation = stored.probation;
    this.#stored = stored;
  }

  /** Returns whether the change bears on the scale. */
  advance(spec: RevisionSpec, found: Findings, shares: readonly RevisionShare[], nowMs: number): boolean {
    const rules: HealthRules = { ...spec, initialTarget: initialTarget(spec.scaling), leading: this.#leading() };
    const before = this.health;
    this.health = nextHealth(before, found, rules, nowMs);
    this.#announce(before.failure, this.health.failure, found);

    this.trial = this.probation.kind === "open" ? (this.trial ?? new TrialRecord()) : undefined;
    const elsewhere = shares.flatMap((share) => share.outcomes ?? []);
    // A follower only counts: with a verdict of its own it would stop telling the leader.
    const judged = rules.leading ? this.trial : undefined;
    this.probation = judged?.judge(elsewhere, this.health.failure, nowMs) ?? this.probation;
    const trialEndsAtMs = this.probation.kind === "open" ? judged?.endsAtMs : undefined;
    this.nextCheckAtMs = Math.min(
      nextHealthCheckAtMs(this.health, found, rules),
      trialEndsAtMs ?? Number.POSITIVE_INFINITY,
    );
    return before.wasReady !== this.health.wasReady || !before.attempt !== !this.health.attempt;
  }

  #announce(before: Problem | undefined, now: Problem | undefined, found: Findings): void {
    if (before && !now) this.#journal.recovered();
    if (now && now.reason !== before?.reason && found.faults.length === 0) this.#journal.failed(now);
  }
}
