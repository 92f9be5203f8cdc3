import { OWN_SERVICE_NAMES } from "../../../model/defaults.ts";
import { APP_LABELS } from "../names.ts";
import { adminTokenKey, PORTS, podsService } from "./gateway.ts";
import { type InstallObject, optionalFields, type Values } from "./values.ts";

const NAME = OWN_SERVICE_NAMES.metrics;
const LABELS = { ...APP_LABELS, "app.kubernetes.io/component": "metrics" };

function serviceMonitor(values: Values): InstallObject {
  const endpoint = {
    port: "metrics",
    path: "/metrics",
    // Otherwise Prometheus puts the gateway's namespace in place of each workload's.
    honorLabels: true,
    ...optionalFields(values, { interval: "serviceMonitor.interval" }),
    ...values.fieldsWhen("adminToken.secretName", { authorization: { credentials: adminTokenKey(values) } }),
  };
  return {
    apiVersion: "monitoring.coreos.com/v1",
    kind: "ServiceMonitor",
    metadata: { name: "rouse", namespace: values.namespace, labels: values.over(APP_LABELS, "serviceMonitor.labels") },
    spec: { selector: { matchLabels: LABELS }, endpoints: [endpoint] },
  };
}

/** Each replica has its own metrics, so their Service is headless: a scraper must ask every pod. */
export function metricsObjects(values: Values): InstallObject[] {
  const ports = [{ name: "metrics", port: PORTS.admin, targetPort: "admin" }];
  return [
    podsService(values, { name: NAME, labels: LABELS }, { clusterIP: "None", ports }),
    ...values.when("serviceMonitor.enabled", [serviceMonitor(values)]),
  ];
}
