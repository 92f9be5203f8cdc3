import type { ObjectMeta } from "../../model/object.ts";
import type { Resource } from "../../platform/kubernetes/api/paths.ts";

export type ResourceWithKind = Resource & { kind: string };

export function resource(apiVersion: string, kind: string, plural = `${kind.toLowerCase()}s`): ResourceWithKind {
  return { apiVersion, kind, plural };
}

export const RBAC = "rbac.authorization.k8s.io/v1";
export const ADMISSION = "admissionregistration.k8s.io/v1";
export const ROLES = resource(RBAC, "Role");

const NAME_IN_OWN_NAMESPACE = /^rouse(-(internal|peers|metrics|pre-delete|records-\d+))?$/;
/** Outside the gateway's namespace, an object's name is that namespace and one of these endings. */
const ENDINGS = ["gateway", "resize", "knative", "knative-view", "knative-edit", "uninstall"];

/** The label is not enough, since people also put it on what they add, such as a second load balancer. */
export function hasInstalledName(home: string, { namespace, name }: ObjectMeta): boolean {
  return (namespace === home && NAME_IN_OWN_NAMESPACE.test(name)) || ENDINGS.some((end) => name === `${home}-${end}`);
}
