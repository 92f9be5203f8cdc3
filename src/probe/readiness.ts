import type { Cancel } from "../model/clock.ts";
import type { Instance } from "../model/instance.ts";
import { probeTiming } from "../model/probe-timing.ts";
import type { RevisionPort } from "../model/revision.ts";
import { repeatUntilPass } from "./readiness-attempts.ts";
import { ANSWER_TIMEOUT_MS, type ReadinessChecks } from "./readiness-checks.ts";
import type { ProbeResult } from "./strategy.ts";

export type ReadinessState =
  /** It has no address, does not run, or its owner says no. */
  | { kind: "pending" }
  | { kind: "probing" }
  /** `confirmedAtMs` is when the latest passing probe began. */
  | { kind: "ready"; sinceMs: number; confirmedAtMs: number };

/** What the revision around an instance needs from it. */
export interface ReadinessContext {
  checks: ReadinessChecks;
  /** We only route to it: its owner's word is enough, until a connection fails. */
  readonly unmanaged: boolean;
  /** It has a hard concurrency limit, so we avoid asking for an answer beside any other request. */
  limited(): boolean;
  /** Requests are waiting, so probe as often as is useful. */
  hurried(): boolean;
  /** The revision has yet to prove itself, so a ready instance goes on being probed. */
  vigilant(): boolean;
  /** The platform is out of reach, so an address that failed may belong to someone else by now. */
  stale(): boolean;
  probeFailed(): void;
  /** Probing threw an exception, which is reported on the revision. */
  fault(error: unknown): void;
  changed(): void;
}

interface Work {
  readonly inFlight: number;
}

const VIGILANT_PERIOD_MS = 200;
/** While an instance takes traffic ahead of its owner's verdict, nobody else would notice its probe failing. */
const EARLY_PERIOD_MS = 1_000;
/** After a failure, the owner's "ready" may describe a container that has since been replaced. */
const OWNER_LAG_MS = 3_000;
/** A changed `detail` goes into status, so it is told no more often than this. */
const DETAIL_NEWS_MS = 1_000;

/** The readiness of one port of one run of an instance, on either platform. A restart makes a new one. */
export class Readiness {
  state: ReadinessState = { kind: "pending" };
  /** Why the latest probe failed. */
  detail: string | undefined;
  /** When it stopped being ready, if it has been and is not. */
  lostAtMs: number | undefined;

  readonly #context: ReadinessContext;
  readonly #port: RevisionPort;
  readonly #work: Work;
  #instance: Instance;
  #ownerHasSpoken = false;
  #distrustOwnerUntilMs = 0;
  /** A request has waited during this round of probing, which started afresh for it. */
  #hurried = false;
  #cancelNews: Cancel | undefined;
  #cancel: Cancel | undefined;

  constructor(instance: Instance, port: RevisionPort, context: ReadinessContext, work: Work) {
    this.#port = port;
    this.#work = work;
    this.#instance = instance;
    this.#context = context;
  }

