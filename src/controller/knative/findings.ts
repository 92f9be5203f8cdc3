import type { Findings } from "../../manifest/findings.ts";
import {
  validateConfiguration,
  validateDomainMapping,
  validateRevision,
  validateRoute,
  validateService,
} from "../../manifest/validate.ts";
import type { ApiObject } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";

const VALIDATORS = {
  KnativeService: validateService,
  Configuration: validateConfiguration,
  Revision: validateRevision,
  Route: validateRoute,
  DomainMapping: validateDomainMapping,
};

/** Validation costs as much as the rest of a plan, and most plans are made for a change in some other object. */
const known = new WeakMap<ApiObject, Findings>();

export function findingsOf(kind: keyof typeof VALIDATORS, object: ApiObject, view: View): Findings {
  const findings = known.get(object) ?? VALIDATORS[kind](object, view.settings);
  known.set(object, findings);
  return findings;
}
