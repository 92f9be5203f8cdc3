import { CONTROLLER_NAME } from "../../manifest/names.ts";
import type { Condition, Problem } from "../../model/condition.ts";
import type { ApiObject } from "../../model/object.ts";
import { SET_ON_WORKLOAD, settingNames } from "../backends/ignored-settings.ts";
import { ignoredSettings, transitionTime } from "../status.ts";
import type { ParentStatus } from "./objects.ts";

/** A condition that is False with the problem if there is one, and otherwise True with its type as the reason. */
export function verdict(type: string, problem?: Problem, message = ""): Condition {
  return problem ? { type, status: "False", ...problem } : { type, status: "True", reason: type, message };
}

/** Several problems as one, with the first one's reason and every message. */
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

/** Adds `observedGeneration` and `lastTransitionTime` to each condition. */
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
