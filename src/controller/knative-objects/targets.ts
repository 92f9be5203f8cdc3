import type { Problem } from "../../model/condition.ts";
import { KNATIVE } from "../../model/installations.ts";
import { type ApiObject, keyOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { Target } from "../../model/routing/route.ts";
import { ownPolicy } from "../policy/own-policy.ts";
import { addressName } from "./hosts.ts";
import { type KnativeRoute, namespaceOf, ownerName, type TrafficStatus, USER_PORT } from "./objects.ts";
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
 * too: the label only removes its default public host, and its owner may publish it under another through a route.
 */
export function knativeTargets(view: View, namespace: string, name: string): Target[] | Problem {
  const elsewhere = servedElsewhere(view, namespace, name);
  if (elsewhere) return elsewhere;
  const route = view.get<KnativeRoute>("Route", namespace, name);
  const targets = splitOf(route, view);
  if (route && targets.length > 0) return withGuardsOf(route, targets, view);
  const state = route ? "has no revision to send requests to" : "does not exist";
  return { reason: "BackendNotFound", message: `The Knative Service ${namespace}/${name} ${state}.` };
}

/** The targets behind a Route's core Service: the whole split, or one tag. Absent for any other Service. */
export function aliasTargets(view: View, service: ApiObject): Target[] | Problem | undefined {
  const owner = ownerName(service, "Route");
  if (owner === undefined) return undefined;
  const namespace = namespaceOf(service);
  const { name } = service.metadata;
  if (name === owner || servedElsewhere(view, namespace, owner)) return knativeTargets(view, namespace, owner);
  const route = view.get<KnativeRoute>("Route", namespace, owner);
  const entry = route && trafficOf(route, view).served.find(({ tag }) => addressName(route, tag) === name);
  if (entry) return withGuardsOf(route, targetsOf(namespace, [{ ...entry, percent: 100 }]), view);
  return { reason: "BackendNotFound", message: `Service ${namespace}/${name} stands for a tag that is gone.` };
}

/** Only the installation that serves a Knative Service runs its revisions, so no other can send to it or wake it. */
export function servedElsewhere(view: View, namespace: string, name: string): Problem | undefined {
  const other = view.settings.others?.serving(KNATIVE, namespace);
  if (other === undefined) return undefined;
  const message = `The Knative Service ${namespace}/${name} can be reached only through the installation in ${other}.`;
  return { reason: "BackendNotFound", message };
}

export function splitOf(route: KnativeRoute | undefined, view: View): Target[] {
  return route ? targetsOf(namespaceOf(route), trafficOf(route, view).served) : [];
}

/** A Knative Service's guards apply to every way to it, whichever object makes the route. */
function withGuardsOf(route: KnativeRoute, targets: Target[], view: View): Target[] | Problem {
  const { policy, refusal } = ownPolicy("Route", route, view);
  if (refusal) {
    const message = `The Knative Service ${namespaceOf(route)}/${route.metadata.name} has a guard that cannot be given.`;
    return { reason: "BackendNotFound", message };
  }
  return policy?.guards ? targets.map((target) => ({ ...target, guards: policy.guards })) : targets;
}
