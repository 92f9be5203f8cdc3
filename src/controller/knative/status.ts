import { describeFindings, type Findings } from "../../manifest/findings.ts";
import type { Condition, Verdict } from "../../model/condition.ts";
import type { ApiObject, Kind } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { Notice, Write } from "../../model/platform.ts";
import { readinessOf } from "../knative-objects/conditions.ts";
import type { BaseStatus, KnativeObject } from "../knative-objects/objects.ts";
import { notice, statusWrites, transitionTime } from "../status.ts";

/** Builds the whole status from the conditions and the other fields. */
export function statusOf<Fields extends object>(
  object: KnativeObject,
  verdicts: Record<string, Verdict>,
  fields: Fields,
  view: View,
): Fields & { observedGeneration?: number; conditions: Condition[] } {
  const before = object.status?.conditions;
  const conditions = Object.entries(verdicts)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([type, verdict]) => ({ type, ...verdict }))
    .map((condition) => ({ ...condition, lastTransitionTime: transitionTime(condition, before, view.nowMs) }));
  return { ...fields, observedGeneration: object.metadata.generation, conditions };
}

/**
 * The next write to the object itself, if any. A change of metadata goes first and alone, because each write is
 * conditional on the version that the plan saw.
 */
export function ownWrites(kind: Kind, object: KnativeObject, status: BaseStatus, metadata: Write[] = []): Write[] {
  return metadata.length > 0 ? metadata : statusWrites(kind, object, status);
}

/** A notice if the object is about to become Ready or to fail. Stored status keeps a restart from repeating it. */
export function readinessNotices(kind: Kind, object: KnativeObject, next: Verdict): Notice[] {
  const last = readinessOf(object);
  const { status, reason = "Failed", message = "" } = next;
  if (status === "False" && (last.status !== "False" || last.reason !== reason)) {
    return [notice(kind, object, "Warning", { reason, message })];
  }
  if (status !== "True" || last.status === "True") return [];
  const ready = { reason: `${object.kind}Ready`, message: `${object.kind} "${object.metadata.name}" is ready.` };
  return [notice(kind, object, "Normal", ready)];
}

/** Only where notices become Events. Elsewhere, loading the manifest has logged each warning with its file and line. */
export function warningNotices(kind: Kind, object: ApiObject, { warnings }: Findings, view: View): Notice[] {
  if (!view.settings.capabilities.storesEvents) return [];
  return warnings.map((warning) =>
    notice(kind, object, "Warning", {
      reason: warning.reason ?? "SettingIgnored",
      message: describeFindings([warning]),
    }),
  );
}
