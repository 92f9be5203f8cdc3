import type { Cancel, Clock } from "../../model/clock.ts";
import type { Container, Probe } from "../../model/workload/pod.ts";
import { probeTiming } from "../../model/workload/probe-timing.ts";
import type { ProbeResult } from "../../probe/strategy.ts";

export interface ProbeHost {
  clock: Clock;
  attempt(probe: Probe, timeoutMs: number, signal: AbortSignal): Promise<ProbeResult>;
  changed(): void;
  /** Reports an unexpected exception. */
  fault(error: unknown): void;
}

/**
 * Acts on one result, and says whether to probe again. `atThreshold` is true once it has come often enough in a row.
 */
type ResultHandler = (failure: string | undefined, atThreshold: boolean) => "again" | "done";

/**
 * Runs the probes of one run of a container, with the kubelet's timing, defaults and thresholds. The kubelet's first
 * attempt comes before the container runs and does not count, so here too none is killed before one period has passed.
 */
export class ContainerHealth {
  /** The container's startup probe has passed, or it has none. Until then no other probe runs. */
  started = false;
  ready = false;
  /** The probe failure that keeps the container from being ready. */
  failure: string | undefined;
  /** A startup or liveness probe has failed often enough to kill the container. */
  fatal = false;

  readonly #spec: Container;
  readonly #host: ProbeHost;
  readonly #kill: (probe: Probe) => void;
  readonly #startedAtMs: number;
  #stopped = new AbortController();

  constructor(spec: Container, host: ProbeHost, kill: (probe: Probe) => void) {
    this.#spec = spec;
    this.#host = host;
    this.#kill = kill;
    this.#startedAtMs = host.clock.nowMs();
    if (spec.startupProbe) this.#awaitStartup(spec.startupProbe);
    else this.#start();
  }

  stop(): void {
    this.#stopped.abort();
  }

  /** Probes again after `stop`, but only after one period, so that no probe competes with the request that has come. */
  resume(): void {
    if (!this.#stopped.signal.aborted || this.fatal) return;
    this.#stopped = new AbortController();
    this.#watch(this.#host.clock.nowMs());
  }

  /**
   * Tries the startup probe every second, since requests wait for it. Its own period and threshold set the deadline.
   */
  #awaitStartup(probe: Probe): void {
    const { periodSeconds, failureThreshold } = probeTiming(probe);
    const lastTrySeconds = (probe.initialDelaySeconds ?? 0) + Math.max(1, failureThreshold - 1) * periodSeconds;
    this.#repeat("Startup", { ...probe, periodSeconds: 1 }, undefined, (failure, atThreshold) => {
      this.failure = failure;
      const overdue = this.#host.clock.nowMs() >= this.#startedAtMs + lastTrySeconds * 1_000;
      if (!failure) this.#start();
      else if (atThreshold && overdue) this.#giveUp(probe, failure);
      return failure ? "again" : "done";
    });
  }

  #start(): void {
    this.started = true;
    this.ready = !this.#spec.readinessProbe;
    this.#watch();
  }

  #watch(resumedAtMs?: number): void {
    const { readinessProbe, livenessProbe } = this.#spec;
    if (readinessProbe) {
      this.#repeat("Readiness", readinessProbe, resumedAtMs, (failure, atThreshold) => {
        if (atThreshold) this.ready = !failure;
        this.failure = this.ready ? undefined : failure;
        return "again";
      });
    }
    if (livenessProbe) {
      let tooEarly = resumedAtMs === undefined && !this.#spec.startupProbe && !livenessProbe.initialDelaySeconds;
      this.#repeat("Liveness", livenessProbe, resumedAtMs, (failure, atThreshold) => {
        if (failure && atThreshold && !tooEarly) this.#giveUp(livenessProbe, failure);
        tooEarly = false;
        return "again";
      });
    }
  }

  #giveUp(probe: Probe, failure: string): void {
    this.fatal = true;
    this.ready = false;
    this.failure = failure;
    this.stop();
    this.#kill(probe);
  }

  #repeat(name: string, probe: Probe, resumedAtMs: number | undefined, onResult: ResultHandler): void {
    const { clock, attempt, changed, fault } = this.#host;
    const { signal } = this.#stopped;
    const { periodSeconds, timeoutSeconds, successThreshold, failureThreshold } = probeTiming(probe);
    let streak = { ok: false, length: 0 };
    let cancel: Cancel;

    const probeOnce = async (): Promise<ReturnType<ResultHandler>> => {
      const result = await attempt(probe, timeoutSeconds * 1_000, signal);
      // A probe that failed because the gateway is out of resources says nothing about the container.
      if (signal.aborted || (!result.ok && result.local)) return "again";
      streak = { ok: result.ok, length: result.ok === streak.ok ? streak.length + 1 : 1 };
      const threshold = result.ok ? successThreshold : failureThreshold;
      const { started, ready, failure } = this;
      const next = onResult(
        result.ok ? undefined : `${name} probe failed: ${result.detail}`,
        streak.length >= threshold,
      );
      if (started !== this.started || ready !== this.ready || failure !== this.failure) changed();
      return next;
    };
    const scheduleAt = (atMs: number): void => {
      cancel = clock.after(Math.max(0, atMs - clock.nowMs()), async () => {
        const nextAtMs = clock.nowMs() + periodSeconds * 1_000;
        // As with the kubelet, a probe that could not be run is neither a pass nor a failure.
        const next = await probeOnce().catch(fault);
        if (next !== "done" && !signal.aborted) scheduleAt(nextAtMs);
      });
    };

    const firstAtMs = this.#startedAtMs + (probe.initialDelaySeconds ?? 0) * 1_000;
    scheduleAt(Math.max(firstAtMs, (resumedAtMs ?? Number.NEGATIVE_INFINITY) + periodSeconds * 1_000));
    signal.addEventListener("abort", () => cancel());
  }
}
