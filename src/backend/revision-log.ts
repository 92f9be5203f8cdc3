import type { Problem } from "../model/condition.ts";
import type { LogFields } from "../model/logger.ts";
import type { RevisionSpec } from "../model/workload/revision.ts";
import type { BackendContext } from "./context.ts";

/** Writes the log lines and Events of one revision. Every replica logs, but only the leader records an Event. */
export class RevisionLog {
  readonly ref: RevisionSpec["ref"];
  readonly #uid: RevisionSpec["uid"];
  readonly #context: BackendContext;

  constructor(context: BackendContext, { ref, uid }: RevisionSpec) {
    this.#context = context;
    this.ref = ref;
    this.#uid = uid;
  }

  line(level: "debug" | "info" | "warn", summary: string, fields?: LogFields): void {
    const { namespace, name } = this.ref;
    this.#context.logger[level](summary, { revision: `${namespace}/${name}`, ...fields });
  }

  event(type: "Normal" | "Warning", { reason, message }: Problem): void {
    if (this.#context.peers.leading()) this.#context.record({ about: this.ref, uid: this.#uid, type, reason, message });
  }

  /** For an exception in work that a step began. */
  fault(error: unknown): void {
    this.#context.faults.report("step", error, this.ref);
  }

  /** For what the revision's owner should see: both a line and an Event. */
  warn(summary: string, problem: Problem, fields?: LogFields): void {
    this.line("warn", summary, { ...fields, reason: problem.reason, detail: problem.message });
    this.event("Warning", problem);
  }
}
