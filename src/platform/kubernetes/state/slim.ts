import { ANNOTATIONS } from "../../../manifest/names.ts";
import { knativeStatus } from "../../../manifest/schema/knative-status.ts";
import {
  type ApiObject,
  type FieldOwner,
  inKnativeGroup,
  KINDS,
  type Kind,
  type ObjectMeta,
} from "../../../model/object.ts";

interface ManagedFields {
  manager?: string;
  operation?: string;
  subresource?: string;
  time?: string;
  fieldsV1?: { "f:spec"?: Record<string, unknown> };
}

export interface RawObject extends ApiObject {
  metadata: ObjectMeta & { managedFields?: ManagedFields[] };
}

/** Drops the large metadata that no plan reads. It also adds the kind, which the items of a list do not have. */
export function slim(kind: Kind, raw: RawObject): ApiObject {
  const { managedFields, ...metadata } = raw.metadata;
  if (managedFields) metadata.fieldOwners = managedFields.map(fieldOwner);
  // kubectl's last-applied annotation is a second copy of the whole object, a Secret's data included.
  delete metadata.annotations?.[ANNOTATIONS.lastApplied];
  const object = { ...raw, apiVersion: KINDS[kind].apiVersion, kind: KINDS[kind].kind, metadata };
  if (inKnativeGroup(object)) object.status = knativeStatus.parse(raw.status);
  return object;
}

function fieldOwner({ manager = "", operation, subresource, time, fieldsV1 }: ManagedFields): FieldOwner {
  const spec = fieldsV1?.["f:spec"];
  const ownsReplicas = spec?.["f:replicas"] !== undefined;
  return { manager, subresource, time, applied: operation === "Apply", ownsSpec: spec !== undefined, ownsReplicas };
}
