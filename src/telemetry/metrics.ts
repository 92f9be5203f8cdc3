import { readdir } from "node:fs/promises";
import type { Faults } from "../model/faults.ts";
import type { Inspector } from "../model/inspector.ts";
import type { FrontCounters } from "../model/routing/front.ts";
import { VERSION } from "../version.ts";
import { revisionMetrics } from "./revision-metrics.ts";
import { savingsMetrics } from "./savings-metrics.ts";
import { header, label, type Metric, sample } from "./text-format.ts";

/** A single number, or a number for each value of one label. */
type Values = number | [label: string, byValue: Record<string, number>];

/** One scrape in Prometheus's text format, piece by piece. Every figure is read now: the request path only counts. */
export async function* scrape(inspector: Inspector, faults: Faults): AsyncGenerator<string> {
  yield [...gatewayMetrics(inspector), ...(await processMetrics())].join("\n");
  yield* revisionMetrics(inspector.revisions(), faults);
  yield* savingsMetrics(await inspector.savings());
}

function gatewayMetrics(inspector: Inspector): string[] {
  const counts = inspector.counters();
  return [
    gauge("rouse_build_info", "Always 1; the label is the version.", ["version", { [VERSION]: 1 }]),
    gauge("rouse_ready", "1 while this replica takes traffic.", Number(inspector.ready())),
    gauge("rouse_leader", "1 on the replica that reconciles and scales.", Number(inspector.leader())),
    gauge("rouse_open_connections", "Open client connections.", counts.openConnections),
    gauge("rouse_open_requests", "Requests and tunnels that wait or run.", counts.openRequests),
    gauge("rouse_buffered_bytes", "Bytes of requests and responses held in memory.", counts.bufferedBytes),
    gauge("rouse_peers", "Other replicas that this one knows of.", counts.peers),
    gauge("rouse_peers_heard", "Other replicas whose reports arrive.", counts.peersHeard),
    gauge("rouse_peers_unreachable", "Other replicas that stay out of reach.", ["port", counts.peersUnreachable]),
    counter("rouse_accepted_connections_total", "Client connections that were accepted.", counts.acceptedConnections),
    counter("rouse_refused_connections_total", "Client connections that were over a limit.", counts.refusedConnections),
    counter("rouse_retries_total", "Times that a request was sent again or went back to its queue.", counts.retries),
    counter("rouse_api_errors_total", "Failed calls to the Kubernetes API.", counts.apiErrors),
    counter("rouse_gateway_errors_total", "The gateway's own answers, by code.", ["error", counts.errors]),
    counter("rouse_gateway_failures_total", "Failures of all revisions and of none, by cause.", [
      "cause",
      counts.failures,
    ]),
    counter("rouse_faults_total", "Unexpected errors that were caught, by kind of work.", ["area", counts.faults]),
    counter("rouse_peer_failures_total", "Connections to other replicas that failed.", ["cause", counts.peerFailures]),
    counter("rouse_peer_rejections_total", "Connections from or to replicas that were rejected.", [
      "cause",
      counts.peerRejections,
    ]),
    ...frontMetrics(counts.fronts),
  ];
}

function frontMetrics(fronts: FrontCounters[]): string[] {
  const labelsOf = ({ namespace, service, port }: FrontCounters): string =>
    [label("namespace", namespace), label("service", service), label("port", String(port))].join();
  const byFront = (metric: Metric, count: "open" | "accepted"): string =>
    header(metric) + fronts.map((front) => sample(metric.name, labelsOf(front), front[count])).join("");
  return [
    byFront(
      { name: "rouse_front_open_connections", type: "gauge", help: "Open connections to a front Service." },
      "open",
    ),
    byFront(
      { name: "rouse_front_connections_total", type: "counter", help: "Accepted connections to a front Service." },
      "accepted",
    ),
  ];
}

async function processMetrics(): Promise<string[]> {
  const { user, system } = process.cpuUsage();
  const metrics = [
    counter("process_cpu_seconds_total", "User and system CPU time.", (user + system) / 1e6),
    gauge("process_start_time_seconds", "When the process started.", performance.timeOrigin / 1000),
  ];
  try {
    metrics.push(gauge("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss()));
    metrics.push(gauge("process_open_fds", "Open file descriptors.", (await readdir("/dev/fd")).length));
  } catch {
    // Reading either of these takes a file descriptor. When none is left, the rest of the scrape is needed most.
  }
  return metrics;
}

function gauge(name: string, help: string, values: Values): string {
  return render({ name, type: "gauge", help }, values);
}

function counter(name: string, help: string, values: Values): string {
  return render({ name, type: "counter", help }, values);
}

function render(metric: Metric, values: Values): string {
  if (typeof values === "number") return header(metric) + sample(metric.name, "", values);
  const [labelName, byValue] = values;
  const samples = Object.entries(byValue).map(([value, count]) => sample(metric.name, label(labelName, value), count));
  return header(metric) + samples.join("");
}
