import type { CoreService } from "../../controller/core/objects.ts";
import { owningGatewayUid } from "../../controller/core/own-service.ts";
import { claimOf, type Slice } from "../../controller/fronts/slices.ts";
import { serviceController } from "../../controller/gateway-api/service/ownership.ts";
import { readFrontFor } from "../../manifest/front.ts";
import { type ApiObject, KINDS } from "../../model/object.ts";
import { type Cluster, nameOf, type Step } from "./cluster.ts";
import type { Target } from "./installation.ts";

/** Turns front Services into ordinary ones. Another installation that serves the namespace takes them over instead. */
export async function frontSteps(cluster: Cluster, target: Target, notes: string[]): Promise<Step[]> {
  const services = await cluster.list<CoreService>(KINDS.Service, target.own.namespaces);
  const byName = new Map(services.map((service) => [nameOf("Service", service), service]));
  return [...byName].flatMap(([name, service]) => {
    const { metadata } = service;
    const behind = readFrontFor(service);
    if (behind === undefined || metadata.deletionTimestamp || !target.isAloneIn(metadata)) return [];
    const spec = ordinarySpec(service, byName.get(nameOf("Service", { metadata: { ...metadata, name: behind } })));
    const run = (): Promise<unknown> => cluster.patch(KINDS.Service, service, { spec });
    if (spec) return { text: `give the front ${name} the selector and target ports of Service ${behind}`, run };
    notes.push(`The front ${name} will lead nowhere, as Service ${behind} has no selector to give it.`);
    return [];
  });
}

/** Deletes Gateways' Services, and the EndpointSlices that lead to the gateway's pods, whose addresses will be reused. */
export async function endpointSteps(cluster: Cluster, target: Target): Promise<Step[]> {
  const isOurs = ({ metadata }: ApiObject): boolean => !metadata.deletionTimestamp && target.wrote(metadata);
  const isOurService = (service: CoreService): boolean =>
    owningGatewayUid(service) !== undefined &&
    serviceController(service) === target.own.controllerName &&
    isOurs(service);
  const isOurSlice = (slice: Slice): boolean => claimOf(slice) !== undefined && isOurs(slice);
  const services = await cluster.list(KINDS.Service, target.own.namespaces, {}, isOurService);
  const slices = await cluster.list(KINDS.EndpointSlice, target.own.namespaces, {}, isOurSlice);
  return [
    ...services.map((service) => cluster.deletion(KINDS.Service, service, ", which is a Gateway's address")),
    ...slices.map((slice) => cluster.deletion(KINDS.EndpointSlice, slice)),
  ];
}

/** What makes a front lead straight to the pods behind it. Its address stays. */
export function ordinarySpec(front: CoreService, behind: CoreService | undefined): CoreService["spec"] {
  const { selector = {}, ports = [] } = behind?.spec ?? {};
  if (Object.keys(selector).length === 0) return undefined;
  return {
    selector,
    ports: front.spec?.ports?.map((own) => {
      const same = ports.find(({ port, protocol }) => port === own.port && protocol === own.protocol);
      return { ...own, targetPort: same?.targetPort ?? own.targetPort };
    }),
  };
}
