// Which Service is a Gateway's.

import { CONTROLLER_NAME } from "../../../manifest/names.ts";
import { ownClass } from "../../../manifest/own-class.ts";
import { isDnsLabel } from "../../../model/addresses/dns.ts";
import type { Labels } from "../../../model/object.ts";
import type { View } from "../../../model/plan.ts";
import type { CoreService } from "../../core/objects.ts";
import { owningGatewayUid } from "../../core/own-service.ts";
import type { Gateway } from "../objects.ts";

/** On a Gateway's Service, it names the controller that made it. The default controller leaves it out. */
const CONTROLLER_ANNOTATION = "gateway.rouse.dev/controller";

/** The annotations that show a Service to be this installation's. */
export function controllerAnnotations(view: View): Labels {
  const { controller } = ownClass(view);
  return controller === CONTROLLER_NAME ? {} : { [CONTROLLER_ANNOTATION]: controller };
}

/** The controller of the installation that made a Gateway's Service. */
export function serviceController({ metadata }: CoreService): string {
  return metadata.annotations?.[CONTROLLER_ANNOTATION] ?? CONTROLLER_NAME;
}

/** A Gateway's name may be longer than a Service's, begin with a digit, or have dots. */
export function serviceName({ metadata: { name } }: Gateway): string {
  const plain = `${name}-rouse`;
  if (isDnsLabel(plain) && /^[a-z]/.test(plain)) return plain;
  return `gateway-${name.replaceAll(".", "-").slice(0, 38)}-${Bun.SHA256.hash(name, "hex").slice(0, 10)}-rouse`;
}

/** The Service that has the name of the Gateway's, whoever made it. */
export function namedService(gateway: Gateway, view: View): CoreService | undefined {
  return view.get<CoreService>("Service", gateway.metadata.namespace ?? "", serviceName(gateway));
}

/** The Service that this installation has made for this Gateway. */
export function serviceOf(gateway: Gateway, view: View): CoreService | undefined {
  const service = namedService(gateway, view);
  if (service === undefined || serviceController(service) !== ownClass(view).controller) return undefined;
  return owningGatewayUid(service) === (gateway.metadata.uid ?? "") ? service : undefined;
}
