// The ports of Service `rouse`, for the Gateways that share it.
import type { Problem } from "../../../model/condition.ts";
import type { View } from "../../../model/plan.ts";
import type { ListenerPort } from "../../../model/routing/listener.ts";
import { isAllocatedPort } from "../../../model/routing/opened-port.ts";
import { isTcp, type ServicePort } from "../../core/objects.ts";
import { publicService } from "../../core/own-service.ts";
import { type Listener, servedProtocol } from "../objects.ts";

const INSTALLED_PORTS: ServicePort[] = [
  { name: "http", port: 80 },
  { name: "https", port: 443 },
];

function portsOfProtocol(listener: Listener, view: View): ServicePort[] {
  return (publicService(view)?.spec?.ports ?? INSTALLED_PORTS).filter(
    ({ name, port }) => (port === 443 || name?.startsWith("https") ? "https" : "http") === servedProtocol(listener),
  );
}

export function unavailablePort(listener: Listener, view: View): Problem | undefined {
  const ports = portsOfProtocol(listener, view).map(({ port }) => port);
  if (ports.includes(listener.port)) return undefined;
  const message = `Service rouse has no ${listener.protocol} port ${listener.port}; it has ${ports.join(", ") || "none"}. Add the port there, or give the Gateway a Service of its own with --service-per-gateway.`;
  return { reason: "PortUnavailable", message };
}

function targetPortOf(listener: Listener, view: View): ServicePort["targetPort"] {
  return portsOfProtocol(listener, view).find((it) => it.port === listener.port && isTcp(it))?.targetPort;
}

/** The port to open for a listener, if Service `rouse` leads its port to one that the gateway does not have anyway. */
export function sharedPort(listener: Listener, view: View): ListenerPort | undefined {
  const { port } = listener;
  const protocol = servedProtocol(listener);
  const gatewayPort = targetPortOf(listener, view);
  const { fixedPorts } = view.settings;
  if (!protocol || typeof gatewayPort !== "number" || !fixedPorts) return undefined;
  // The gateway gives out the allocated ports by itself, so on each replica another Service might have one first.
  if (gatewayPort in fixedPorts || isAllocatedPort(gatewayPort)) return undefined;
  return { entrance: `shared:${port}`, protocol, port, gatewayPort };
}

/** Why this replica does not serve a listener at the port to which Service `rouse` leads it. */
export function unopenedPort(listener: Listener, view: View): Problem | undefined {
  const opened = sharedPort(listener, view);
  const why = opened
    ? view.portServers().problem(opened.gatewayPort, opened.entrance)?.message
    : reservedTarget(targetPortOf(listener, view), view);
  return why ? { reason: "PortUnavailable", message: `Port ${listener.port} is not served: ${why}.` } : undefined;
}

function reservedTarget(target: ServicePort["targetPort"], view: View): string | undefined {
  const fixed = Object.entries(view.settings.fixedPorts ?? {});
  const name = fixed.find(([port, name]) => Number(port) === target || name === target)?.[1];
  if (name === "http" || name === "https") return undefined;
  if (name) return `its targetPort ${target} is the gateway's ${name} port, which Service rouse should not publish`;
  if (typeof target !== "number" || !isAllocatedPort(target)) return undefined;
  return `its targetPort ${target} is one of those that Rouse gives to fronts and Gateways' Services`;
}
