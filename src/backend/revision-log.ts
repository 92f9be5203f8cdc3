import type { Problem } from "../model/condition.ts";
import type { LogFields } from "../model/logger.ts";
import type { RevisionSpec } from "../model/revision.ts";
import type { BackendContext } from "./context.ts";

type Subject = Pick<RevisionSpec, "ref" | "uid">;

/** Writes the log lines and Events of one revision. Every replica logs, but only the leader records an Event. */
export class RevisionLog {
  readonly subject: Subject;
  readonly #context: BackendContext;

  constructor(context: BackendContext, { ref, uid }: Subject) {
    this.#context = context;
    this.subject = { ref, uid };
  }

  line(level: "debug" | "info" | "warn", summary: string, fields?: LogFields): void {
    const { namespace, name } = this.subject.ref;
    this.#context.logger[level](summary, { revision: `${namespace}/${name}`, ...fields });
  }

  event(type: "Normal" | "Warning", { reason, message }: Problem): void {
    const { ref, uid } = this.subject;
    if (this.#context.peers.leading()) this.#context.record({ about: ref, uid, type, reason, message });
  }

  /** For what the revision's owner should see: both a line and an Event. */
  warn(summary: string, problem: Problem, fields?: LogFields): void {
    this.line("warn", summary, { ...fields, reason: problem.reason, detail: problem.message });
    this.event("Warning", problem);
  }
}
