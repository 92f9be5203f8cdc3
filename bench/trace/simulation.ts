// Runs one function's requests through the gateway's own floors, `decide` and `Predictor`, jumping from event to event.
import { decide, type Memory } from "../../src/autoscaler/decide.ts";
import { floorsOf } from "../../src/autoscaler/floors/registry.ts";
import { nextPhase, type Phase } from "../../src/autoscaler/phase.ts";
import { nextSpan } from "../../src/autoscaler/prediction/forecast.ts";
import { Predictor } from "../../src/autoscaler/prediction/predictor.ts";
import type { Snapshot } from "../../src/autoscaler/snapshot.ts";
import { existingRevision } from "../../src/controller/core/workload-revision.ts";
import { workloadSettings } from "../../src/manifest/settings.ts";
import { idleLimitMs, type RevisionSpec } from "../../src/model/workload/revision.ts";

export const START_MS = 2_000;
export const REQUEST_MS = 100;
/** The gateway learns of a request from its next sample of the load. */
const SAMPLE_MS = 1_000;
const NEVER = Number.POSITIVE_INFINITY;
const CONTEXT = { progressDeadlineMs: 600_000, probeStrategies: ["auto"], allowHostAccess: false };
const WRITES = { busy: false, leaving: [], deletionsPending: false, notBeforeMs: { wake: 0, grow: 0, shrink: 0 } };

export interface Cost {
  /** Wake-ups that a request waited for, whether or not it caused them. */
  coldStarts: number;
  /** Includes the time that instances take to start. */
  instanceMs: number;
}

/** An opted-in Deployment, with the defaults for whatever these annotations leave out. */
export function specWith(annotations: Record<string, string>): RevisionSpec {
  const ref = { kind: "Deployment", namespace: "default", name: "function" } as const;
  const object = { metadata: { ...ref, annotations: { "rouse.dev/scale": "true", ...annotations } } };
  const { settings } = workloadSettings(object, CONTEXT);
  return existingRevision(ref, object, settings, [{ name: "http", target: 8080, protocol: "http1" }]);
}

/** The function begins asleep, with nothing learnt. */
export function replay(spec: RevisionSpec, arrivals: readonly number[], endMs: number): Cost {
  const simulation = new Simulation(spec);
  for (const atMs of arrivals) {
    simulation.advanceTo(atMs);
    simulation.request();
  }
  simulation.advanceTo(endMs);
  return simulation.cost;
}

/**
 * One instance is enough for any load here. So the steps that only judge the load again are left out, and so is the
 * load itself.
 */
class Simulation {
  readonly cost: Cost = { coldStarts: 0, instanceMs: 0 };

  readonly #spec: RevisionSpec;
  readonly #predictor: Predictor | undefined;
  #nowMs = 0;
  #stepAtMs = NEVER;
  #sampleAtMs = NEVER;
  #activeUntilMs = -NEVER;
  #instance: { readyAtMs: number; waitedFor: boolean } | undefined;
  #measuredStartMs: number | undefined;
  #phase: Phase = "asleep";
  #target = 0;
  #memory: Memory = {};

  constructor(spec: RevisionSpec) {
    this.#spec = spec;
    if (spec.predict) this.#predictor = new Predictor({ nowMs: 0, wallMs: 0 });
  }

  advanceTo(atMs: number): void {
    for (;;) {
      const nextMs = Math.min(this.#stepAtMs, this.#sampleAtMs);
      const toMs = Math.min(nextMs, atMs);
      if (this.#instance) this.cost.instanceMs += toMs - this.#nowMs;
      this.#nowMs = toMs;
      if (nextMs > atMs) return;
      this.#step();
    }
  }

  request(): void {
    const nowMs = this.#nowMs;
    const readyAtMs = this.#instance?.readyAtMs ?? nowMs + START_MS;
    this.#activeUntilMs = Math.max(nowMs, readyAtMs) + REQUEST_MS;
    if (this.#predictor) this.#sampleAtMs = Math.min(this.#sampleAtMs, nowMs + SAMPLE_MS);
    if (!this.#instance) this.#step();
    if (!this.#instance) throw new Error("a request did not wake the function");
    if (nowMs >= readyAtMs || this.#instance.waitedFor) return;
    this.#instance.waitedFor = true;
    this.cost.coldStarts++;
  }

  #step(): void {
    const nowMs = this.#nowMs;
    const now = this.#snapshot();
    const floors = floorsOf(now);
    const { memory, target, write } = decide(now, this.#memory, floors);
    this.#memory = memory;
    this.#target = target.desired;
    if (write) this.#instance = write.to > 0 ? { readyAtMs: nowMs + START_MS, waitedFor: false } : undefined;
    const span = now.forecast && nextSpan(now.forecast, nowMs);
    const times = [this.#instance?.readyAtMs, span?.beginMs, ...floors.map(({ untilMs }) => untilMs)];
    this.#stepAtMs = write ? nowMs : Math.min(...times.filter((atMs) => atMs !== undefined && atMs > nowMs));
  }

  #snapshot(): Snapshot {
    const spec = this.#spec;
    const nowMs = this.#nowMs;
    const moment = { nowMs, wallMs: nowMs };
    const idleMs = idleLimitMs(spec);
    const replicas = this.#instance ? 1 : 0;
    const ready = this.#instance && nowMs >= this.#instance.readyAtMs ? 1 : 0;
    const active = nowMs < this.#activeUntilMs ? 1 : 0;
    if (ready) this.#measuredStartMs = START_MS;
    if (nowMs >= this.#sampleAtMs) {
      this.#sampleAtMs = NEVER;
      this.#predictor?.requestArrived(moment, idleMs);
    }
    this.#phase = nextPhase(this.#phase, { replicas, ready, target: this.#target });
    return {
      ...moment,
      spec,
      phase: this.#phase,
      role: "leader",
      allHeard: true,
      forecast: this.#predictor?.forecast(moment, idleMs, this.#measuredStartMs),
      workload: { replicas, rollingOut: false, stale: false },
      ready,
      instances: replicas ? [{ id: "instance", ready: ready > 0, drained: active === 0 }] : [],
      health: { wasReady: true, starting: replicas > ready, backingOff: 0 },
      load: { stable: 0, panic: 0, active, rate: 1, idleAtMs: this.#activeUntilMs + idleMs, decideNow: false },
      writes: WRITES,
    };
  }
}
