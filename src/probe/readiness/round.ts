import type { Cancel } from "../../model/clock.ts";
import type { Instance } from "../../model/workload/instance.ts";
import { probePort } from "../../model/workload/pod-readiness.ts";
import type { RevisionPort } from "../../model/workload/revision.ts";
import { failure } from "../attempt.ts";
import type { Pass, ProbeFailure, ProbeResult } from "../strategy.ts";
import { ANSWER_TIMEOUT_MS } from "./checks.ts";
import type { InstanceContext } from "./context.ts";
import { type Pace, repeatUntilPass } from "./repeat.ts";

interface RoundWatcher {
  /** Says what the round is waiting for, before any attempt has failed. */
  waiting(why: ProbeFailure): void;
  failed(why: ProbeFailure): void;
  openPortIsEnough(): boolean;
  /** The round is over. There is no answer if the open port was enough. */
  passed(answer: Pass | undefined): void;
  fault(error: unknown): void;
}

/**
 * How long to go on probing an instance that answers 502, 503 or 504. That is usually a proxy in the pod whose program
 * is not up yet, but it may be the program's own answer, so in the end the instance is admitted.
 */
const UNAVAILABLE_MS = 20_000;
/** Replaces `UNAVAILABLE_MS` while another instance answers properly, because no request then waits for this one. */
export const LONGEST_UNAVAILABLE_MS = 120_000;
/**
 * The least pause after a 502, 503 or 504, because each such attempt adds a line to the error log of the pod's proxy.
 */
const UNAVAILABLE_PAUSE_MS = 50;

/** Probes one port of an instance until it is ready: first until it accepts a connection, then until it answers. */
export class ProbeRound {
  /** The address that accepted a connection. */
  host: string | undefined;

  readonly #port: RevisionPort;
  readonly #context: InstanceContext;
  readonly #watcher: RoundWatcher;
  #instance: Instance;
  #sinceMs = 0;
  /** Requests were already waiting when the attempts last started, so the attempts began at the fast pace. */
  #startedForRequests = false;
  /** The port is open, and no attempt has failed since. Restarting the attempts now would throw away a slow answer. */
  #awaitingAnswer = false;
  #unavailableSinceMs: number | undefined;
  #cancelAttempts: Cancel | undefined;

  constructor(instance: Instance, port: RevisionPort, context: InstanceContext, watcher: RoundWatcher) {
    this.#instance = instance;
    this.#port = port;
    this.#context = context;
    this.#watcher = watcher;
    this.#start();
  }

  /**
   * Restarts the attempts in two cases. When the first request begins to wait, they should go faster. When the kubelet
   * calls the pod Ready, an attempt that hangs on the probe's own port no longer needs to finish.
   */
  update(instance: Instance): void {
    const excused = instance.ownerReady && !this.#instance.ownerReady && this.#ownProbePort() !== undefined;
    this.#instance = instance;
    if (excused || (this.#context.requestsWaiting() && !this.#startedForRequests && !this.#awaitingAnswer))
      this.#start();
  }

  stop(): void {
    this.#cancelAttempts?.();
  }

  #start(): void {
    this.stop();
    this.#sinceMs = this.#nowMs();
    this.#awaitingAnswer = false;
    this.#startedForRequests = this.#context.requestsWaiting();
    this.#repeat(
      { pauseMs: () => this.#pauseMs(), overlapMs: (open) => this.#pauseMs() * Math.ceil(open / 8) },
      (signal) => this.#connect(signal),
      () => (this.#watcher.openPortIsEnough() ? this.#watcher.passed(undefined) : this.#askForAnswer()),
    );
  }

  #askForAnswer(): void {
    this.#awaitingAnswer = true;
    const port = this.#instance.ownerReady ? undefined : this.#ownProbePort();
    const detail = port ? "its readiness probe has yet to pass" : "it accepts connections but has not answered";
    this.#watcher.waiting({ ...failure(detail), port });
    // A server that takes one request at a time would queue overlapping greetings ahead of the real requests.
    const oneAtATime =
      this.#context.hasConcurrencyLimit() || this.#context.checks.answersSlowly(this.#instance, this.#port);
    this.#repeat(
      {
        pauseMs: () => Math.max(this.#pauseMs() * 4, this.#unavailableSinceMs === undefined ? 0 : UNAVAILABLE_PAUSE_MS),
        overlapMs: (open) => (oneAtATime ? ANSWER_TIMEOUT_MS : 125 * 2 ** open),
      },
      (signal) => this.#answer(signal),
      this.#watcher.passed,
    );
  }

  #repeat(pace: Pace, attempt: (signal: AbortSignal) => Promise<ProbeResult>, onPass: (result: Pass) => void): void {
    const heard = (result: ProbeResult): void => {
      this.#awaitingAnswer = false;
      if (result.ok) onPass(result);
      else this.#watcher.failed(result);
    };
    this.#cancelAttempts = repeatUntilPass(this.#context.checks.clock, pace, attempt, heard, this.#watcher.fault);
  }

  async #connect(signal: AbortSignal): Promise<ProbeResult> {
    const instance = this.#instance;
    const connectTo = async (host: string | undefined): Promise<ProbeResult> => {
      const result = await this.#context.checks.connect({ ...instance, host }, this.#port, signal);
      if (result.ok && !signal.aborted) this.host = host;
      return result;
    };
    const first = await connectTo(instance.host);
    if (first.ok || instance.ipv4Host === undefined) return first;
    const second = await connectTo(instance.ipv4Host);
    return second.ok ? second : first;
  }

  async #answer(signal: AbortSignal): Promise<ProbeResult> {
    const { checks } = this.#context;
    const instance = { ...this.#instance, host: this.host };
    const result = await checks.answer(instance, this.#port, signal, true);
    if (!result.ok || result.unavailable === undefined || signal.aborted) return result;

    this.#unavailableSinceMs ??= this.#nowMs();
    let limitMs = checks.staysUnavailable(instance, this.#port) ? 0 : UNAVAILABLE_MS;
    if (this.#context.anotherAnswers(this.#port.name)) limitMs = LONGEST_UNAVAILABLE_MS;
    if (this.#nowMs() - this.#unavailableSinceMs < limitMs) return failure(result.unavailable);
    checks.noteStaysUnavailable(instance, this.#port);
    return result;
  }

  /** The pause is a small share of the time taken so far, so it adds little to any start, short or long. */
  #pauseMs(): number {
    const takenMs = this.#nowMs() - this.#sinceMs;
    const budgetMs = this.#context.checks.prober.budget.pauseMs(this.#nowMs());
    return this.#context.requestsWaiting()
      ? clamp(Math.max(takenMs / 400, budgetMs), 4, 100)
      : clamp(Math.max(takenMs / 25, budgetMs), 25, 1_000);
  }

  /** The port of the pod's readiness probe, if it differs from the port that requests go to. */
  #ownProbePort(): number | undefined {
    const { readinessProbe, ports } = this.#instance;
    const port = readinessProbe && probePort(readinessProbe);
    return port === ports[this.#port.name] ? undefined : port;
  }

  #nowMs(): number {
    return this.#context.checks.clock.nowMs();
  }
}

function clamp(value: number, least: number, most: number): number {
  return Math.min(most, Math.max(least, value));
}
