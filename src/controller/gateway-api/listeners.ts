import type { Problem } from "../../model/condition.ts";
import type { View } from "../../model/plan.ts";
import type { Entrance } from "../../model/route.ts";
import { selects } from "../../model/selector.ts";
import { ownService } from "../backends/own-service.ts";
import { type Gateway, GROUP, type Listener, ROUTE_KINDS, type RouteKind } from "./objects.ts";

const DEFAULT_PORTS = [
  { name: "http", port: 80 },
  { name: "https", port: 443 },
];

export function entranceOf({ protocol }: Listener): Entrance | undefined {
  if (protocol === "HTTP") return "http";
  return protocol === "HTTPS" ? "https" : undefined;
}

/** Why a listener is not accepted. Certificates do not count: routes stay attached while one is being issued. */
export function listenerProblem(listener: Listener, gateway: Gateway, view: View): Problem | undefined {
  const entrance = entranceOf(listener);
  if (entrance === undefined) {
    return { reason: "UnsupportedProtocol", message: `Rouse serves HTTP and HTTPS, not ${listener.protocol}.` };
  }
  const ports = (ownService(view)?.spec?.ports ?? DEFAULT_PORTS)
    .filter(({ name, port }) => (port === 443 || name?.startsWith("https") ? "https" : "http") === entrance)
    .map(({ port }) => port);
  if (!ports.includes(listener.port)) {
    const message = `Service rouse has no ${listener.protocol} port ${listener.port}; it has ${ports.join(", ") || "none"}.`;
    return { reason: "PortUnavailable", message };
  }
  if (entrance === "https" && gateway.spec?.tls?.frontend) {
    return { reason: "UnsupportedValue", message: "Rouse does not verify client certificates (spec.tls.frontend)." };
  }
  if (Object.keys(listener.tls?.options ?? {}).length > 0) {
    return { reason: "UnsupportedValue", message: "Rouse takes no tls.options." };
  }
  return undefined;
}

export function supportedKinds(listener: Listener): RouteKind[] {
  if (entranceOf(listener) === undefined) return [];
  const asked = listener.allowedRoutes?.kinds ?? [];
  return ROUTE_KINDS.filter((kind) => asked.length === 0 || asked.some((it) => it.group === GROUP && it.kind === kind));
}

export function allowsNamespace(listener: Listener, gateway: Gateway, namespace: string, view: View): boolean {
  const { from = "Same", selector } = listener.allowedRoutes?.namespaces ?? {};
  if (from === "All") return true;
  if (from === "Same") return namespace === gateway.metadata.namespace;
  // A Namespace that the gateway may not read matches nothing, or a `NotIn` selector would let every namespace in.
  const labels = view.get("Namespace", "", namespace)?.metadata.labels;
  return from === "Selector" && selector !== undefined && labels !== undefined && selects(selector, labels);
}
