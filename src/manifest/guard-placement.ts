// A guard that is misspelt, or written where nothing reads it, leaves open what its writer believes to be protected.

import type { Labels } from "../model/object.ts";
import type { Draft, DraftMetadata, Field } from "./findings.ts";
import { POLICY_ANNOTATIONS } from "./names.ts";
import { didYouMean } from "./suggest.ts";

const GUARD_ANNOTATIONS = Object.values<string>(POLICY_ANNOTATIONS).filter(
  (name) => name !== POLICY_ANNOTATIONS.affinity,
);

export const ON_ROUTE =
  "it belongs in the own metadata.annotations of an Ingress, HTTPRoute, GRPCRoute, Knative Service, Route or DomainMapping";

/** Whether this is the name of a guard, or a misspelling of one. */
export function isMeantAsGuard(name: string): boolean {
  return /^rouse/i.test(name) && didYouMean(name, GUARD_ANNOTATIONS) !== undefined;
}

/** For the metadata of an object that can have guards. */
export function checkGuardNames(metadata: DraftMetadata | undefined, field: Field): void {
  for (const name of guardsAmong(metadata?.annotations).filter((each) => !GUARD_ANNOTATIONS.includes(each))) {
    field.at("annotations", name).error(`is not a known guard; ${didYouMean(name, GUARD_ANNOTATIONS)}`);
  }
  for (const name of guardsAmong(metadata?.labels)) {
    field.at("labels", name).error("protects nothing as a label; make it an annotation");
  }
}

/** For any other metadata. */
export function checkNoGuards(metadata: DraftMetadata | undefined, field: Field): void {
  for (const under of ["annotations", "labels"] as const) {
    for (const name of guardsAmong(metadata?.[under]))
      field.at(under, name).error(`protects nothing here; ${ON_ROUTE}`);
  }
}

function guardsAmong(names: Draft<Labels> = {}): string[] {
  return Object.keys(names).filter(isMeantAsGuard);
}
