// What planners of every kind say about an object: its status, and notices.

import { isRouseManager, ownClass } from "../manifest/own-class.ts";
import { timestamp } from "../model/clock.ts";
import type { Condition, Problem } from "../model/condition.ts";
import { type ApiObject, type FieldOwner, type Kind, refOf } from "../model/object.ts";
import type { View } from "../model/plan.ts";
import type { Notice, Write } from "../model/platform.ts";

/** A condition's `lastTransitionTime` changes only when its status does, and not with its reason or message. */
export function transitionTime({ type, status }: Condition, before: Condition[] | undefined, nowMs: number): string {
  return before?.find((old) => old.type === type && old.status === status)?.lastTransitionTime ?? timestamp(nowMs);
}

/** The write that sets this status, or none if the object has it already. */
export function statusWrites(kind: Kind, object: ApiObject, status: object): Write[] {
  if (Bun.deepEquals(object.status, status)) return [];
  return [{ op: "status", ref: refOf(kind, object), resourceVersion: object.metadata.resourceVersion, status }];
}

export function notice(kind: Kind, object: ApiObject, type: Notice["type"], { reason, message }: Problem): Notice {
  return { about: refOf(kind, object), uid: object.metadata.uid, type, reason, message };
}

export function warnings(kind: Kind, object: ApiObject, problems: readonly Problem[]): Notice[] {
  return problems.map((problem) => notice(kind, object, "Warning", problem));
}

/** Several problems as one, with the first one's reason and every message. */
export function joined(problems: readonly Problem[]): Problem | undefined {
  const [first] = problems;
  return first && { reason: first.reason, message: [...new Set(problems.map(({ message }) => message))].join(" ") };
}

/** One problem for all of these annotations; none if there are none. */
export function ignoredSettings(names: readonly string[], why: string): Problem[] {
  return names.length > 0 ? [{ reason: "SettingIgnored", message: `${names.join(", ")}: no effect; ${why}.` }] : [];
}

export function statusWriters({ metadata }: ApiObject): FieldOwner[] {
  return metadata.fieldOwners?.filter((owner) => owner.subresource === "status") ?? [];
}

/**
 * Whether this installation has written the object's status, and nobody else. An installation that served the object
 * earlier does not count: it stays on record for each field whose value is still the same.
 */
export function statusIsOurs(object: ApiObject, view: View): boolean {
  const writers = statusWriters(object);
  const ours = writers.find(({ manager }) => manager === ownClass(view).fieldManager);
  if (ours === undefined) return false;
  return writers.every(
    ({ manager, time = "" }) => manager === ours.manager || (isRouseManager(manager) && time < (ours.time ?? "")),
  );
}
