import type { Faults } from "../model/faults.ts";
import type { RevisionInspector } from "../model/inspector.ts";
import type { RevisionReport } from "../model/status/report.ts";
import { BUCKET_BOUNDS_MS, type Durations, type RevisionStats } from "../model/status/stats.ts";
import { inSlices } from "../model/util/slices.ts";
import { readRevisions } from "./revision-reports.ts";
import { header, label, type Metric, sample } from "./text-format.ts";

/** A scrape holds this for all revisions at once, so it leaves out their conditions and instances. */
type Figures = Pick<RevisionReport, "inFlight" | "queued" | "scale" | "state" | "ready" | "superseded">;

/** One revision, as a scrape reads it. */
interface RevisionData {
  labels: string;
  report: Figures;
  stats: RevisionStats;
}

interface RevisionMetric extends Metric {
  samples(revision: RevisionData): string;
}

const STATUS_LABELS = ["none", "1xx", "2xx", "3xx", "4xx", "5xx"].map((code) => label("code", code));
const BUCKET_LABELS = [...BUCKET_BOUNDS_MS.map((boundMs) => String(boundMs / 1000)), "+Inf"].map((bound) =>
  label("le", bound),
);

const METRICS: RevisionMetric[] = [
  {
    name: "rouse_requests_total",
    type: "counter",
    help: "Finished requests by status class; none means that the client left first.",
    samples({ labels, stats: { responses } }) {
      if (sum(responses) === 0) return "";
      return responses.map((count, i) => sample(this.name, `${labels},${STATUS_LABELS[i]}`, count)).join("");
    },
  },
  {
    name: "rouse_failures_total",
    type: "counter",
    help: "Failed requests, and connections to instances that could not be made, by cause.",
    samples({ labels, stats: { failures } }) {
      return Array.from(failures, ([cause, { count }]) =>
        sample(this.name, `${labels},${label("cause", cause)}`, count),
      ).join("");
    },
  },
  {
    name: "rouse_mirrored_requests_total",
    type: "counter",
    help: "Copies of requests that mirrors made for the revision, by outcome: sent, or why they were dropped.",
    samples({ labels, stats: { copies } }) {
      return Array.from(copies, ([outcome, count]) =>
        sample(this.name, `${labels},${label("outcome", outcome)}`, count),
      ).join("");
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
  {
    name: "rouse_revision_standby",
    type: "gauge",
    help: "1 while the last instance is on standby, and absent otherwise.",
    samples({ labels, report }) {
      return report.state === "standby" ? sample(this.name, labels, 1) : "";
    },
  },
  gauge("rouse_revision_failing", "1 while the revision's Ready is False, unless it is superseded.", (report) =>
    Number(report.ready === "False" && !report.superseded),
  ),
];

/** The metrics of each revision, piece by piece. Nothing is kept, so series go away with their revision. */
export async function* revisionMetrics(
  revisions: readonly RevisionInspector[],
  faults: Faults,
): AsyncGenerator<string> {
  const all = await readRevisions(revisions, faults, dataOf);
  for (const metric of METRICS) {
    yield `\n${header(metric)}`;
    for await (const slice of inSlices(all)) yield slice.map((revision) => metric.samples(revision)).join("");
  }
}

function dataOf(revision: RevisionInspector): RevisionData {
  const { kind, namespace, name, inFlight, queued, scale, state, ready, superseded } = revision.report();
  const labels = [label("kind", kind), label("namespace", namespace), label("revision", name)].join();
  return { labels, report: { inFlight, queued, scale, state, ready, superseded }, stats: revision.stats };
}

function counter(name: string, help: string, read: (stats: RevisionStats) => number): RevisionMetric {
  return { name, type: "counter", help, samples: ({ labels, stats }) => sample(name, labels, read(stats)) };
}

function gauge(name: string, help: string, read: (report: Figures) => number): RevisionMetric {
  return { name, type: "gauge", help, samples: ({ labels, report }) => sample(name, labels, read(report)) };
}

/** A histogram is left out until its first observation, because it takes twelve series and most revisions sleep. */
function histogram(name: string, help: string, read: (stats: RevisionStats) => Durations): RevisionMetric {
  function samples({ labels, stats }: RevisionData): string {
    const { buckets, sumMs } = read(stats);
    if (sum(buckets) === 0) return "";
    let count = 0;
    let text = "";
    for (const [index, inBucket] of buckets.entries()) {
      count += inBucket;
      text += sample(`${name}_bucket`, `${labels},${BUCKET_LABELS[index]}`, count);
    }
    return text + sample(`${name}_sum`, labels, sumMs / 1000) + sample(`${name}_count`, labels, count);
  }
  return { name, type: "histogram", help, samples };
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
