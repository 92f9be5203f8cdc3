import type { ApiObject } from "../../model/object.ts";
import type { Index, View } from "../../model/plan.ts";
import type { CoreService, ServicePort } from "./objects.ts";

type BackendTlsPolicy = ApiObject<{
  targetRefs: { group: string; kind: string; name: string; sectionName?: string }[];
}>;

const BY_TARGET: Index<BackendTlsPolicy> = {
  kind: "BackendTLSPolicy",
  keys: ({ metadata, spec }) =>
    (spec?.targetRefs ?? [])
      .filter(({ group, kind }) => group === "" && kind === "Service")
      .map(({ name, sectionName = "" }) => `${metadata.namespace}/${name}/${sectionName}`),
};

/** The name of a BackendTLSPolicy that covers this port or its whole Service. */
export function tlsPolicyFor(view: View, { metadata }: CoreService, port: ServicePort): string | undefined {
  const service = `${metadata.namespace}/${metadata.name}/`;
  return [...view.find(BY_TARGET, service + (port.name ?? "")), ...view.find(BY_TARGET, service)][0]?.metadata.name;
}
