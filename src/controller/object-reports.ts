import { type ObjectKey, parseKey } from "../model/object.ts";
import type { Plan } from "../model/plan.ts";
import type { ObjectProblem, ObjectReport } from "../model/report.ts";

/** The Events that tell of requests which reach no backend, besides those that repeat the plan's `refusals`. */
const REFUSALS = new Set(["UnsupportedAnnotation", "UnsupportedPath", "InvalidGuard", "HostReserved", "PlanFailed"]);

/** The problems and listeners of each object that has any, for the admin API. */
export class ObjectReports {
  readonly #reports = new Map<ObjectKey, ObjectReport>();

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
    return this.#reports.get(key);
  }

  list(): ObjectReport[] {
    return [...this.#reports.values()];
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
