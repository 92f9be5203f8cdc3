import type { Problem } from "../../model/condition.ts";
import { DEFAULT_PORTS } from "../../model/defaults.ts";
import type { ApiObject, Kind } from "../../model/object.ts";
import type { Plan, Planner, View } from "../../model/plan.ts";
import { type ExternalAuth, serverKey } from "../../model/routing/external-auth.ts";
import type { Route, Target } from "../../model/routing/route.ts";
import { tlsTo } from "../../model/tls/tls-client.ts";
import { serviceNamed } from "../policy/auth-call.ts";
import { warnings } from "../status.ts";
import { Backends } from "./backends.ts";
import { UNUSABLE_POLICY } from "./gateway-api-tls.ts";
import type { BackendTransport } from "./transport.ts";

/**
 * Makes a backend of each core Service that a plan's auth URLs name, so that a call wakes it and counts as its load.
 * This follows the reading of the guards, because a backend may have guards of its own, which may lead back here.
 */
export function withAuthServices(planners: Planner[]): Planner[] {
  return planners.map(({ kind, plan }) => ({
    kind,
    plan: (object, view) => addServices(plan(object, view), kind, object, view),
  }));
}

function addServices(plan: Plan, kind: Kind, object: ApiObject, view: View): Plan {
  if (!plan.routes?.some((route) => authsOf(route).length > 0)) return plan;
  const services: Record<string, Target[]> = {};
  const revisions = [...(plan.revisions ?? [])];
  const refusals: Problem[] = [];
  for (const [key, auth] of new Map(plan.routes.flatMap(authsOf).map((each) => [serverKey(each), each]))) {
    const { scheme, host, port } = auth.url;
    const service = host === undefined ? undefined : serviceNamed(host, view.settings);
    if (service === undefined || scheme === undefined) continue;
    const backends = new Backends(view, transportOf(auth));
    const targets = backends.resolve(
      { group: "", kind: "Service", ...service, port: port ?? DEFAULT_PORTS[scheme] },
      1,
    );
    // Any other, such as an ExternalName or a Service in a namespace that the gateway does not see, is left to DNS.
    // Calls to a Service whose BackendTLSPolicy is unusable fail instead, because DNS would bypass the policy.
    const refused = backends.unresolved.filter(({ reason }) => reason === UNUSABLE_POLICY);
    if (refused.length === 0 && !targets.some(({ backend }) => backend)) continue;
    refusals.push(...refused);
    services[key] = targets;
    revisions.push(...backends.revisionsOf([{ targets }]));
  }
  if (Object.keys(services).length === 0) return plan;
  const routes = plan.routes.map((route) => (authsOf(route).length > 0 ? { ...route, authServices: services } : route));
  if (refusals.length === 0) return { ...plan, routes, revisions };
  const notices = [...(plan.notices ?? []), ...warnings(kind, object, refusals)];
  return { ...plan, routes, revisions, notices, refusals: [...(plan.refusals ?? []), ...refusals] };
}

function authsOf({ policy, targets }: Route): ExternalAuth[] {
  const guards = [policy, ...targets].flatMap((owner) => owner?.guards ?? []);
  return guards.flatMap(({ externalAuth }) => externalAuth ?? []);
}

function transportOf({ url: { scheme, host = "" }, verify }: ExternalAuth): BackendTransport {
  return scheme === "https" ? { useTls: "always", tls: { origin: "", ...tlsTo(host, verify) } } : { useTls: "never" };
}
