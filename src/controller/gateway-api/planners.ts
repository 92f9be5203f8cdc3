import type { Planner } from "../../model/plan.ts";
import { withAuthServices } from "../backends/auth-services.ts";
import { planBackendTlsPolicy } from "./backend-tls/policy-status.ts";
import { planGatewayClass } from "./gateway/class.ts";
import { planGateway } from "./gateway/plan.ts";
import { planListenerSet } from "./listener-set/plan.ts";
import { type GatewayRoute, ROUTE_KINDS } from "./objects.ts";
import { planGatewayRoute } from "./route/plan.ts";

export const GATEWAY_API_PLANNERS: Planner[] = withAuthServices([
  { kind: "GatewayClass", plan: planGatewayClass },
  { kind: "Gateway", plan: planGateway },
  { kind: "ListenerSet", plan: planListenerSet },
  ...ROUTE_KINDS.map(
    (kind): Planner<GatewayRoute> => ({ kind, plan: (route, view) => planGatewayRoute(kind, route, view) }),
  ),
  { kind: "BackendTLSPolicy", plan: planBackendTlsPolicy },
]);
