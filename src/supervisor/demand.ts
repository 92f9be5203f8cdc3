import type { Load, LoadMeter } from "../activator/load-meter.ts";
import { Autoscaler, type ScaleDecision } from "../autoscaler/autoscaler.ts";
import { idleLimitMs, type Knowledge } from "../autoscaler/bounds.ts";
import { START_STEP_MS, StartLimit } from "../autoscaler/start-limit.ts";
import type { RevisionShare } from "../model/peers.ts";
import type { RevisionSpec } from "../model/revision.ts";
import type { Health } from "./health.ts";

const SAMPLE_MS = 1_000;
const DECISION_MS = 2_000;
/** A queue that goes on growing is looked at this often, so that a burst makes a few writes and not one a request. */
const URGENT_MS = 100;
const UNFINISHED_ROLLOUT = "a rollout has no ready instance yet, and the old ones could not be started again";
const NO_LOAD: Load = { concurrency: 0, requests: 0 };

export interface Situation {
  spec: RevisionSpec;
  health: Health;
  replicas: number;
  ready: number;
  allHeard: boolean;
  onlyOldServe: boolean;
  /** See `WorkloadState`. */
  startsAtOnce?: number;
}

/** Sums a revision's load over all replicas, each second while there is any, and asks the autoscaler on time. */
export class Demand {
  decision: ScaleDecision = { desired: 0, reason: "no request yet", panic: false };
  /** This replica's load in the last second. */
  local: Load = NO_LOAD;
  /** All replicas' load in the last second. */
  total: Load = NO_LOAD;
  peerActiveAtMs = Number.NEGATIVE_INFINITY;
  /** When waiting requests last brought a decision forward. */
  hurriedAtMs = Number.NEGATIVE_INFINITY;
  /** It would be at zero by now, but for an unfinished rollout. */
  keptForRollout = false;

  readonly #autoscaler = new Autoscaler();
  readonly #startLimit = new StartLimit();
  readonly #meter: LoadMeter;
  #shares: readonly RevisionShare[] = [];
  #sampleAtMs = Number.POSITIVE_INFINITY;
  #decideAtMs = 0;
  #urgent = false;
  #onlyOldServe = false;
  #stirredAtMs = Number.NEGATIVE_INFINITY;
  #hold: { replicas: number; why: string; untilMs: number } | undefined;

  constructor(meter: LoadMeter) {
    this.#meter = meter;
  }

  get sampling(): boolean {
    return this.#sampleAtMs !== Number.POSITIVE_INFINITY;
  }

  get nextCheckAtMs(): number {
    return Math.min(this.#sampleAtMs, this.#decideAtMs);
  }

  /** Requests waiting or running on all replicas. */
  get active(): number {
    return this.#shares.reduce(
      (sum, share) => sum + (share.forwarding ? share.queued : share.active),
      this.#meter.active,
    );
  }

