import { CONTROLLER_NAME } from "../../manifest/names.ts";
import type { Condition, Problem } from "../../model/condition.ts";
import type { ApiObject } from "../../model/object.ts";
import { SET_ON_WORKLOAD, settingNames } from "../backends/ignored-settings.ts";
import { ignoredSettings, transitionTime } from "../status.ts";
import type { ParentStatus } from "./objects.ts";

/** True, with its type as the reason, unless there is a problem. */
export function verdict(type: string, problem?: Problem, message = ""): Condition {
  return problem ? { type, status: "False", ...problem } : { type, status: "True", reason: type, message };
}

/** The first one's reason, with every message. */
export function joined(problems: readonly Problem[]): Problem | undefined {
  const [first] = problems;
  return first && { reason: first.reason, message: [...new Set(problems.map(({ message }) => message))].join(" ") };
}

export function ignoredFields(fields: string[]): Problem | undefined {
  if (fields.length === 0) return undefined;
  return { reason: "SettingIgnored", message: `Rouse does not support ${fields.join(", ")}, which has no effect.` };
}

export function unreadAnnotations({ metadata }: ApiObject): Problem[] {
  return ignoredSettings(settingNames(metadata), `${SET_ON_WORKLOAD}, and a redirect is a RequestRedirect filter`);
}

/** Adds the generation and the time. */
export function stamped(
  conditions: Condition[],
  before: Condition[] | undefined,
  { metadata }: ApiObject,
  nowMs: number,
): Condition[] {
  return conditions.map((condition) => ({
    ...condition,
    observedGeneration: metadata.generation,
    lastTransitionTime: transitionTime(condition, before, nowMs),
  }));
}

export function isOurs({ controllerName }: ParentStatus): boolean {
  return controllerName === CONTROLLER_NAME;
}
