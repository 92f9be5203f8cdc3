import { describeFindings, Field } from "../../manifest/findings.ts";
import { readFrontFor, triesToBeFront } from "../../manifest/front.ts";
import { ANNOTATIONS } from "../../manifest/names.ts";
import { isOptedIn } from "../../manifest/settings.ts";
import type { Problem } from "../../model/condition.ts";
import { createdAtMs, keyOf, refOf } from "../../model/object.ts";
import type { Plan, Planner, View } from "../../model/plan.ts";
import type { FrontPort } from "../../model/routing/front.ts";
import type { Route, Target } from "../../model/routing/route.ts";
import { Backends } from "../backends/backends.ts";
import { type CoreService, isTcp, type ServicePort } from "../core/objects.ts";
import { owningGatewayUid } from "../core/own-service.ts";
import { selectedWorkloads } from "../core/selected-workloads.ts";
import { aliasTargets } from "../knative-objects/targets.ts";
import { ignoredGuards, withIgnoredGuards } from "../policy/ignored-guards.ts";
import { warnings } from "../status.ts";
import { protocolOf } from "./protocol.ts";
import { NO_GATEWAY_ADDRESS, SlicePlan } from "./slice-plan.ts";
import { deletions, otherSlices, ownSlices } from "./slices.ts";

/** Serves a Service that has `rouse.dev/front-for`, and removes the EndpointSlices of one that no longer has. */
export const FRONT_PLANNER: Planner<CoreService> = { kind: "Service", plan: planService };

function planService(service: CoreService, view: View): Plan {
  if (service.metadata.deletionTimestamp !== undefined) return {};
  // The slices of a Gateway's Service belong to the Gateway's plan.
  if (owningGatewayUid(service) !== undefined) return {};
  const field = new Field();
  const name = readFrontFor(service, field);
  const problems = field.findings.warnings.map(
    (finding): Problem => ({ reason: "InvalidValue", message: describeFindings([finding]) }),
  );
  if (name === undefined) return withoutFront(service, view, problems);
  const target = view.get<CoreService>("Service", service.metadata.namespace ?? "", name);
  if (target && triesToBeFront(target)) {
    const message = `Service ${name} is a front itself. Name the Service that selects the workload's pods.`;
    return withoutFront(service, view, [...problems, { reason: "InvalidValue", message }]);
  }
  return planFront(service, name, target, view, problems);
}

/** Most Services have nothing to do with fronts. Their plan is left empty, so that the controller need not keep it. */
function withoutFront(service: CoreService, view: View, problems: Problem[]): Plan {
  const writes = deletions(ownSlices(view, service));
  return writes.length + problems.length > 0 ? { writes, notices: warnings("Service", service, problems) } : {};
}

function planFront(
  service: CoreService,
  name: string,
  target: CoreService | undefined,
  view: View,
  problems: Problem[],
): Plan {
  const servers = view.portServers();
  if (!servers.reachable) return { notices: warnings("Service", service, [...problems, NO_GATEWAY_ADDRESS]) };
  const backends = new Backends(view);
  const slices = new SlicePlan(view, service, servers);
  const isKnative = target !== undefined && aliasTargets(view, target) !== undefined;
  const routes: Route[] = [];
  for (const port of (service.spec?.ports ?? []).filter(isTcp)) {
    const behind = target?.spec?.ports?.find((other) => isTcp(other) && other.port === port.port);
    if (isKnative) problems.push(...knativePortProblems(name, port, behind));
    if (isKnative && !behind) continue;
    const declared = isKnative ? "http" : protocolOf(port, behind);
    // Plain HTTP leaves the version to the Service behind, as an Ingress does.
    const protocol = declared === "http" ? undefined : declared;
    const { namespace = "" } = service.metadata;
    const targets = backends.resolve({ group: "", kind: "Service", namespace, name, port: port.port, protocol }, 1);
    if (!targets.some(({ backend }) => backend)) continue;
    // A port gets its route only once it has a slice. Otherwise a workload would be put to sleep that nobody can wake.
    const entrance = `front:${namespace}/${service.metadata.name}:${port.port}` as const;
    const gatewayPort = slices.add(port, entrance);
    if (gatewayPort === undefined) continue;
    const front: FrontPort = { entrance, port: port.port, protocol: declared === "tcp" ? "tcp" : "http", gatewayPort };
    routes.push(routeOf(service, front, withIgnoredGuards(targets, ignoredGuards("Service", service))));
  }
  problems.push(...backends.unresolved, ...backends.warnings, ...slices.problems);
  const stray = strayEndpoints(service, view);
  problems.push(...notScaled(target, view), ...stray);
  const bypassed = new Set(stray.length > 0 ? routes.flatMap(revisionsBehind) : []);
  return {
    routes,
    revisions: backends
      .revisionsOf(routes)
      .map((spec) => (bypassed.has(keyOf(spec.ref)) ? { ...spec, bypassedBy: service.metadata.name } : spec)),
    writes: slices.writes,
    repairs: slices.repairs,
    notices: warnings("Service", service, problems),
  };
}

function routeOf(service: CoreService, front: FrontPort, targets: Target[]): Route {
  const source = refOf("Service", service);
  return {
    source,
    createdAtMs: createdAtMs(service),
    entrances: [front.entrance],
    host: `${source.name}.${source.namespace}.svc`,
    path: { type: "prefix", value: "/" },
    targets,
    front,
  };
}

function revisionsBehind({ targets }: Route): string[] {
  return targets.flatMap(({ backend }) => backend?.revision ?? []);
}

/** `Backends` takes any port of a Knative Service, as other routes expect. A front's must match, as for any Service. */
function knativePortProblems(name: string, port: ServicePort, behind: ServicePort | undefined): Problem[] {
  if (!behind) {
    return [{ reason: "BackendNotFound", message: `The Knative Service ${name} has no port ${port.port}; use 80.` }];
  }
  if (protocolOf(port, behind) !== "tcp") return [];
  const message = `Port ${port.port} is served as plain HTTP whatever it declares, because ${name} is a Knative Service.`;
  return [{ reason: "SettingIgnored", message }];
}

function notScaled(target: CoreService | undefined, view: View): Problem[] {
  const workloads = target ? selectedWorkloads(view, target) : [];
  if (workloads.length === 0 || workloads.some(({ object }) => isOptedIn(object))) return [];
  const names = workloads.map(({ ref }) => `${ref.kind} ${ref.name}`).join(", ");
  const message = `Connections are passed on but wake nothing: ${names} lacks the annotation ${ANNOTATIONS.scale}: "true".`;
  return [{ reason: "NotScaled", message }];
}

/** When a Service loses its selector, Kubernetes leaves it the endpoints that it had. */
function strayEndpoints(service: CoreService, view: View): Problem[] {
  const names = otherSlices(view, service).map(({ metadata }) => metadata.name);
  if (names.length === 0) return [];
  const message = `Some connections go past the gateway, to the endpoints in EndpointSlice ${names.join(", ")}. Delete any Endpoints object named ${service.metadata.name}, and then those slices. Until then the workload is not scaled down.`;
  return [{ reason: "OtherEndpoints", message }];
}
