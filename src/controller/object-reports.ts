import type { Problem } from "../model/condition.ts";
import { type ObjectKey, parseKey } from "../model/object.ts";
import type { Plan } from "../model/plan.ts";
import type { ObjectProblem, ObjectReport } from "../model/status/report.ts";

/** The Events that tell of requests which reach no backend, besides those that repeat the plan's `refusals`. */
const REFUSALS = new Set(["UnsupportedAnnotation", "UnsupportedPath", "InvalidGuard", "HostReserved", "PlanFailed"]);

export interface WriteProblems {
  /** The objects that may have one. */
  keys(): Iterable<ObjectKey>;
  problem(key: ObjectKey): Problem | undefined;
}

/** The problems and listeners of each object that has any, for the admin API. */
export class ObjectReports {
  readonly #reports = new Map<ObjectKey, ObjectReport>();
  readonly #writes: WriteProblems;

  constructor(writes: WriteProblems) {
    this.#writes = writes;
  }

  set(key: ObjectKey, plan: Plan): void {
    const { listeners = [], unserved = [] } = plan;
    if (listeners.length + unserved.length === 0 && !plan.notices?.length && !plan.refusals?.length) {
      this.#reports.delete(key);
      return;
    }
    const errors = unserved.map((problem): ObjectProblem => ({ ...problem, severity: "error" }));
    const others = planProblems(plan).filter(({ message }) => !unserved.some((it) => it.message.includes(message)));
    // A route with several parents may have the same problem at each.
    const problems = new Map([...errors, ...others].map((problem) => [problem.message, problem]));
    if (problems.size + listeners.length === 0) this.#reports.delete(key);
    else this.#reports.set(key, { ...parseKey(key), problems: [...problems.values()], listeners });
  }

  get(key: ObjectKey): ObjectReport | undefined {
    const report = this.#reports.get(key);
    const problem = this.#writes.problem(key);
    const { problems = [], listeners = [] } = report ?? {};
    // A plan that has seen the refusal quotes it.
    if (!problem || problems.some(({ message }) => message.includes(problem.message))) return report;
    return { ...parseKey(key), problems: [...problems, { ...problem, severity: "warning" }], listeners };
  }

  list(): ObjectReport[] {
    const failing = new Set([...this.#writes.keys()].filter((key) => this.#writes.problem(key)));
    const reports = [...failing].flatMap((key) => this.get(key) ?? []);
    for (const [key, report] of this.#reports) if (!failing.has(key)) reports.push(report);
    return reports;
  }
}

/** A plan's Warning Events and its refusals, each once. */
export function planProblems({ notices = [], refusals = [] }: Plan): ObjectProblem[] {
  const events = notices.filter(
    ({ type, message }) => type === "Warning" && !refusals.some((refusal) => message.includes(refusal.message)),
  );
  return [
    ...events.map(({ reason, message }): ObjectProblem => {
      return { reason, message, severity: REFUSALS.has(reason) ? "error" : "warning" };
    }),
    ...refusals.map(({ reason, message }): ObjectProblem => ({ reason, message, severity: "error" })),
  ];
}
