import { backoffMs, type Cancel, type Clock } from "../../model/clock.ts";
import { faultProblem, guardedClock } from "../../model/faults.ts";
import type { Instance } from "../../model/workload/instance.ts";
import { probePort } from "../../model/workload/pod-readiness.ts";
import { probeTiming } from "../../model/workload/probe-timing.ts";
import type { Protocol, RevisionPort } from "../../model/workload/revision.ts";
import { addressError } from "../address-error.ts";
import { failure } from "../attempt.ts";
import type { Pass, ProbeFailure } from "../strategy.ts";
import { ANSWER_TIMEOUT_MS } from "./checks.ts";
import type { InstanceContext } from "./context.ts";
import { LONGEST_UNAVAILABLE_MS, ProbeRound } from "./round.ts";

export type ReadinessState =
  /** The instance has no address or does not run, or the platform says that it is not ready. */
  | { kind: "pending" }
  | { kind: "probing" }
  /** `confirmedAtMs` is when the latest passing probe began. */
  | { kind: "ready"; sinceMs: number; confirmedAtMs: number };

interface Work {
  readonly inFlight: number;
}

const UNPROVEN_PERIOD_MS = 200;
/**
 * How often to probe an instance that takes traffic before the kubelet calls it Ready. Until then, the pod's status
 * would not show its probe failing.
 */
const EARLY_PERIOD_MS = 1_000;
/** An instance that was admitted while it answered 502, 503 or 504 is asked this often whether that has ended. */
const UNAVAILABLE_PERIOD_MS = 5_000;
/**
 * An instance that was admitted on its open port counts as answering after this long. Instances whose ports open within
 * this time of each other are loading together, so none could serve sooner and all are admitted alike.
 */
const SAME_START_MS = 1_000;
/**
 * How long to ignore the pod's Ready condition after a failure, as it may describe a container that has been replaced.
 */
const OWNER_LAG_MS = 3_000;
/** A change of `failure` causes a write of status, so changes are reported no more often than this. */
const FAILURE_REPORT_MS = 1_000;
const FIRST_FAULT_PAUSE_MS = 100;
const LONGEST_FAULT_PAUSE_MS = 10_000;

/** The readiness of one port of one run of an instance, on either platform. A restart makes a new one. */
export class Readiness {
  state: ReadinessState = { kind: "pending" };
  /** Why the latest probe failed. */
  failure: ProbeFailure | undefined;
  /** When the instance stopped being ready. Absent while it is ready, and if it never was. */
  lostAtMs: number | undefined;
  /** The address that requests go to while the instance is ready. */
  host: string | undefined;
  protocol: Protocol = "http1";

  readonly #context: InstanceContext;
  readonly #clock: Clock;
  readonly #work: Work;
  #port: RevisionPort;
  #instance: Instance;
  #ownerWasReady = false;
  #ignoreOwnerUntilMs = 0;
  #round: ProbeRound | undefined;
  /** The instance was admitted because its port was open, without being asked for an answer. */
  #admittedOnOpenPort = false;
  /** The instance was admitted although it answered 502, 503 or 504, and has given no better answer since. */
  #unavailable = false;
  #faultsInARow = 0;
  #stopped = false;
  #cancelFailureReport: Cancel | undefined;
  #cancel: Cancel | undefined;

  constructor(instance: Instance, port: RevisionPort, context: InstanceContext, work: Work) {
    this.#port = port;
    this.#work = work;
    this.#instance = instance;
    this.#context = context;
    this.#clock = guardedClock(context.checks.clock, this.#onFault);
  }

