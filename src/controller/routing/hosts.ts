import type { Problem } from "../../model/condition.ts";
import type { View } from "../../model/plan.ts";
import type { Entrance, Route } from "../../model/routing/route.ts";

/** Where a route of `namespace` for `host` listens. Cluster-local names never reach the public listeners. */
export function placeHost(
  view: View,
  namespace: string,
  host: string,
  entrances: Entrance[],
): Pick<Route, "host" | "entrances" | "reserved"> {
  return {
    host,
    entrances: clusterLocalOwner(view, host) === undefined ? entrances : ["internal"],
    reserved: hostOwner(view, namespace, host) === namespace,
  };
}

/** The namespace that a host (in lower case, perhaps `*.suffix`) belongs to, if any. `namespace` is the one asking. */
function hostOwner(view: View, namespace: string, host: string): string | undefined {
  const local = clusterLocalOwner(view, host);
  if (local !== undefined) return local;
  const owner = labelBefore(host, `.${view.settings.domain.toLowerCase()}`);
  if (owner === undefined || owner === namespace) return owner;
  // `api.eu.DOMAIN` is free while there is no namespace `eu`. A gateway that cannot see namespaces assumes there is.
  const seesNamespaces = view.get("Namespace", "", namespace) !== undefined;
  return seesNamespaces && view.get("Namespace", "", owner) === undefined ? undefined : owner;
}

/** Why an object in `namespace` may not route `host`. */
export function hostProblem(view: View, namespace: string, host: string): Problem | undefined {
  const owner = hostOwner(view, namespace, host);
  if (owner === undefined || owner === namespace) return undefined;
  return { reason: "HostReserved", message: `The host ${host} belongs to namespace ${owner}.` };
}

/** Those of `wanted` that an object in `namespace` may have, and a problem for each of the rest. */
export function allowedHosts(
  view: View,
  namespace: string,
  wanted: string[],
): { hosts: string[]; reserved: Problem[] } {
  const hosts: string[] = [];
  const reserved: Problem[] = [];
  for (const host of new Set(wanted)) {
    const problem = hostProblem(view, namespace, host);
    if (problem) reserved.push(problem);
    else hosts.push(host);
  }
  return { hosts, reserved };
}

function clusterLocalOwner({ settings }: View, host: string): string | undefined {
  return labelBefore(host, `.svc.${settings.clusterDomain}`) ?? labelBefore(host, ".svc");
}

/** The DNS label just before `suffix`, if the host has at least one more label in front of it. */
function labelBefore(host: string, suffix: string): string | undefined {
  const name = host.replace(/\.$/, "");
  if (!name.endsWith(suffix)) return undefined;
  const labels = name.slice(0, -suffix.length).split(".");
  return labels.length > 1 ? labels.at(-1) : undefined;
}
