import type { Findings } from "../../manifest/findings.ts";
import { revisionSettings } from "../../manifest/settings.ts";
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
import type { RevisionSettings } from "../../model/workload/revision.ts";
import type { Revision } from "./objects.ts";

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
const known = new WeakMap<object, Known>();

interface Known {
  metadata: ObjectMeta;
  findings?: Findings;
  settings?: RevisionSettings;
}

const NO_FINDINGS: Findings = { errors: [], warnings: [] };

export function findingsOf(kind: keyof typeof VALIDATORS, object: ApiObject, view: View): Findings {
  if (view.settings.validated) return NO_FINDINGS;
  const entry = knownOf(object);
  if (entry.findings) return entry.findings;
  const findings = VALIDATORS[kind](object, contextOf(view.settings));
  entry.findings = findings.errors.length + findings.warnings.length > 0 ? findings : NO_FINDINGS;
  return entry.findings;
}

export function settingsOf(revision: Revision, view: View): RevisionSettings {
  const entry = knownOf(revision);
  entry.settings ??= revisionSettings(revision, view.settings).settings;
  return entry.settings;
}

function knownOf(object: ApiObject): Known {
  const { metadata, spec } = object;
  const key = typeof spec === "object" && spec !== null ? spec : object;
  const last = known.get(key);
  if (last && isSameAuthored(last.metadata, metadata)) {
    last.metadata = metadata;
    return last;
  }
  const entry = { metadata };
  known.set(key, entry);
  return entry;
}

function isSameAuthored(one: ObjectMeta, other: ObjectMeta): boolean {
  return (
    one.name === other.name &&
    one.namespace === other.namespace &&
    Bun.deepEquals(one.labels, other.labels) &&
    Bun.deepEquals(one.annotations, other.annotations)
  );
}

function contextOf(settings: PlanSettings): ValidationContext {
  return { ...settings, runs: settings.capabilities.runsImages ? "image" : "either" };
}