  /** Whether the instance is ready, and is neither still answering 5xx nor just admitted on its open port. */
  get answers(): boolean {
    if (this.state.kind !== "ready" || this.#unavailable) return false;
    return !this.#admittedOnOpenPort || this.#nowMs() - this.state.sinceMs >= SAME_START_MS;
  }

  /** Call when the instance or the context has changed. Does not call `context.changed`. */
  update(instance: Instance = this.#instance): void {
    this.#instance = instance;
    this.#ownerWasReady ||= instance.ownerReady;
    if (!this.#mayServe()) {
      if (this.state.kind === "ready") this.#lose(this.#whyNotReady());
      if (this.#nowMs() >= this.#ignoreOwnerUntilMs) this.#enter({ kind: "pending" });
    } else if (this.#round) {
      this.#round.update(instance);
    } else if (this.state.kind === "pending") {
      if (this.#context.unmanaged && this.lostAtMs === undefined) this.#becomeReady(undefined);
      else this.#probe();
    } else if (this.state.kind === "ready" && instance.resized?.kind === "standby") {
      // The instance may be stopped, or too small to answer in time. Its platform still says whether it is ready.
      this.#stopProbing();
    } else if (!this.#cancel) {
      if (this.state.kind === "probing") this.#probe();
      else this.#watch(0);
    }
  }

  /** The port's certificates have been replaced. A ready instance stays ready, and any other is asked anew. */
  renew(port: RevisionPort): void {
    this.#port = port;
    if (this.#round) this.#probe();
  }

  /** Call when a request could not connect to the instance. Does not call `context.changed`. */
  unreachable(): void {
    if (this.state.kind === "ready") this.#fail(failure("a request could not connect"));
  }

  stop(): void {
    this.#stopped = true;
    this.#cancelFailureReport?.();
    this.#enter({ kind: "pending" });
  }

  #mayServe(): boolean {
    const { host, running, terminating, ownerReady, needsOwnerReady } = this.#instance;
    const port = this.#instance.ports[this.#port.name];
    if (host === undefined || port === undefined || !running || terminating || addressError(host, port)) return false;
    if (this.lostAtMs !== undefined && this.#context.stale()) return false;
    if (this.#nowMs() < this.#ignoreOwnerUntilMs) return false;
    return ownerReady || !(needsOwnerReady || this.#ownerWasReady || this.#context.unmanaged);
  }

  #whyNotReady(): ProbeFailure {
    const { running, readinessProbe } = this.#instance;
    if (!running) return failure("a container has stopped");
    return { ...failure("its readiness probe is failing"), port: readinessProbe && probePort(readinessProbe) };
  }

  #probe(): void {
    this.#enter({ kind: "probing" });
    this.#round = new ProbeRound(this.#instance, this.#port, this.#context, {
      waiting: (why) => this.#setFailure(why),
      failed: (why) => this.#noteFailure(why),
      openPortIsEnough: () => this.#openPortIsEnough(),
      passed: (answer) => {
        this.#becomeReady(answer);
        this.#context.changed();
      },
      fault: this.#onFault,
    });
  }

  #openPortIsEnough(): boolean {
    const context = this.#context;
    // A port that cuts off every TLS handshake is open too, and its requests would be retried without end.
    if (context.unmanaged) return this.#port.tls === undefined;
    // An instance that was ready and then failed must answer. So must one of an unproven revision, and one that no
    // request depends on because another instance serves.
    if (this.lostAtMs !== undefined || context.unproven() || context.anotherAnswers(this.#port.name)) return false;
    // Readiness ends a boost, which a program that is still loading needs.
    if (this.#instance.resized?.kind === "boost") return false;
    return context.checks.maySkipGreeting(this.#instance, this.#port);
  }

  #becomeReady(answer: Pass | undefined): void {
    const nowMs = this.#nowMs();
    this.host = this.#round?.host ?? this.#instance.host;
    const expected = this.#context.checks.protocolOf(this.#instance, this.#port);
    this.protocol = this.#port.protocol === "detect" ? (answer?.protocol ?? expected) : expected;
    this.#enter({ kind: "ready", sinceMs: nowMs, confirmedAtMs: nowMs });
    this.lostAtMs = undefined;
    this.failure = undefined;
    this.#admittedOnOpenPort = answer === undefined;
    this.#unavailable = answer?.unavailable !== undefined;
    this.#faultsInARow = 0;
    this.#watch(0);
  }

  /**
   * Goes on probing a ready instance for as long as there is a reason to. `failures` counts the failed probes in a row.
   */
  #watch(failures: number): void {
    const unproven = this.#context.unproven();
    const periodMs = unproven ? UNPROVEN_PERIOD_MS : this.#periodMs();
    this.#cancel = undefined;
    if (periodMs === undefined) return;

    const controller = new AbortController();
    const cancelTimer = this.#clock.after(periodMs, async () => {
      const { checks } = this.#context;
      const startedAtMs = this.#nowMs();
      const instance = { ...this.#instance, host: this.host };
      const occupied = this.#context.hasConcurrencyLimit() && this.#work.inFlight > 0 && !instance.readinessProbe;
      const result = await (occupied && this.#port.protocol !== "tcp"
        ? checks.connect(instance, this.#port, controller.signal)
        : checks.answer(instance, this.#port, controller.signal, this.#unavailable));
      if (controller.signal.aborted || this.state.kind !== "ready") return;
      this.#faultsInARow = 0;
      if (result.ok) {
        this.state = { ...this.state, confirmedAtMs: startedAtMs };
        this.failure = undefined;
        this.#unavailable &&= occupied || result.unavailable !== undefined;
        this.#watch(0);
      } else if (result.local || (this.#work.inFlight > 0 && this.#nowMs() - startedAtMs >= ANSWER_TIMEOUT_MS / 2)) {
        // Neither failure counts against the instance. Either the gateway ran out of sockets, or the server has
        // requests and may be one that takes one at a time, which is silent while it works.
        this.failure = result;
        this.#watch(failures);
      } else {
        this.#noteFailure(result);
        const allowed = unproven ? 1 : probeTiming(instance.readinessProbe).failureThreshold;
        if (failures + 1 < allowed) this.#watch(failures + 1);
        else this.#fail(result);
      }
      this.#context.changed();
    });
    this.#cancel = () => {
      cancelTimer();
      controller.abort();
    };
  }

  /** How often to probe a ready instance of a revision that has proved itself. Undefined if it needs no probing. */
  #periodMs(): number | undefined {
    if (!this.#instance.ownerReady && this.#instance.readinessProbe !== undefined) return EARLY_PERIOD_MS;
    const recent = this.state.kind === "ready" && this.#nowMs() - this.state.sinceMs < LONGEST_UNAVAILABLE_MS;
    return this.#unavailable && recent ? UNAVAILABLE_PERIOD_MS : undefined;
  }

  /**
   * An exception is a fault in Rouse and not in the instance, so a ready instance keeps serving while probing pauses.
   */
  readonly #onFault = (error: unknown): void => {
    this.#context.fault(error);
    if (this.#stopped) return;
    this.#stopProbing();
    this.#setFailure(failure(faultProblem(error).message));
    this.#pause(backoffMs(this.#faultsInARow++, FIRST_FAULT_PAUSE_MS, LONGEST_FAULT_PAUSE_MS));
  };

  #fail(why: ProbeFailure): void {
    this.#lose(why);
    if (this.#instance.needsOwnerReady && !this.#context.unmanaged) {
      this.#ignoreOwnerUntilMs = this.#nowMs() + OWNER_LAG_MS;
      this.#pause(OWNER_LAG_MS);
    } else {
      this.update();
    }
  }

  #pause(durationMs: number): void {
    this.#cancel = this.#clock.after(durationMs, () => {
      this.#cancel = undefined;
      this.#ignoreOwnerUntilMs = 0;
      this.update();
      this.#context.changed();
    });
  }

  #lose(why: ProbeFailure): void {
    this.#enter({ kind: "pending" });
    this.lostAtMs = this.#nowMs();
    this.failure = why;
  }

  #noteFailure(why: ProbeFailure): void {
    this.#setFailure(why);
    // Every start fails probes until it listens, so only an instance that has been ready counts.
    if (!why.local && (this.state.kind === "ready" || this.lostAtMs !== undefined)) this.#context.probeFailed();
  }

  #setFailure(why: ProbeFailure): void {
    const known = why.detail === this.failure?.detail;
    this.failure = why;
    if (known || this.#cancelFailureReport) return;
    this.#cancelFailureReport = this.#clock.after(FAILURE_REPORT_MS, () => {
      this.#cancelFailureReport = undefined;
      this.#context.changed();
    });
    // Status already says that the instance was lost, so report the cause at once.
    if (this.lostAtMs !== undefined) this.#context.changed();
  }

  #enter(state: ReadinessState): void {
    this.#stopProbing();
    this.state = state;
  }

  #stopProbing(): void {
    this.#round?.stop();
    this.#round = undefined;
    this.#cancel?.();
    this.#cancel = undefined;
  }

  #nowMs(): number {
    return this.#clock.nowMs();
  }
}
