import type { Cancel, Clock } from "../../model/clock.ts";
import type { Container, Probe } from "../../model/pod.ts";
import { probeTiming } from "../../model/probe-timing.ts";
import type { ProbeResult } from "../../probe/strategy.ts";

export interface ProbeHost {
  clock: Clock;
  attempt(probe: Probe, timeoutMs: number, signal: AbortSignal): Promise<ProbeResult>;
  changed(): void;
}

/** Acts on one result, and says whether to go on. `decisive`: it has come as often in a row as its threshold asks. */
type Judge = (failure: string | undefined, decisive: boolean) => "again" | "done";

/** The probes of one run of a container, with the kubelet's timing, defaults and verdicts. */
export class ContainerHealth {
  /** Its startup probe has passed, or it has none. Until then no other probe runs. */
  started = false;
  ready = false;
  /** The failure that keeps it from being ready. */
  failure: string | undefined;
  /** A startup or liveness probe has given up on it. */
  fatal = false;

  readonly #spec: Container;
  readonly #host: ProbeHost;
  readonly #kill: (probe: Probe) => void;
  readonly #startedAtMs: number;
  readonly #stopped = new AbortController();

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

  #awaitStartup(probe: Probe): void {
    this.#repeat("Startup", probe, (failure, decisive) => {
      this.failure = failure;
      if (!failure) this.#start();
      else if (decisive) this.#giveUp(probe, failure);
      return failure ? "again" : "done";
    });
  }

  #start(): void {
    const { readinessProbe, livenessProbe } = this.#spec;
    this.started = true;
    this.ready = !readinessProbe;
    if (readinessProbe) {
      this.#repeat("Readiness", readinessProbe, (failure, decisive) => {
        if (decisive) this.ready = !failure;
        this.failure = this.ready ? undefined : failure;
        return "again";
      });
    }
    if (livenessProbe) {
      this.#repeat("Liveness", livenessProbe, (failure, decisive) => {
        if (failure && decisive) this.#giveUp(livenessProbe, failure);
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

  #repeat(name: string, probe: Probe, judge: Judge): void {
    const { clock, attempt, changed } = this.#host;
    const { signal } = this.#stopped;
    const { periodSeconds, timeoutSeconds, successThreshold, failureThreshold } = probeTiming(probe);
    let streak = { ok: false, length: 0 };
    let cancel: Cancel;

    const probeOnce = async (): Promise<void> => {
      const nextAtMs = clock.nowMs() + periodSeconds * 1_000;
      const result = await attempt(probe, timeoutSeconds * 1_000, signal);
      if (signal.aborted) return;
      streak = { ok: result.ok, length: result.ok === streak.ok ? streak.length + 1 : 1 };
      const threshold = result.ok ? successThreshold : failureThreshold;
      const { started, ready, failure } = this;
      const next = judge(result.ok ? undefined : `${name} probe failed: ${result.detail}`, streak.length >= threshold);
      if (next === "again" && !signal.aborted) scheduleAt(nextAtMs);
      if (started !== this.started || ready !== this.ready || failure !== this.failure) changed();
    };
    const scheduleAt = (atMs: number): void => {
      cancel = clock.after(Math.max(0, atMs - clock.nowMs()), probeOnce);
    };

    scheduleAt(this.#startedAtMs + (probe.initialDelaySeconds ?? 0) * 1_000);
    signal.addEventListener("abort", () => cancel());
  }
}
