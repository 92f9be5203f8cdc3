import type { Index, View } from "../../model/plan.ts";
import type { ServiceAddress } from "../../model/workload/dependency.ts";
import { longRunning } from "../../model/workload/pod-readiness.ts";
import { type CoreService, isTcp } from "../core/objects.ts";
import { labelKey, podLabels, type SelectedWorkload, selectorOf } from "../core/selected-workloads.ts";

/** A Service selects only pods that have all its labels, so any one of them is enough to find it by. */
const BY_SELECTOR_LABEL: Index<CoreService> = {
  kind: "Service",
  keys: (service) =>
    selectorOf(service)
      .slice(0, 1)
      .map((label) => labelKey(service.metadata.namespace, label)),
};

/**
 * Where a workload's dependents most likely call it: the first port of a Service that selects it. One with a cluster IP
 * comes before a headless one, and then `db` before `db-metrics`.
 */
export function serviceAddressOf({ ref, object }: SelectedWorkload, view: View): ServiceAddress | undefined {
  const labels = podLabels(object);
  const containers = longRunning({ containers: [], ...object.spec?.template?.spec });
  const probed = containers.some(({ readinessProbe, startupProbe }) => readinessProbe ?? startupProbe);
  const addresses = Object.entries(labels)
    .flatMap((label) => view.find(BY_SELECTOR_LABEL, labelKey(ref.namespace, label)))
    .filter((service) => selectorOf(service).every(([name, value]) => labels[name] === value))
    .flatMap(({ metadata: { name }, spec }): ServiceAddress[] => {
      const first = spec?.ports?.find(isTcp);
      if (!first || !spec?.clusterIP) return [];
      const { targetPort = first.port } = first;
      const named = containers.flatMap(({ ports = [] }) => ports).find((port) => port.name === targetPort);
      const podPort = typeof targetPort === "number" ? targetPort : named?.containerPort;
      if (spec.clusterIP !== "None") return [{ name, host: spec.clusterIP, port: first.port, podPort, probed }];
      return podPort ? [{ name, port: podPort, podPort, probed }] : [];
    });
  return addresses.sort((a, b) => Number(!a.host) - Number(!b.host) || (a.name < b.name ? -1 : 1))[0];
}
