import type { Instance } from "../../../model/instance.ts";

/**
 * Whether the instances that serve may all be of a template that will not be started again. Nothing here tells which
 * template is the newest, so each must have a ready pod. `newestAbsent` says that the newest has no pod at all.
 */
export function onlyOldServe(staying: readonly Instance[], newestAbsent: boolean): boolean {
  const proven = new Set(staying.filter(({ ownerReady }) => ownerReady).map(({ template }) => template));
  return proven.size > 0 && (newestAbsent || staying.some(({ template }) => !proven.has(template)));
}