  /** Since a request was last open on any replica. */
  requestIdleMs(nowMs: number): number {
    if (this.#meter.active > 0 || this.#shares.some((share) => share.active > 0)) return 0;
    return Math.max(Number.MIN_VALUE, nowMs - Math.max(this.#meter.lastActiveAtMs, this.peerActiveAtMs));
  }

  /** Takes the other replicas' latest reports. */
  hear(shares: readonly RevisionShare[], nowMs: number): void {
    const fresh = shares.filter((share) => !this.#shares.includes(share));
    // A peer that vanished in mid-request was active until now.
    if (this.#shares.some((share) => share.active > 0) && shares.length < this.#shares.length)
      this.peerActiveAtMs = nowMs;
    this.#shares = shares;
    for (const share of fresh) {
      if (share.idleMs !== undefined) this.peerActiveAtMs = Math.max(this.peerActiveAtMs, nowMs - share.idleMs);
      if (share.queued > 0 || (!this.sampling && (share.active > 0 || share.requests > 0))) this.hurry();
    }
  }

  /** Requests are waiting: decide on those that are here now, without waiting for the second to end. Says when. */
  hurry(): number {
    this.#urgent = true;
    const asleep = this.decision.desired === 0 || !this.sampling;
    this.#decideAtMs = asleep ? 0 : Math.min(this.#decideAtMs, this.hurriedAtMs + URGENT_MS);
    return this.#decideAtMs;
  }

  /** Something other than the load has changed. */
  reconsider(): void {
    this.#decideAtMs = 0;
  }

  /** Keeps an instance for as long as a request that ended now would. */
  stir(nowMs: number): void {
    this.#stirredAtMs = nowMs;
    this.reconsider();
  }

  /** With no measurements that show the load to come, nothing shrinks for one window. */
  hold(replicas: number, why: string, windowMs: number, nowMs: number): void {
    this.#hold = replicas > 0 ? { replicas, why, untilMs: nowMs + windowMs } : undefined;
    if (replicas > 0) this.stir(nowMs);
  }

  /** Does what is due, and returns whether it took a sample. */
  advance(situation: Situation, nowMs: number): boolean {
    const policy = situation.spec.scaling;
    const sampled = nowMs >= this.#sampleAtMs;
    if (sampled) {
      this.local = this.#meter.take(nowMs);
      this.total = this.#shares.reduce(addShare, this.local);
      this.#autoscaler.sample(policy.metric === "rps" ? this.total.requests : this.total.concurrency, policy);
      this.#sampleAtMs = Math.max(this.#sampleAtMs + SAMPLE_MS, nowMs + SAMPLE_MS / 2);
    }
    if (situation.onlyOldServe !== this.#onlyOldServe) this.reconsider();
    this.#onlyOldServe = situation.onlyOldServe;
    if (nowMs >= this.#decideAtMs) this.#decide(situation, nowMs);
    return sampled;
  }

  #decide({ spec, health, replicas, ready, allHeard, startsAtOnce }: Situation, nowMs: number): void {
    const policy = spec.scaling;
    const idleMs = Math.min(this.requestIdleMs(nowMs), Math.max(Number.MIN_VALUE, nowMs - this.#stirredAtMs));
    const asleepInMs = idleLimitMs(policy, spec.routed) - idleMs;
    if (asleepInMs <= 0) this.#stopSampling();
    else if (!this.sampling) {
      this.#meter.restart(nowMs);
      this.#sampleAtMs = nowMs + SAMPLE_MS;
    }
    const { active } = this;
    const rate = Math.max(this.total.requests, this.#meter.requests, 1);
    if (this.#urgent && this.sampling) this.#autoscaler.estimate(policy.metric === "rps" ? rate : active, policy);
    const startLimit =
      startsAtOnce && this.#startLimit.most({ startsAtOnce, replicas, ready, active, rate }, policy, nowMs);

    if (this.#hold && nowMs >= this.#hold.untilMs) this.#hold = undefined;
    const unfinished = this.#onlyOldServe && spec.routed;
    this.keptForRollout = unfinished && asleepInMs <= 0 && policy.minScale === 0;
    let knowledge: Knowledge = { kind: "measured" };
    if (!health.wasReady && health.attempt) knowledge = { kind: "new" };
    else if (unfinished) knowledge = { kind: "recovering", replicas, why: UNFINISHED_ROLLOUT };
    else if (!allHeard) knowledge = { kind: "recovering", replicas, why: "a replica of the gateway is silent" };
    else if (this.#hold) knowledge = { kind: "recovering", ...this.#hold };

    const circumstances = {
      knowledge,
      routed: spec.routed,
      idleMs,
      starting: health.attempt !== undefined,
      startLimit,
    };
    this.decision = this.#autoscaler.decide(ready, circumstances, policy, nowMs);
    if (health.failure && asleepInMs <= 0) {
      const what = health.attempt ? "trying again after" : "it failed with";
      this.decision.reason = `${what} ${health.failure.reason}; ${this.decision.reason}`;
    }
    if (this.#urgent) this.hurriedAtMs = nowMs;
    this.#urgent = false;
    const heldBack = this.#startLimit.holdingBack && this.decision.desired === startLimit;
    const periodMs = heldBack ? START_STEP_MS : DECISION_MS;
    this.#decideAtMs = this.sampling ? nowMs + Math.min(periodMs, asleepInMs) : Number.POSITIVE_INFINITY;
  }

  #stopSampling(): void {
    this.#sampleAtMs = Number.POSITIVE_INFINITY;
    this.#autoscaler.reset();
    this.local = NO_LOAD;
    this.total = NO_LOAD;
  }
}

/** Forwarded requests are counted where they are admitted, so only those still waiting to leave are added. */
function addShare(sum: Load, share: RevisionShare): Load {
  return {
    concurrency: sum.concurrency + (share.forwarding ? share.queued : share.concurrency),
    requests: sum.requests + (share.forwarding ? 0 : share.requests),
  };
}
