// The part of a Gateway's plan that concerns the Service through which clients reach it.
import { ANNOTATIONS } from "../../../manifest/names.ts";
import type { Problem } from "../../../model/condition.ts";
import { GATEWAY_SERVICE_TYPES } from "../../../model/defaults.ts";
import { namespacedName, refOf } from "../../../model/object.ts";
import type { View } from "../../../model/plan.ts";
import type { Repair, Write } from "../../../model/platform.ts";
import { gatewayEntrance, type ListenerPort } from "../../../model/routing/listener.ts";
import type { CoreService } from "../../core/objects.ts";
import { owningGatewayUid, publicService } from "../../core/own-service.ts";
import { NO_GATEWAY_ADDRESS, SlicePlan } from "../../fronts/slice-plan.ts";
import { deletions, ownSlices } from "../../fronts/slices.ts";
import { ignoredSettings } from "../../status.ts";
import type { Gateway, GatewayAddress } from "../objects.ts";
import { hasOwnService, statusAddresses, unsupportedAddress, unusableAddresses } from "./addresses.ts";
import { nameLabels, reservedMetadata, servicePort, serviceWrites } from "./manifest.ts";
import { namedService, serviceController, serviceName, serviceOf } from "./ownership.ts";

type WantedPort = Pick<ListenerPort, "port" | "protocol">;

interface ServicePlan {
  /** The wanted ports that have a gateway port by now. None for a Gateway that shares Service `rouse`. */
  ports: Omit<ListenerPort, "listeners">[];
  /** Why clients cannot reach a wanted port yet, by its number. */
  pending: Map<number, Problem>;
  addresses: GatewayAddress[];
  /** For the Gateway's condition `Accepted`. */
  unaccepted?: Problem;
  /** For the Gateway's condition `Programmed`. */
  unprogrammed?: Problem;
  writes: Write[];
  repairs: Repair[];
  warnings: Problem[];
}

const REQUEST_ADVICE =
  "Only a load balancer can give it. Rouse asks for the first IP address, and some need an annotation.";

/** `wanted` has each port on which the Gateway has an accepted listener, once. */
export function planGatewayService(gateway: Gateway, wanted: readonly WantedPort[], view: View): ServicePlan {
  const plan = hasOwnService(gateway, view) ? planOwn(gateway, wanted, view) : planShared(gateway, view);
  const unaccepted = unsupportedAddress(gateway);
  return unaccepted ? { ...plan, unaccepted, unprogrammed: { ...unaccepted, reason: "Invalid" } } : plan;
}

/**
 * The writes for a Gateway that is not served through a Service of its own, in case it was. A deleted load balancer's
 * address is lost, so the Service stays if the cause may be a slip: the flag is off, or the Gateway's class is missing.
 */
export function releaseService(gateway: Gateway, view: View): Write[] {
  const service = serviceOf(gateway, view);
  if (service === undefined) return [];
  const hasClass = view.getSpec("GatewayClass", "", gateway.spec?.gatewayClassName ?? "") !== undefined;
  const { uid, deletionTimestamp } = service.metadata;
  const deletes = view.settings.servicePerGateway && hasClass && deletionTimestamp === undefined;
  const writes = deletions(ownSlices(view, service));
  return deletes ? [...writes, { op: "delete", ref: refOf("Service", service), uid }] : writes;
}

function planShared(gateway: Gateway, view: View): ServicePlan {
  const addresses = statusAddresses(publicService(view));
  const advice = view.settings.servicePerGateway
    ? "A Gateway that names addresses shares that Service if it has one of them, or none yet."
    : "For other addresses, the gateway needs --service-per-gateway.";
  const { labels, annotations } = gateway.spec?.infrastructure ?? {};
  const unread = [
    ...(Object.keys(labels ?? {}).length > 0 ? ["infrastructure.labels"] : []),
    ...(Object.keys(annotations ?? {}).length > 0 ? ["infrastructure.annotations"] : []),
    ...(gateway.metadata.annotations?.[ANNOTATIONS.serviceType] === undefined ? [] : [ANNOTATIONS.serviceType]),
  ];
  const warnings = ignoredSettings(unread, "the Gateway shares Service rouse, and has no Service of its own");
  if (!view.settings.servicePerGateway && serviceOf(gateway, view)) {
    const message = `Service ${serviceName(gateway)} leads nowhere without --service-per-gateway. Delete it to give up its load balancer.`;
    warnings.push({ reason: "ServiceUnused", message });
  }
  const unprogrammed = unusableAddresses(gateway, "rouse", addresses, advice);
  const writes = releaseService(gateway, view);
  return { ports: [], pending: new Map(), addresses, unprogrammed, writes, repairs: [], warnings };
}

