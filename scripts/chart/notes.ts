import { BALANCER } from "../../src/platform/kubernetes/install/conflicts.ts";
import type { Values } from "../../src/platform/kubernetes/install/values.ts";

/** The lines that Helm prints after an installation or an upgrade. A blank line just before a condition would be lost. */
export function notes(values: Values): string[] {
  const kubectl = `kubectl -n ${values.namespace}`;
  return [
    "Wait for the gateway, and find its address:",
    "",
    `  ${kubectl} rollout status deployment/rouse`,
    `  ${kubectl} get service rouse`,
    ...values.unless(BALANCER, [
      "",
      `Service rouse is a ${values.text("service.type")}. To try it from your own machine, on port 8080:`,
      "",
      `  ${kubectl} port-forward service/rouse 8080:80`,
    ]),
    "",
    `Give an Ingress "ingressClassName: ${values.text("ingressClass.name")}".`,
    ...values.when("gatewayApi", [`Give a Gateway "gatewayClassName: ${values.text("ingressClass.name")}".`]),
    'Annotate a Deployment or StatefulSet with rouse.dev/scale: "true" to let it sleep.',
    ...values.when("knative", [`Knative Services are at NAME.NAMESPACE.${values.domain}.`]),
    ...values.when("namespaces", [`Only these namespaces are served: ${values.joined("namespaces")}.`]),
    ...values.unless({ anyOf: ["adminToken.secretName", "networkPolicy.enabled"] }, [
      "",
      "Any pod can reach the admin port. To close it, set adminToken.secretName or networkPolicy.enabled.",
    ]),
    ...values.when("networkPolicy.enabled", [
      "",
      "Only those in networkPolicy.adminFrom can scrape the metrics. Check that your Prometheus is among them.",
    ]),
  ];
}
