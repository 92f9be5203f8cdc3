import { keyOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { RevisionSpec } from "../../model/workload/revision.ts";
import { lookUp } from "./lookup.ts";

/**
 * The revisions of a plan with their `depends-on` resolved, followed by the Deployments and StatefulSets that they
 * depend on, however indirectly. So a dependency is scaled for exactly as long as something can wake it, and a cycle
 * that nothing leads to is not scaled at all. A Knative Revision has a plan of its own, which does the same for it.
 */
export function withDependencies(revisions: readonly RevisionSpec[], view: View): RevisionSpec[] {
  const pending = [...revisions];
  const added = new Set<string>();
  const resolved: RevisionSpec[] = [];
  for (const spec of pending) {
    const found = (spec.dependsOn ?? []).map((entry) => lookUp(entry, spec.ref, view));
    const problems = found.flatMap(({ problem }) => problem ?? []);
    const dependencies = [...new Set(found.flatMap(({ revisions }) => revisions))];
    const canaries = dependencies.filter((key) => !found.some(({ revisions }) => revisions[0] === key));
    const dependencyProblem = problems[0] && {
      ...problems[0],
      message: problems.map(({ message }) => message).join(" "),
    };
    resolved.push(spec.dependsOn ? { ...spec, dependencies, canaries, dependencyProblem } : spec);
    // No request can wake a revision that has lost its routes, so it could not wake its dependencies either.
    for (const dependency of spec.routed ? found.flatMap(({ spec }) => spec ?? []) : []) {
      if (!added.has(keyOf(dependency.ref))) pending.push(dependency);
      added.add(keyOf(dependency.ref));
    }
  }
  return resolved;
}
