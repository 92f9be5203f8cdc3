import { Document, isScalar, visit } from "yaml";
import { CONTROLLER_NAME } from "../../../manifest/names.ts";
import { KINDS } from "../../../model/object.ts";
import { admissionPolicy } from "./admission.ts";
import { customResourceDefinitions } from "./crds.ts";
import { gatewayObjects } from "./gateway.ts";
import { permissions } from "./rbac.ts";
import { type InstallObject, type InstallOptions, object, type Values, valuesOf } from "./values.ts";

function classes(values: Values): InstallObject[] {
  const { IngressClass, GatewayClass } = KINDS;
  return [
    object(IngressClass.apiVersion, IngressClass.kind, { name: "rouse" }, { spec: { controller: CONTROLLER_NAME } }),
    ...values.when("gatewayApi", [
      object(
        GatewayClass.apiVersion,
        GatewayClass.kind,
        { name: "rouse" },
        { spec: { controllerName: CONTROLLER_NAME } },
      ),
    ]),
  ];
}

/** Everything but the namespace, by topic, in the order in which to apply it. */
export function installParts(values: Values): Record<string, InstallObject[]> {
  return {
    crds: values.when("knative", customResourceDefinitions()),
    admission: values.when("knative", admissionPolicy(values)),
    rbac: permissions(values),
    classes: classes(values),
    gateway: gatewayObjects(values),
  };
}

export function installObjects(options: InstallOptions): InstallObject[] {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  return [
    object("v1", "Namespace", { name: options.namespace, labels }),
    ...Object.values(installParts(valuesOf(options))).flat(),
  ];
}

/** Writes one YAML document. Kubernetes reads YAML 1.1, where a namespace named `no` needs quotes. */
export function toYaml(value: unknown): string {
  const document = new Document(value, { version: "1.1", aliasDuplicateObjects: false });
  visit(document, {
    // Write each innermost schema on one line, which keeps the CRDs readable.
    Map: (_, map) => {
      map.flow = map.has("type") && map.items.every((pair) => isScalar(pair.value));
    },
  });
  return `---\n${document.toString({ lineWidth: 0 })}`;
}
