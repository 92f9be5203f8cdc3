import { STANDALONE_CAPABILITIES } from "../model/capabilities.ts";
import { DEFAULT_CLUSTER_DOMAIN } from "../model/defaults.ts";
import type { PlanSettings } from "../model/plan.ts";
import { STRATEGIES } from "../probe/registry.ts";
import type { GatewayOptions } from "./options.ts";

/** The settings that plans have standalone. A gateway in a cluster replaces those that differ there. */
export function planSettings({ domain, progressDeadline }: GatewayOptions): PlanSettings {
  return {
    domain,
    progressDeadlineMs: progressDeadline,
    allowHostAccess: false,
    probeStrategies: Object.keys(STRATEGIES),
    clusterDomain: DEFAULT_CLUSTER_DOMAIN,
    capabilities: STANDALONE_CAPABILITIES,
  };
}
