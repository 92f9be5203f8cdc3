import type { Child } from "hono/jsx/dom";
import type { JSX } from "hono/jsx/dom/jsx-runtime";
import { nextStep } from "../../src/model/status/next-step.ts";
import type { RevisionHistory, RevisionReport } from "../../src/model/status/report.ts";
import { predictionText } from "../../src/reports/prediction.ts";
import { formatSpan } from "../../src/reports/savings-wording.ts";
import { describeStandby } from "../../src/reports/standby.ts";
import { describeTls, formatTime, instanceRow, wakeUpRow } from "../../src/reports/wording.ts";
import type { Diagnosis, WorkloadDetail } from "../../src/reports/workload-report.ts";
import { serverNowMs } from "./api.ts";
import { CHART_SECONDS, Chart } from "./chart.tsx";
import { ColdStarts } from "./cold-starts.tsx";
import { Badge, Conditions, Facts, ObjectLink, Table } from "./parts.tsx";
import { Verdicts } from "./problems.tsx";
import { lastSeconds } from "./seconds.ts";

interface RevisionProps {
  revision: WorkloadDetail["revisions"][number];
  sinceMs: number;
  /** What the page says already. Absent until that is known. */
  problemsAbove?: Diagnosis[];
}

export function Revision({ revision, sinceMs, problemsAbove }: RevisionProps): JSX.Element {
  const { scale, instances, history, failures = [] } = revision;
  const isKnative = revision.kind === "Revision";
  const failureRows = failures.map((it) => [formatTime(it.lastAtMs), it.count, it.cause, it.instance, it.message]);
  return (
    <section class="card" aria-label={`${revision.kind} ${revision.name}`}>
      <header>
        <h2>{isKnative ? <ObjectLink object={revision} /> : "Scale"}</h2>
        {isKnative ? <Badge state={revision.state} /> : null}
        {scale.panic ? <span class="badge waking">panic</span> : null}
        <span class="aside">
          <b>{revision.inFlight}</b> in flight · <b>{revision.queued}</b> queued · <b>{scale.ready}</b> of{" "}
          <b>{scale.desired}</b> ready
        </span>
      </header>
      <Verdicts problems={problemsAbove ? verdictOf(revision, problemsAbove) : []} />
      <Facts facts={factsOf(revision)} />
      {history ? <Charts history={history} sinceMs={sinceMs} /> : null}
      <Table
        title="Instances"
        header={["Name", "State", "Address", "Protocol", "In flight", "Restarts"]}
        rows={instances.map(instanceRow)}
      />
      <Table
        title="Failed requests on this replica"
        header={["Last", "Count", "Cause", "Instance", "What"]}
        rows={failureRows}
      />
      {history ? <History history={history} /> : null}
      <Conditions conditions={revision.conditions} />
    </section>
  );
}

function verdictOf(revision: RevisionReport, above: Diagnosis[]): Diagnosis[] {
  const { ready, reason, message } = revision;
  const step = nextStep(revision);
  if (!step || above.some((it) => it.nextStep === step)) return [];
  return [{ severity: ready === "False" ? "error" : "warning", reason, message, nextStep: step }];
}

function factsOf(revision: RevisionReport): Record<string, Child> {
  const { scale, dependencies = [], schedule, awakeUntilMs = 0, standby, standbyForMs, prediction, tls } = revision;
  const nowMs = serverNowMs();
  const period = standbyForMs === "always" ? "always" : standbyForMs && `for ${formatSpan(standbyForMs / 1_000)}`;
  return {
    Why: scale.reason,
    "Depends on": dependencies.length > 0 && (
      <span class="links">
        {dependencies.map((dependency) => (
          <ObjectLink object={dependency} />
        ))}
      </span>
    ),
    Schedule: schedule?.join("; "),
    "Awake until": awakeUntilMs > nowMs && new Date(awakeUntilMs).toLocaleString(),
    Standby: standby ? describeStandby(standby, nowMs) : period && `${period} once it is idle`,
    Prediction: prediction && predictionText(prediction, nowMs),
    TLS: tls?.map(describeTls).join("; "),
  };
}

function Charts({ history, sinceMs }: { history: RevisionHistory; sinceMs: number }): JSX.Element {
  const samples = lastSeconds(CHART_SECONDS, history, sinceMs, serverNowMs());
  return (
    <div class="charts">
      <Chart
        title="Load"
        samples={samples}
        series={[
          ["concurrency", "at once"],
          ["requests", "per second"],
        ]}
      />
      <Chart title="Queue" samples={samples} series={[["queued", "waiting"]]} />
      <Chart
        title="Instances"
        samples={samples}
        series={[
          ["ready", "ready"],
          ["desired", "desired"],
        ]}
      />
    </div>
  );
}

/** All that the gateway keeps, the latest first. */
function History({ history: { wakeUps, coldStarts, decisions } }: { history: RevisionHistory }): JSX.Element {
  const scales = decisions.map(({ atMs, from, to, reason }) => [formatTime(atMs), `${from}\u00a0→\u00a0${to}`, reason]);
  return (
    <div class="stack">
      <Table title="Wake-ups" header={["Time", "Ready after", "Woken by"]} rows={wakeUps.map(wakeUpRow).reverse()} />
      <ColdStarts starts={coldStarts.toReversed()} />
      <Table title="Scale decisions" header={["Time", "Scale", "Why"]} rows={scales.reverse()} />
    </div>
  );
}
