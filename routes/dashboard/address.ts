// The URL's fragment says what is shown, so that each view can be linked to: `#TAB?FILTERS` or `#KIND/NAMESPACE/NAME`.
import type { ObjectName } from "../../src/model/status/report.ts";
import { nameKey } from "../../src/reports/wording.ts";

export const TABS = {
  overview: "Overview",
  problems: "Problems",
  workloads: "Workloads",
  routes: "Routes",
  gateways: "Gateways",
} as const;
export type Tab = keyof typeof TABS;

const TAB_OF_KIND: Record<string, Tab> = {
  KnativeService: "workloads",
  Configuration: "workloads",
  Revision: "workloads",
  Deployment: "workloads",
  StatefulSet: "workloads",
  Service: "workloads",
  Gateway: "gateways",
  ListenerSet: "gateways",
};

export interface Address {
  tab: Tab;
  object?: ObjectName;
  filters: Record<string, string | undefined>;
}

/** Links from an earlier release begin with `#services` or `#revisions`. */
export function parseAddress(hash: string): Address {
  const [path = "", query] = hash.slice(1).split("?");
  const filters = Object.fromEntries(new URLSearchParams(query));
  const [kind = "", namespace = "", name] = path.split("/").slice(-3);
  if (name)
    return {
      tab: Object.hasOwn(TAB_OF_KIND, kind) ? (TAB_OF_KIND[kind] as Tab) : "routes",
      object: { kind, namespace, name },
      filters,
    };
  if (path === "services" || path === "revisions") return { tab: "workloads", filters };
  return { tab: Object.hasOwn(TABS, path) ? (path as Tab) : "overview", filters };
}

export function linkTo(object: ObjectName): string {
  return `#${nameKey(object)}`;
}
