import type { Problem } from "../model/condition.ts";
import { messageOf } from "../model/errors.ts";
import type { Crash } from "../model/instance.ts";
import type { LogFields } from "../model/logger.ts";
import { WriteError } from "../model/platform.ts";
import type { RevisionSpec } from "../model/revision.ts";
import type { SupervisorContext } from "./context.ts";
import type { ScaleConflict } from "./write-pacing.ts";

/** A write that fails once or twice is routine. */
const FAILED_WRITES_TO_WARN = 3;
/** A write is stale for as long as a watch is behind. This many take about 7 s. */
const STALE_WRITES_TO_WARN = 10;

/** Says what happens to a revision: one log line each, and an Event for what its owner should see. */
export class Journal {
  #warnedOfWrites = false;

  constructor(
    readonly context: SupervisorContext,
    readonly spec: () => RevisionSpec,
  ) {}

  crashed(instance: string, { reason, message }: Crash): void {
    this.#warn("instance crashed", { reason, message: `Instance ${instance} crashed. ${message}` }, { instance });
  }

  blocked(problem: Problem): void {
    this.#warn("instance cannot start", problem);
  }

  unreachable(problem: Problem): void {
    this.#warn("port cannot be reached", problem);
  }

  /** For a failure that no crash or blocked start has announced. */
  failed(problem: Problem): void {
    this.#warn("revision failed", problem);
  }

  recovered(): void {
    this.context.logger.info("revision recovered", this.#fields());
    this.#record("Normal", { reason: "Recovered", message: "An instance is ready again and has stayed up" });
  }

  conflict({ theirs, ours }: ScaleConflict): void {
    const advice =
      this.spec().ref.kind === "Revision"
        ? "To choose the scale, set the Revision's min-scale and max-scale annotations"
        : "Remove replicas from the manifest, or the HorizontalPodAutoscaler, or rouse.dev/scale";
    const message = `Something else set replicas to ${theirs}; Rouse is setting ${ours}. ${advice}`;
    this.#warn("something else writes the scale", { reason: "ScaleConflict", message });
  }

  keptForRollout(): void {
    const message =
      "Kept awake: its rollout has no ready pod, and a wake-up would start only the new template. Fix the rollout or undo it";
    this.#warn("kept awake by an unfinished rollout", { reason: "RolloutUnfinished", message });
  }

  scaled(from: number, to: number, reason: string): void {
    this.context.logger.info("scaled", { ...this.#fields(), from, to, reason });
  }

  scaleFailed(error: unknown, inARow: number): void {
    const stale = error instanceof WriteError && error.kind === "stale";
    if (inARow === 1) this.#warnedOfWrites = false;
    if (this.#warnedOfWrites || inARow < (stale ? STALE_WRITES_TO_WARN : FAILED_WRITES_TO_WARN)) {
      this.context.logger.debug("scale write failed", { ...this.#fields(), error: messageOf(error) });
      return;
    }
    this.#warnedOfWrites = true;
    this.#warn("cannot scale", { reason: "ScaleFailed", message: messageOf(error) });
  }

  cannotAskWhatStays(error: unknown): void {
    const what = "cannot tell whether an instance survived a scale-down; it stays unused for up to a minute";
    this.context.logger.warn(what, { ...this.#fields(), error: messageOf(error) });
  }

  #warn(what: string, problem: Problem, fields?: LogFields): void {
    this.context.logger.warn(what, { ...this.#fields(), ...fields, reason: problem.reason, detail: problem.message });
    this.#record("Warning", problem);
  }

  #record(type: "Normal" | "Warning", problem: Problem): void {
    const { ref, uid } = this.spec();
    if (this.context.peers.leading()) this.context.record({ about: ref, uid, type, ...problem });
  }

  #fields(): LogFields {
    const { namespace, name } = this.spec().ref;
    return { revision: `${namespace}/${name}` };
  }
}
