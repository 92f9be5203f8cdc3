import type { ObjectRef } from "../../../model/object.ts";
import type { View } from "../../../model/plan.ts";
import type { Policy } from "../../../model/routing/policy.ts";
import type { Target } from "../../../model/routing/route.ts";
import type { Backends } from "../../backends/backends.ts";
import { grantProblem } from "../../routing/references.ts";
import type { BackendRef, Filter, Rule } from "../objects.ts";
import { unsupportedIn, withFilters } from "./filters.ts";
import { type DroppedMatch, type Match, Matches } from "./matches.ts";
import { withMirrors } from "./mirrors.ts";
import { isCors, rulePolicy } from "./rule-policy.ts";

export interface CompiledRule {
  matches: Match[];
  /** Stand-ins for the matches that were dropped for their expressions. */
  widened: Match[];
  targets: Target[];
  policy?: Policy;
  /** What is not supported, as a sentence. */
  fault?: string;
  /** Whether any request reaches what the rule asks for. */
  works: boolean;
  /** Fields that have no effect, though the rule serves. */
  ignored: string[];
}

const IGNORED_FIELDS = ["retry", "sessionPersistence"] as const;

/** Translates the matches once, since that is costly. The result resolves the rules' backends for one Gateway. */
export function compileRules(rules: Rule[], source: ObjectRef, view: View): (backends: Backends) => CompiledRule[] {
  const translator = new Matches();
  const translated = rules.map(({ matches }) =>
    (matches?.length ? matches : [{}]).map((it) => translator.translate(it)),
  );
  return (backends) =>
    rules.map((rule, index) => compileRule(rule, index, translated[index] ?? [], source, view, backends));
}

function compileRule(
  rule: Rule,
  index: number,
  translated: (Match | DroppedMatch)[],
  source: ObjectRef,
  view: View,
  backends: Backends,
): CompiledRule {
  const { backendRefs = [] } = rule;
  // A rule's CORS filter is part of its policy. A backend's is refused: a preflight cannot tell which will be chosen.
  const filters = (rule.filters ?? []).filter((filter) => !isCors(filter));
  const matches = translated.filter((match) => "path" in match);
  const dropped = translated.filter((match) => "unsupported" in match);
  const badFilters = unsupportedIn([...filters, ...backendRefs.flatMap((backend) => backend.filters ?? [])]);
  const unsupported = [...new Set([...dropped.map((match) => match.unsupported), ...badFilters])];

  const resolve = (backend: BackendRef): Target[] => {
    const denied = grantProblem(view, source, backend);
    const reference = {
      ...backend,
      namespace: backend.namespace ?? source.namespace,
      grpc: source.kind === "GRPCRoute",
    };
    return denied ? backends.refuse(denied, backend.weight) : backends.resolve(reference, backend.weight);
  };
  const filtered = (target: Target, all: Filter[]): Target =>
    withMirrors(withFilters(target, all), all, resolve, backends);
  const resolved = backendRefs.map((backend) =>
    resolve(backend).map((target) => filtered(target, [...filters, ...(backend.filters ?? [])])),
  );
  const targets = resolved.length > 0 ? resolved.flat() : [filtered({ weight: 1 }, filters)];

  return {
    matches,
    widened: dropped.flatMap((match) => match.widened ?? []),
    policy: rulePolicy(rule),
    // An unsupported filter may be what guards the backend, so the rule's requests get 500 and fall to no other rule.
    targets: badFilters.length > 0 ? [{ weight: 1 }] : targets,
    fault:
      unsupported.length > 0 ? `Dropped Rule ${index}: Rouse does not support ${unsupported.join(" or ")}.` : undefined,
    works: matches.length > 0 && badFilters.length === 0,
    ignored: IGNORED_FIELDS.filter((field) => rule[field] !== undefined).map((field) => `rules[${index}].${field}`),
  };
}
