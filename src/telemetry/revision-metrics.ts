import type { Faults } from "../model/faults.ts";
import type { RevisionInspector, RevisionReport } from "../model/report.ts";
import { BUCKET_BOUNDS_MS, type Durations, type RevisionStats } from "../model/stats.ts";
import { readRevisions } from "./revision-reports.ts";
import { inSlices } from "./slices.ts";

interface Subject {
  labels: string;
  report: RevisionReport;
  stats: RevisionStats;
}

interface Family {
  name: string;
  type: "counter" | "gauge" | "histogram";
  help: string;
  lines(subject: Subject): string;
}

const STATUS_CLASSES = ["none", "1xx", "2xx", "3xx", "4xx", "5xx"];
const BUCKET_LABELS = [...BUCKET_BOUNDS_MS.map((boundMs) => String(boundMs / 1000)), "+Inf"];

const FAMILIES: Family[] = [
  {
    name: "rouse_requests_total",
    type: "counter",
    help: "Finished requests by status class; none means that the client left first.",
    lines({ labels, stats: { responses } }) {
      if (sum(responses) === 0) return "";
      return responses.map((count, i) => `${this.name}{${labels},code="${STATUS_CLASSES[i]}"} ${count}\n`).join("");
    },
  },
  {
    name: "rouse_failures_total",
    type: "counter",
    help: "Failed requests, and connections to instances that could not be made, by cause.",
    lines({ labels, stats: { failures } }) {
      return Array.from(failures, ([cause, { count }]) => `${this.name}{${labels},cause="${cause}"} ${count}\n`).join(
        "",
      );
    },
  },
  histogram("rouse_request_duration_seconds", "From arrival until the response started.", (stats) => stats.latency),
  histogram("rouse_queue_wait_seconds", "Time in the queue, of the requests that waited.", (stats) => stats.queueWait),
  histogram("rouse_cold_start_duration_seconds", "How long wake-ups from zero took.", (stats) => stats.coldStart),
  counter("rouse_cold_starts_total", "Wake-ups from zero.", (stats) => sum(stats.coldStart.buckets)),
  counter(
    "rouse_probe_failures_total",
    "Failed probes of instances that had been ready.",
    (stats) => stats.probeFailures,
  ),
  counter("rouse_instance_crashes_total", "Exits that nobody asked for.", (stats) => stats.crashes),
  gauge("rouse_requests_in_flight", "Requests that instances are working on.", (report) => report.inFlight),
  gauge("rouse_requests_queued", "Requests that wait for an instance.", (report) => report.queued),
  gauge("rouse_instances_desired", "Instances that the autoscaler wants.", (report) => report.scale.desired),
  gauge("rouse_instances_ready", "Instances that take traffic.", (report) => report.scale.ready),
  gauge("rouse_autoscaler_panic", "1 while the autoscaler is in panic mode.", (report) => Number(report.scale.panic)),
  gauge("rouse_revision_failing", "1 while the revision's Ready is False, unless it is superseded.", (report) =>
    Number(report.ready === "False" && !report.superseded),
  ),
];

/**
 * The per-revision metrics in Prometheus's text format, piece by piece. prom-client would render them in one go, which
 * stalls traffic for over 100 ms at a few thousand series. Nothing is kept, so series go away with their revision.
 */
export async function* revisionMetrics(
  revisions: readonly RevisionInspector[],
  faults: Faults,
): AsyncGenerator<string> {
  const subjects = await readRevisions(revisions, faults, subjectOf);
  for (const family of FAMILIES) {
    yield `\n# HELP ${family.name} ${family.help}\n# TYPE ${family.name} ${family.type}\n`;
    for await (const slice of inSlices(subjects)) yield slice.map((subject) => family.lines(subject)).join("");
  }
}

function subjectOf(revision: RevisionInspector): Subject {
  const report = revision.report();
  // Kubernetes names hold nothing that the format would have to escape.
  const labels = `kind="${report.kind}",namespace="${report.namespace}",revision="${report.name}"`;
  return { labels, report, stats: revision.stats };
}

function counter(name: string, help: string, read: (stats: RevisionStats) => number): Family {
  return { name, type: "counter", help, lines: ({ labels, stats }) => `${name}{${labels}} ${read(stats)}\n` };
}

function gauge(name: string, help: string, read: (report: RevisionReport) => number): Family {
  return { name, type: "gauge", help, lines: ({ labels, report }) => `${name}{${labels}} ${read(report)}\n` };
}

/** Absent until its first observation: most revisions sleep, and a histogram is twelve series. */
function histogram(name: string, help: string, read: (stats: RevisionStats) => Durations): Family {
  function lines({ labels, stats }: Subject): string {
    const { buckets, sumMs } = read(stats);
    if (sum(buckets) === 0) return "";
    let count = 0;
    let text = "";
    for (const [index, inBucket] of buckets.entries()) {
      count += inBucket;
      text += `${name}_bucket{${labels},le="${BUCKET_LABELS[index]}"} ${count}\n`;
    }
    return `${text}${name}_sum{${labels}} ${sumMs / 1000}\n${name}_count{${labels}} ${count}\n`;
  }
  return { name, type: "histogram", help, lines };
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
