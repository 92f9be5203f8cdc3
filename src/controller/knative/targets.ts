import type { Problem } from "../../model/condition.ts";
import { keyOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { Target } from "../../model/route.ts";
import type { KnativeRoute, TrafficStatus } from "./objects.ts";
import { USER_PORT } from "./pod-spec.ts";
import { trafficOf } from "./traffic.ts";

export function targetsOf(namespace: string, traffic: readonly TrafficStatus[]): Target[] {
  return traffic
    .filter(({ percent }) => percent > 0)
    .map(({ revisionName, percent, tag }) => ({
      weight: percent,
      backend: { revision: keyOf({ kind: "Revision", namespace, name: revisionName }), port: USER_PORT },
      tag,
    }));
}

/**
 * The present split of a Knative Service or Route, for other kinds of route to send to. A cluster-local one resolves
 * too: that label removes its own public host, and naming it from a public route is how its owner chooses another.
 */
export function knativeTargets(view: View, namespace: string, name: string): Target[] | Problem {
  const route = view.get<KnativeRoute>("Route", namespace, name);
  const targets = route ? targetsOf(namespace, trafficOf(route, view).served) : [];
  if (targets.length > 0) return targets;
  const state = route ? "has no revision to send requests to" : "does not exist";
  return { reason: "BackendNotFound", message: `The Knative Service ${namespace}/${name} ${state}.` };
}
