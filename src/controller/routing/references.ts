// Gateway API's references between objects, and the ReferenceGrants that allow them.

import type { Problem } from "../../model/condition.ts";
import type { ApiObject, ObjectRef } from "../../model/object.ts";
import type { Index, View } from "../../model/plan.ts";

export const GROUP = "gateway.networking.k8s.io";

export interface Reference {
  group: string;
  kind: string;
  name: string;
  namespace?: string;
}

export interface ParentReference extends Reference {
  sectionName?: string;
  port?: number;
}

type ReferenceGrant = ApiObject<{
  from: { group: string; kind: string; namespace: string }[];
  to: { group: string; kind: string; name?: string }[];
}>;

const GRANTS_BY_NAMESPACE: Index<ReferenceGrant> = {
  kind: "ReferenceGrant",
  keys: ({ metadata }) => [metadata.namespace ?? ""],
};

/** A reference into another namespace needs a ReferenceGrant there. */
export function grantProblem(view: View, from: ObjectRef, to: Reference): Problem | undefined {
  if (to.namespace === undefined || to.namespace === from.namespace) return undefined;
  const granted = view
    .find(GRANTS_BY_NAMESPACE, to.namespace)
    .some(
      ({ spec }) =>
        spec?.from.some((it) => it.group === GROUP && it.kind === from.kind && it.namespace === from.namespace) &&
        spec.to.some((it) => it.group === to.group && it.kind === to.kind && (it.name ?? to.name) === to.name),
    );
  if (granted) return undefined;
  const message = `No ReferenceGrant in ${to.namespace} lets this ${from.kind} use ${to.kind} ${to.name}.`;
  return { reason: "RefNotPermitted", message };
}
