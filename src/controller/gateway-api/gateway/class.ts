import { ownClass } from "../../../manifest/own-class.ts";
import type { Plan, View } from "../../../model/plan.ts";
import { statusWrites } from "../../status.ts";
import type { GatewayClass } from "../objects.ts";
import { NO_PARAMETERS } from "../served-gateway.ts";
import { stamped, verdict } from "../status.ts";
import { supportedFeatures } from "./features.ts";

export function planGatewayClass(gatewayClass: GatewayClass, view: View): Plan {
  const { spec, status } = gatewayClass;
  if (spec?.controllerName !== ownClass(view).controller) return {};
  const accepted = verdict("Accepted", spec.parametersRef ? NO_PARAMETERS : undefined);
  const conditions = stamped([accepted], status?.conditions, gatewayClass, view.nowMs);
  const features = spec.parametersRef ? undefined : supportedFeatures(view.settings);
  return { writes: statusWrites("GatewayClass", gatewayClass, { conditions, supportedFeatures: features }) };
}
