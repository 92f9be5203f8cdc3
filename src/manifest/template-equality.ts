import { revisionSpecWithDefaults } from "./defaults.ts";
import type { KnativeRevisionSpec, RevisionTemplate } from "./knative.ts";

/** Whether two templates make the same revision. Spelling out a default is no change. */
export function sameTemplate(one: RevisionTemplate, other: RevisionTemplate): boolean {
  return Bun.deepEquals(metadataOf(one), metadataOf(other)) && sameSpec(one.spec, other.spec);
}

export function sameSpec(one: KnativeRevisionSpec, other: KnativeRevisionSpec): boolean {
  return Bun.deepEquals(one, other) || Bun.deepEquals(revisionSpecWithDefaults(one), revisionSpecWithDefaults(other));
}

function metadataOf({ metadata }: RevisionTemplate): object {
  const { name, labels = {}, annotations = {} } = metadata ?? {};
  return { name: name || undefined, labels, annotations };
}