function planOwn(gateway: Gateway, wanted: readonly WantedPort[], view: View): ServicePlan {
  const name = serviceName(gateway);
  const service = serviceOf(gateway, view);
  const type =
    gateway.metadata.annotations?.[ANNOTATIONS.serviceType] ??
    view.settings.gatewayServiceType ??
    GATEWAY_SERVICE_TYPES[0];
  const obstacle = typeProblem(type) ?? nameProblem(gateway, view);
  // No load balancer is made for an invalid Gateway, but one that exists is kept.
  const needed = service || (wanted.length > 0 && !unsupportedAddress(gateway) && !gateway.metadata.deletionTimestamp);
  const numbers = wanted.map(({ port }) => port);
  const changes = needed && !obstacle ? serviceWrites(gateway, type, numbers, service, view) : [];

  const slices = planSlices(gateway, service, wanted, view);
  const writes = service?.metadata.deletionTimestamp ? [] : [...slices.writes, ...changes];
  const blocked = obstacle ?? (writes.length > 0 ? refusal(gateway, view) : undefined);
  const pending = new Map(slices.unserved.map((port) => [port, blocked ?? slices.warnings[0] ?? opening(name, port)]));
  const addresses = statusAddresses(service);
  const unassigned = {
    reason: "AddressNotAssigned",
    message: `Service ${name} waits for its load balancer. If the cluster has none, choose another type with the annotation ${ANNOTATIONS.serviceType}.`,
  };
  // A port that only ListenerSets name shows in their status, so that one tenant cannot affect another's.
  const [waiting] = (gateway.spec?.listeners ?? []).flatMap(({ port }) => pending.get(port) ?? []);
  const unprogrammed =
    blocked ??
    (service && unusableAddresses(gateway, name, addresses, REQUEST_ADVICE)) ??
    (waiting && { ...waiting, reason: "Pending" }) ??
    (addresses.length === 0 ? unassigned : undefined);
  const warnings = [...reservedMetadata(gateway), ...slices.warnings, ...(obstacle ? [obstacle] : [])];
  return { ports: slices.ports, pending, addresses, unprogrammed, writes, repairs: slices.repairs, warnings };
}

function planSlices(
  gateway: Gateway,
  service: CoreService | undefined,
  wanted: readonly WantedPort[],
  view: View,
): Pick<ServicePlan, "ports" | "writes" | "repairs" | "warnings"> & { unserved: number[] } {
  const servers = view.portServers();
  if (service === undefined || !servers.reachable) {
    const warnings = servers.reachable ? [] : [NO_GATEWAY_ADDRESS];
    return { ports: [], writes: [], repairs: [], warnings, unserved: wanted.map(({ port }) => port) };
  }
  const slices = new SlicePlan(view, service, servers, nameLabels(gateway));
  const ports: ServicePlan["ports"] = [];
  const unserved: number[] = [];
  for (const { port, protocol } of wanted) {
    const entrance = gatewayEntrance(namespacedName(gateway), port);
    const gatewayPort = slices.add(servicePort(port), entrance);
    if (gatewayPort !== undefined) ports.push({ entrance, protocol, port, gatewayPort });
    const published = service.spec?.ports?.some(({ name }) => name === servicePort(port).name);
    if (!published || !slices.isServed(port)) unserved.push(port);
  }
  return { ports, writes: slices.writes, repairs: slices.repairs, warnings: slices.problems, unserved };
}

function typeProblem(type: string): Problem | undefined {
  if (GATEWAY_SERVICE_TYPES.some((known) => known === type)) return undefined;
  const message = `${ANNOTATIONS.serviceType} must be one of ${GATEWAY_SERVICE_TYPES.join(", ")}, not ${JSON.stringify(type.slice(0, 40))}.`;
  return { reason: "Invalid", message };
}

function nameProblem(gateway: Gateway, view: View): Problem | undefined {
  const service = namedService(gateway, view);
  if (!service || serviceOf(gateway, view)) return undefined;
  const message =
    owningGatewayUid(service) === gateway.metadata.uid
      ? `Service ${serviceName(gateway)} belongs to the controller ${serviceController(service)}, which served this Gateway before. If that does not delete it, delete it yourself.`
      : `Service ${serviceName(gateway)} exists, and Rouse did not make it for this Gateway. Delete it, or give the Gateway another name.`;
  return { reason: "NoResources", message };
}

function refusal(gateway: Gateway, view: View): Problem | undefined {
  const cause = view.refusedWrite(refOf("Gateway", gateway));
  if (cause === undefined) return undefined;
  const message = `Rouse cannot write Service ${serviceName(gateway)} or its EndpointSlices: ${cause}. If it lacks the right, install it with --service-per-gateway.`;
  return { reason: "NoResources", message };
}

function opening(name: string, port: number): Problem {
  return { reason: "Pending", message: `Port ${port} of Service ${name} leads to no replica of the gateway yet.` };
}
