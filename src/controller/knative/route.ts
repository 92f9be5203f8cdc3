import { routeSettings } from "../../manifest/settings.ts";
import { failed, TRUE, type Verdict, waiting, withReady } from "../../model/condition.ts";
import { KINDS, refOf } from "../../model/object.ts";
import type { Plan, View } from "../../model/plan.ts";
import type { Route } from "../../model/routing/route.ts";
import { NO_TLS, NOT_CONFIGURED, notGuarded, refused, saysReady } from "../knative-objects/conditions.ts";
import { findingsOf } from "../knative-objects/findings.ts";
import { addressName, addressOf, type RouteAddress } from "../knative-objects/hosts.ts";
import { stampAuthors } from "../knative-objects/metadata.ts";
import {
  type KnativeRoute,
  namespaceOf,
  ownerName,
  type RouteStatus,
  type TrafficStatus,
} from "../knative-objects/objects.ts";
import { rolloutAnnotations } from "../knative-objects/rollout.ts";
import { trafficOf } from "../knative-objects/traffic.ts";
import { unenforcedGuards } from "../policy/enforcement.ts";
import { ownPolicy } from "../policy/own-policy.ts";
import { withPolicy } from "../policy/reading.ts";
import { warnings } from "../status.ts";
import { isAnothersName, isMarkedPrivate, planCoreServices } from "./core-service.ts";
import { routeTable } from "./route-table.ts";
import { ownWrites, readinessNotices, statusOf, warningNotices } from "./status.ts";

/** A Route puts its hosts in the route table, and says Ready once every replica has them. */
export function planRoute(route: KnativeRoute, view: View): Plan {
  const ref = refOf("Route", route);
  const { verdict: assigned, served, next } = trafficOf(route, view);
  const { clusterLocal } = routeSettings(route).settings;
  const address = (tag?: string): RouteAddress => {
    const name = addressName(route, tag);
    return addressOf(namespaceOf(route), name, clusterLocal || isMarkedPrivate(route, name, view), view.settings);
  };
  const main = address();
  const addresses = [main, ...served.flatMap(({ tag }) => (tag ? address(tag) : []))];
  const taken = addresses
    .filter(({ name }) => isAnothersName(route, name, view))
    .flatMap(({ publicHost, internalHosts }) => [publicHost, ...internalHosts]);
  const policy = ownPolicy("Route", route, view);
  const routes = withPolicy(
    routeTable(route, served, address).filter(({ host }) => !taken.includes(host)),
    policy,
  );
  const names = addresses.map(({ name }) => name);
  const core = planCoreServices(route, names, view);

  const withUrl = (entry: TrafficStatus): TrafficStatus => ({ ...entry, url: entry.tag && address(entry.tag).url });
  const wanted = next && { traffic: next.traffic.map(withUrl), annotations: rolloutAnnotations(next.rollouts) };
  // Status goes on naming the old revisions, which keeps them running, until no replica sends to them.
  const live = wanted && (wanted.annotations !== undefined || isLive(route, main, wanted, routes, view));
  const { traffic, annotations } = (live ? wanted : route.status) ?? {};

  const problem =
    (policy.refusal && failed(policy.refusal)) ??
    lostHost(route, view) ??
    core.problem ??
    (core.writes.length > 0 ? refused(view.refusedWrite(ref)) : undefined);
  const unenforced = unenforcedGuards(ref, routes, view);
  let ingress = TRUE;
  if (problem) ingress = problem;
  else if (unenforced) ingress = notGuarded(unenforced);
  else if (!wanted)
    ingress = route.status?.traffic ? TRUE : waiting("IngressNotConfigured", "The route has no ready revision yet.");
  else if (wanted.annotations)
    ingress = waiting("RolloutInProgress", "A gradual rollout of the latest revision is in progress.");
  else if (!live) ingress = NOT_CONFIGURED;

  const verdicts = withReady({ AllTrafficAssigned: assigned, IngressReady: ingress, CertificateProvisioned: NO_TLS });
  const status = statusOf(
    route,
    verdicts,
    { url: main.url, address: { url: main.internalUrl }, traffic, annotations },
    view,
  );
  // When a Service owns the Route, the Service records the Events and sets the metadata.
  const standsAlone = ownerName(route, "KnativeService") === undefined;
  const stamp = standsAlone ? stampAuthors("Route", route) : [];
  const own = ownWrites("Route", route, status, stamp);
  return {
    routes,
    // The core Services must exist before status says Ready. With a problem, status goes first, because a failed write
    // of a Service would keep it from being written.
    writes: problem ? [...own, ...core.writes] : [...core.writes, ...own],
    notices: [
      ...warnings("Route", route, policy.problems),
      ...(standsAlone
        ? [
            ...warningNotices("Route", route, findingsOf("Route", route, view), view),
            ...readinessNotices("Route", route, verdicts.Ready),
          ]
        : []),
    ],
    againAtMs: next?.againAtMs,
  };
}

function isLive(route: KnativeRoute, main: RouteAddress, wanted: RouteStatus, routes: Route[], view: View): boolean {
  const unchanged = route.status?.url === main.url && Bun.deepEquals(route.status.traffic, wanted.traffic);
  if (unchanged && saysReady(route)) return true;
  return view.servedByPeers(refOf("Route", route), routes);
}

function lostHost(route: KnativeRoute, view: View): Verdict | undefined {
  const [conflict] = view.conflicts(refOf("Route", route));
  if (!conflict) return undefined;
  const { kind, name } = conflict.winner;
  return failed({
    reason: "HostConflict",
    message: `The host ${conflict.host} is taken by the older ${KINDS[kind].kind} "${name}".`,
  });
}