  /** Takes the platform's latest word, and any change in the context. Does not call `changed`. */
  update(instance: Instance = this.#instance): void {
    this.#instance = instance;
    this.#ownerHasSpoken ||= instance.ownerReady;
    if (instance.running && instance.ports[this.#port.name] === undefined) {
      this.detail = `no container has the port ${this.#port.target}`;
    } else if (!this.#mayServe()) {
      if (this.state.kind === "ready")
        this.#lose(instance.running ? "its readiness probe is failing" : "a container has stopped");
      if (this.#nowMs() >= this.#distrustOwnerUntilMs) this.#enter({ kind: "pending" });
    } else if (this.state.kind === "pending") {
      if (this.#context.unmanaged && this.lostAtMs === undefined) this.#becomeReady();
      else this.#probe();
    } else if (this.state.kind === "probing") {
      if (this.#context.hurried() && !this.#hurried) this.#probe();
    } else if (!this.#cancel) {
      this.#watch(0);
    }
  }

  /** A request could not connect to it. Does not call `changed`. */
  unreachable(): void {
    if (this.state.kind === "ready") this.#fail("it refused a connection");
  }

  stop(): void {
    this.#cancelNews?.();
    this.#enter({ kind: "pending" });
  }

  #mayServe(): boolean {
    const { host, running, terminating, ownerReady, needsOwnerReady } = this.#instance;
    if (host === undefined || !running || terminating) return false;
    if (this.lostAtMs !== undefined && this.#context.stale()) return false;
    if (this.#nowMs() < this.#distrustOwnerUntilMs) return false;
    return ownerReady || !(needsOwnerReady || this.#ownerHasSpoken || this.#context.unmanaged);
  }

  #probe(): void {
    const sinceMs = this.#nowMs();
    const { checks, unmanaged } = this.#context;
    this.#enter({ kind: "probing" });
    this.#hurried = this.#context.hurried();
    // The pause is a small share of the time taken so far, so it adds little to any start, short or long.
    const pauseMs = (): number => {
      const takenMs = this.#nowMs() - sinceMs;
      const budgetMs = checks.prober.budget.pauseMs(this.#nowMs());
      return this.#context.hurried()
        ? clamp(Math.max(takenMs / 400, budgetMs), 4, 100)
        : clamp(Math.max(takenMs / 25, budgetMs), 25, 1_000);
    };
    const askForAnswer = (): void => {
      this.#explain("it accepts connections but has not answered");
      this.#cancel = repeatUntilPass(
        checks.clock,
        {
          pauseMs: () => pauseMs() * 4,
          overlapMs: (open) => (this.#context.limited() ? ANSWER_TIMEOUT_MS : 125 * 2 ** open),
        },
        (signal) => checks.answer(this.#instance, this.#port, signal),
        (result) => this.#heard(result, () => this.#passed()),
      );
    };
    const connected = (): void => {
      // An open port has misled us once already if the instance was lost.
      const enough = unmanaged || (checks.proven(this.#instance, this.#port) && this.lostAtMs === undefined);
      if (enough && !this.#context.vigilant()) this.#passed();
      else askForAnswer();
    };
    this.#cancel = repeatUntilPass(
      checks.clock,
      { pauseMs, overlapMs: (open) => pauseMs() * Math.ceil(open / 8) },
      (signal) => checks.connect(this.#instance, this.#port, signal),
      (result) => this.#heard(result, connected),
    );
  }

  #heard(result: ProbeResult, onPass: () => void): void {
    if (result.ok) onPass();
    else this.#noteFailure(result.detail);
  }

  #passed(): void {
    this.#becomeReady();
    this.#context.changed();
  }

  #becomeReady(): void {
    const nowMs = this.#nowMs();
    this.#enter({ kind: "ready", sinceMs: nowMs, confirmedAtMs: nowMs });
    this.lostAtMs = undefined;
    this.detail = undefined;
    this.#watch(0);
  }

  /** Goes on probing a ready instance for as long as there is a reason to. */
  #watch(failures: number): void {
    const { checks } = this.#context;
    const vigilant = this.#context.vigilant();
    const early = !this.#instance.ownerReady && this.#instance.readinessProbe !== undefined;
    this.#cancel = undefined;
    if (!vigilant && !early) return;

    const controller = new AbortController();
    const cancelTimer = checks.clock.after(vigilant ? VIGILANT_PERIOD_MS : EARLY_PERIOD_MS, async () => {
      const startedAtMs = this.#nowMs();
      const occupied = this.#context.limited() && this.#work.inFlight > 0 && !this.#instance.readinessProbe;
      const result = await checks[occupied ? "connect" : "answer"](this.#instance, this.#port, controller.signal);
      if (controller.signal.aborted || this.state.kind !== "ready") return;
      if (result.ok) {
        this.state = { ...this.state, confirmedAtMs: startedAtMs };
        this.#watch(0);
      } else if (this.#work.inFlight > 0 && this.#nowMs() - startedAtMs >= ANSWER_TIMEOUT_MS / 2) {
        // A server that takes one request at a time is silent while it works: no proof either way.
        this.#watch(failures);
      } else {
        this.#noteFailure(result.detail);
        const allowed = vigilant ? 1 : probeTiming(this.#instance.readinessProbe).failureThreshold;
        if (failures + 1 < allowed) this.#watch(failures + 1);
        else this.#fail(result.detail);
      }
      this.#context.changed();
    });
    this.#cancel = () => {
      cancelTimer();
      controller.abort();
    };
  }

  #fail(detail: string): void {
    this.#lose(detail);
    if (this.#instance.needsOwnerReady && !this.#context.unmanaged) {
      this.#distrustOwnerUntilMs = this.#nowMs() + OWNER_LAG_MS;
      this.#cancel = this.#context.checks.clock.after(OWNER_LAG_MS, () => {
        this.#distrustOwnerUntilMs = 0;
        this.update();
        this.#context.changed();
      });
    } else {
      this.update();
    }
  }

  #lose(detail: string): void {
    this.#enter({ kind: "pending" });
    this.lostAtMs = this.#nowMs();
    this.detail = detail;
  }

  #noteFailure(detail: string): void {
    this.#explain(detail);
    // Every start fails probes until it listens, so only an instance that has been ready counts.
    if (this.state.kind === "ready" || this.lostAtMs !== undefined) this.#context.probeFailed();
  }

  #explain(detail: string): void {
    if (detail === this.detail) return;
    this.detail = detail;
    this.#cancelNews ??= this.#context.checks.clock.after(DETAIL_NEWS_MS, () => {
      this.#cancelNews = undefined;
      this.#context.changed();
    });
  }

  #enter(state: ReadinessState): void {
    this.#cancel?.();
    this.#cancel = undefined;
    this.state = state;
  }

  #nowMs(): number {
    return this.#context.checks.clock.nowMs();
  }
}

function clamp(value: number, least: number, most: number): number {
  return Math.min(most, Math.max(least, value));
}
