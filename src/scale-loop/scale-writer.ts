import type { ScaleWrite } from "../autoscaler/next-move.ts";
import type { ScaleChange } from "../autoscaler/phase.ts";
import type { WritesSnapshot } from "../autoscaler/snapshot.ts";
import type { Observation } from "../backend/step.ts";
import type { Problem } from "../model/condition.ts";
import { GITOPS_REMEDIES } from "../model/gitops-tools.ts";
import { type Workload, WriteError } from "../model/platform.ts";
import { RECENT_FAILURE_MINUTES } from "../model/status/report.ts";
import { messageOf } from "../model/util/errors.ts";
import type { Drains } from "./drains.ts";
import type { ScaleLoopOwner } from "./owner.ts";
import type { ScaleHistory } from "./scale-history.ts";
import { type ScaleConflict, WritePacing } from "./write-pacing.ts";

/** A write that fails once or twice is routine. */
const FAILED_WRITES_TO_WARN = 3;
/** A write is stale for as long as a watch is behind. This many take about 7 s. */
const STALE_WRITES_TO_WARN = 10;

/** Writes a revision's scale, one write at a time, and reports how each one ends. */
export class ScaleWriter {
  readonly #owner: ScaleLoopOwner;
  readonly #history: ScaleHistory;
  readonly #drains: Drains;
  readonly #pacing = new WritePacing();
  #unanswered: (ScaleWrite & { callOff: AbortController }) | undefined;
  #warnedOfFailures = false;
  #latest: { problem: Problem; atMs: number } | undefined;

  constructor(owner: ScaleLoopOwner, history: ScaleHistory, drains: Drains) {
    this.#owner = owner;
    this.#history = history;
    this.#drains = drains;
  }

  /** The instances that the unanswered write gives up. */
  get leaving(): readonly string[] {
    return this.#unanswered?.leaving ?? [];
  }

  /** A recent conflict, or the recent failure of writes if none has succeeded since. */
  get problem(): Problem | undefined {
    const latest = this.#latest;
    const recent = latest && this.#owner.clock.nowMs() - latest.atMs < RECENT_FAILURE_MINUTES * 60_000;
    return recent ? latest.problem : undefined;
  }

  snapshot(): Omit<WritesSnapshot, "deletionsPending"> {
    return { busy: this.#unanswered !== undefined, leaving: this.leaving, notBeforeMs: this.#pacing.notBeforeMs() };
  }

  /** Whether a write of this scale is unanswered, or has failed and may yet turn out to have happened. */
  mayHaveWritten(replicas: number): boolean {
    return this.#pacing.mayHaveWritten(replicas);
  }

  /** Takes the platform's scale, and returns how someone else has changed it, if anyone has. */
  observe(replicas: number, nowMs: number): ScaleChange | undefined {
    if (!this.#unanswered) this.#history.observed(replicas, nowMs);
    return this.#pacing.observe(replicas, nowMs);
  }

  resetConflicts(): void {
    this.#pacing.resetConflicts();
  }

  /**
   * Calls off a scale-down below `desired`. The platform makes other calls before it lowers the scale, and requests
   * must not wait for those while a ready instance stands drained.
   */
  callOffBelow(desired: number): void {
    const write = this.#unanswered;
    if (write && write.to < write.from && write.to < desired) write.callOff.abort();
  }

  write(write: ScaleWrite, { workload, state, load, time }: Observation): void {
    const { clock, log, changed } = this.#owner;
    const conflict = this.#pacing.begin(write.from, write.to, load.peerActiveAtMs, time.nowMs);
    const callOff = new AbortController();
    this.#unanswered = { ...write, callOff };
    void this.#send(workload, write, callOff.signal)
      .catch((error) => log.fault(error))
      .then(changed);
    this.#history.reached("scaleCallAtMs", clock.nowMs());
    if (conflict) this.#warnOfConflict(conflict, state?.deployedBy);
  }

  async #send(workload: Workload, { from, to, reason, leaving }: ScaleWrite, signal: AbortSignal): Promise<void> {
    const { clock, log } = this.#owner;
    try {
      await workload.scale(to, leaving, signal);
    } catch (error) {
      // A write that timed out may have happened all the same.
      const doubtful = !(error instanceof WriteError) || error.kind === "unavailable";
      if (doubtful) this.#drains.gaveUp(leaving);
      if (signal.aborted && !doubtful) this.#pacing.calledOff();
      else this.#reportFailure(error, this.#pacing.failed(clock.nowMs()));
      return;
    } finally {
      this.#unanswered = undefined;
    }
    this.#drains.gaveUp(leaving);
    this.#pacing.succeeded();
    if (this.#latest?.problem.reason === "ScaleFailed") this.#latest = undefined;
    this.#history.scaled({ atMs: clock.nowMs(), from, to, reason });
    log.line("info", "scaled", { from, to, reason });
  }

  #reportFailure(error: unknown, inARow: number): void {
    const { clock, log } = this.#owner;
    const stale = error instanceof WriteError && error.kind === "stale";
    const problem = { reason: "ScaleFailed", message: messageOf(error) };
    const lasting = inARow >= (stale ? STALE_WRITES_TO_WARN : FAILED_WRITES_TO_WARN);
    if (lasting) this.#latest = { problem, atMs: clock.nowMs() };
    if (inARow === 1) this.#warnedOfFailures = false;
    if (this.#warnedOfFailures || !lasting) {
      log.line("debug", "scale write failed", { error: problem.message });
      return;
    }
    this.#warnedOfFailures = true;
    log.warn("cannot scale", problem);
  }

  #warnOfConflict({ theirs, ours }: ScaleConflict, manager: string | undefined): void {
    const { clock, log } = this.#owner;
    const advice =
      log.ref.kind === "Revision"
        ? "To choose the scale, set the Revision's min-scale and max-scale annotations"
        : `Remove replicas from the manifest, or ${GITOPS_REMEDIES.get(manager) ?? "the HorizontalPodAutoscaler, or rouse.dev/scale"}`;
    const message = `${manager || "Something else"} set replicas to ${theirs}; Rouse is setting ${ours}. ${advice}`;
    this.#latest = { problem: { reason: "ScaleConflict", message }, atMs: clock.nowMs() };
    log.warn("something else writes the scale", this.#latest.problem);
  }
}
