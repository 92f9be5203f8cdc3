import type { Inspector } from "../model/inspector.ts";
import type { Gateway, GatewayParts } from "./gateway.ts";

export interface InspectorParts extends Pick<GatewayParts, "platform" | "faults" | "replicas"> {
  apiErrors(): number;
}

/** What the admin API and the metrics may ask of a running gateway. */
export function inspectorOf(gateway: Gateway, { platform, faults, replicas, apiErrors }: InspectorParts): Inspector {
  const { controller, revisions, router, proxy, plannedPorts, ledger, events } = gateway;
  return {
    ready: () => gateway.serving,
    inShutdownDelay: () => proxy.inShutdownDelay,
    leader: () => gateway.leader(),
    routesByObject: () => router.routesByObject(),
    ports: () => plannedPorts.listeners.ports(),
    explain({ headers, ...question }) {
      const byName = new Map(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
      return router.explain({ ...question, header: (name) => byName.get(name) });
    },
    services: () => controller.services(),
    service: (key) => controller.service(key),
    revisions: () => revisions.list(),
    revision: (key) => revisions.get(key),
    objects: () => controller.reports.list(),
    object: (key) => controller.reports.get(key),
    fileMistakes: () => platform.fileMistakes?.() ?? [],
    savings: (wanted) => ledger.reports(wanted),
    counters() {
      const { connections: openConnections, ...others } = proxy.counters();
      return {
        ...others,
        ...replicas.peers.counters(),
        openConnections,
        faults: faults.counts,
        apiErrors: apiErrors(),
      };
    },
    subscribe: (listener) => events.subscribe(listener),
  };
}
