import { type ApiObject, type FieldOwner, KINDS, type Kind, type ObjectMeta } from "../../model/object.ts";

/** A second copy of the whole object, a Secret's data included. */
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

interface ManagedFields {
  manager?: string;
  subresource?: string;
  time?: string;
  fieldsV1?: { "f:spec"?: Record<string, unknown> };
}

export interface RawObject extends ApiObject {
  metadata: ObjectMeta & { managedFields?: ManagedFields[]; finalizers?: string[] };
}

/** An object as the server sent it, without its bulk. Items of a list do not name their kind, so that is added. */
export function slim(kind: Kind, raw: RawObject): ApiObject {
  const { managedFields, ...metadata } = raw.metadata;
  if (managedFields) metadata.fieldOwners = managedFields.map(fieldOwner);
  delete metadata.annotations?.[LAST_APPLIED];
  return { ...raw, apiVersion: KINDS[kind].apiVersion, kind: KINDS[kind].kind, metadata };
}

function fieldOwner({ manager = "", subresource, time, fieldsV1 }: ManagedFields): FieldOwner {
  const spec = fieldsV1?.["f:spec"];
  return { manager, subresource, time, ownsSpec: spec !== undefined, ownsReplicas: spec?.["f:replicas"] !== undefined };
}
