import { readdir } from "node:fs/promises";
import { Counter, Gauge, Registry } from "prom-client";
import type { Faults } from "../model/faults.ts";
import type { Inspector } from "../model/report.ts";
import { VERSION } from "../version.ts";
import { revisionMetrics } from "./revision-metrics.ts";

export const METRICS_CONTENT_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

/** One scrape in Prometheus's text format, piece by piece. Every figure is read now: the request path only counts. */
export async function* scrape(inspector: Inspector, faults: Faults): AsyncGenerator<string> {
  const registry = new Registry();
  addGatewayMetrics(registry, inspector);
  await addProcessMetrics(registry);
  yield await registry.metrics();
  yield* revisionMetrics(inspector.revisions(), faults);
}

function addGatewayMetrics(registry: Registry, inspector: Inspector): void {
  const counts = inspector.counters();
  gauge(registry, "rouse_build_info", "Always 1; the label is the version.", ["version"]).set({ version: VERSION }, 1);
  gauge(registry, "rouse_ready", "1 while this replica takes traffic.").set(Number(inspector.ready()));
  gauge(registry, "rouse_leader", "1 on the replica that reconciles and scales.").set(Number(inspector.leader()));
  gauge(registry, "rouse_open_connections", "Open client connections.").set(counts.openConnections);
  gauge(registry, "rouse_open_requests", "Requests and tunnels that wait or run.").set(counts.openRequests);
  gauge(registry, "rouse_buffered_bytes", "Bytes of requests and responses held in memory.").set(counts.bufferedBytes);
  gauge(registry, "rouse_peers", "Other replicas that this one knows of.").set(counts.peers);
  gauge(registry, "rouse_peers_heard", "Other replicas whose reports arrive.").set(counts.peersHeard);
  const unreachable = gauge(registry, "rouse_peers_unreachable", "Other replicas that stay out of reach.", ["port"]);
  for (const [port, count] of Object.entries(counts.peersUnreachable)) unreachable.set({ port }, count);
  const totals = [
    ["rouse_accepted_connections_total", "Client connections that were accepted.", counts.acceptedConnections],
    ["rouse_refused_connections_total", "Client connections that were over a limit.", counts.refusedConnections],
    ["rouse_retries_total", "Times that a request was sent again or went back to its queue.", counts.retries],
    ["rouse_api_errors_total", "Failed calls to the Kubernetes API.", counts.apiErrors],
  ] as const;
  for (const [name, help, count] of totals) counter(registry, name, help).inc(count);
  const labelled = [
    ["rouse_gateway_errors_total", "The gateway's own answers, by code.", "error", counts.errors],
    ["rouse_gateway_failures_total", "Failures of all revisions and of none, by cause.", "cause", counts.failures],
    ["rouse_faults_total", "Unexpected errors that were caught, by kind of work.", "area", counts.faults],
    ["rouse_peer_failures_total", "Connections to other replicas that failed.", "cause", counts.peerFailures],
    [
      "rouse_peer_rejections_total",
      "Connections from or to replicas that were rejected.",
      "cause",
      counts.peerRejections,
    ],
  ] as const;
  for (const [name, help, label, byValue] of labelled) {
    const family = counter(registry, name, help, [label]);
    for (const [value, count] of Object.entries(byValue)) family.inc({ [label]: value }, count);
  }
}

/** Not prom-client's default set: its heap metrics stall every scrape, and those of the collector are Node's. */
async function addProcessMetrics(registry: Registry): Promise<void> {
  const { user, system } = process.cpuUsage();
  counter(registry, "process_cpu_seconds_total", "User and system CPU time.").inc((user + system) / 1e6);
  gauge(registry, "process_start_time_seconds", "When the process started.").set(performance.timeOrigin / 1000);
  try {
    const residentBytes = process.memoryUsage.rss();
    gauge(registry, "process_resident_memory_bytes", "Resident memory.").set(residentBytes);
    const descriptors = await readdir("/dev/fd");
    gauge(registry, "process_open_fds", "Open file descriptors.").set(descriptors.length);
  } catch {
    // Reading either takes a descriptor, and the rest of the scrape matters most when none is left.
  }
}

function gauge(registry: Registry, name: string, help: string, labelNames: string[] = []): Gauge {
  return new Gauge({ name, help, labelNames, registers: [registry] });
}

function counter(registry: Registry, name: string, help: string, labelNames: string[] = []): Counter {
  return new Counter({ name, help, labelNames, registers: [registry] });
}
