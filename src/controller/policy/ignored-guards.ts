import { describeFindings, Field } from "../../manifest/findings.ts";
import { checkNoGuards } from "../../manifest/guard-placement.ts";
import type { Problem } from "../../model/condition.ts";
import { type ApiObject, KINDS, type Kind, type ObjectMeta } from "../../model/object.ts";
import type { Target } from "../../model/routing/route.ts";

export const GUARD_IGNORED = "GuardIgnored";

/**
 * The guards on a workload, a core Service or a Gateway. They close no route, because charts often put one set of
 * annotations on all their objects, and the route may have its own copy.
 */
export function ignoredGuards(kind: Kind, { metadata, spec }: ApiObject): Problem[] {
  const field = new Field();
  checkNoGuards(metadata, field.at("metadata"));
  const template = (spec as { template?: { metadata?: ObjectMeta } } | undefined)?.template;
  checkNoGuards(template?.metadata, field.at("spec", "template", "metadata"));
  return field.findings.errors.map((finding) => ({
    reason: GUARD_IGNORED,
    message: `${KINDS[kind].kind} ${metadata.name}: ${describeFindings([finding])}.`,
  }));
}

/** Lets `rouse describe` and `rouse explain` show these problems. */
export function withIgnoredGuards(targets: Target[], problems: readonly Problem[]): Target[] {
  if (problems.length === 0) return targets;
  const messages = problems.map(({ message }) => message);
  return targets.map((target) => ({ ...target, ignoredGuards: [...messages, ...(target.ignoredGuards ?? [])] }));
}
