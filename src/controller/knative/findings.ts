import type { Findings } from "../../manifest/findings.ts";
import {
  type ValidationContext,
  validateConfiguration,
  validateDomainMapping,
  validateRevision,
  validateRoute,
  validateService,
} from "../../manifest/validate.ts";
import type { ApiObject, ObjectMeta } from "../../model/object.ts";
import type { PlanSettings, View } from "../../model/plan.ts";

const VALIDATORS = {
  KnativeService: validateService,
  Configuration: validateConfiguration,
  Revision: validateRevision,
  Route: validateRoute,
  DomainMapping: validateDomainMapping,
};

/**
 * A cache, keyed by the object's spec. Validation costs as much as the rest of a plan, and most plans are made for a
 * change in some other object, or in a status.
 */
const known = new WeakMap<object, { metadata: ObjectMeta; findings: Findings }>();

export function findingsOf(kind: keyof typeof VALIDATORS, object: ApiObject, view: View): Findings {
  const { metadata, spec } = object;
  const key = typeof spec === "object" && spec !== null ? spec : object;
  const last = known.get(key);
  const isSame = last && Bun.deepEquals(authored(last.metadata), authored(metadata));
  const findings = isSame ? last.findings : VALIDATORS[kind](object, contextOf(view.settings));
  known.set(key, { metadata, findings });
  return findings;
}

function authored({ name, namespace, labels, annotations }: ObjectMeta): unknown[] {
  return [name, namespace, labels, annotations];
}

function contextOf(settings: PlanSettings): ValidationContext {
  return { ...settings, runs: settings.capabilities.runsImages ? "image" : "either" };
}
