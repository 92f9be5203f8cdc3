import { isPolicyAnnotation } from "../../manifest/names.ts";
import { ownClass } from "../../manifest/own-class.ts";
import type { Condition, Problem } from "../../model/condition.ts";
import type { ApiObject } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import { SET_ON_WORKLOAD, settingNames } from "../backends/ignored-settings.ts";
import { ignoredSettings, transitionTime } from "../status.ts";
import type { ParentStatus } from "./objects.ts";

/** A condition that is False with the problem if there is one, and otherwise True with its type as the reason. */
export function verdict(type: string, problem?: Problem, message = ""): Condition {
  return problem ? { type, status: "False", ...problem } : { type, status: "True", reason: type, message };
}

export function isTrue(conditions: Condition[] | undefined, type: string): boolean {
  return conditions?.some((condition) => condition.type === type && condition.status === "True") ?? false;
}

export function unreadAnnotations({ metadata }: ApiObject, read: string[] = []): Problem[] {
  const names = settingNames(metadata).filter((name) => !isPolicyAnnotation(name) && !read.includes(name));
  return ignoredSettings(names, `${SET_ON_WORKLOAD}, and a redirect is a RequestRedirect filter`);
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

export function isOurs({ controllerName }: Pick<ParentStatus, "controllerName">, view: View): boolean {
  return controllerName === ownClass(view).controller;
}
