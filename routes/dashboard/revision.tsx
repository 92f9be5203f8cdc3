import type { JSX } from "hono/jsx/dom/jsx-runtime";
import type { RevisionHistory, RevisionReport } from "../../src/model/report.ts";
import { predictionText } from "../../src/reports/prediction.ts";
import type { RouteReport } from "../../src/reports/route-report.ts";
import { describeStandby } from "../../src/reports/standby.ts";
import { describeMatch, formatTime, instanceRow, wakeUpRow } from "../../src/reports/wording.ts";
import { serverNowMs } from "./api.ts";
import { Chart } from "./chart.tsx";
import { ColdStarts } from "./cold-starts.tsx";
import { Badge, Conditions, Table, Verdict } from "./parts.tsx";
import { lastSeconds } from "./seconds.ts";
import { keyOf } from "./store.ts";
import { usePoll } from "./use-poll.ts";

const LIVE_MS = 1_000;
const ROUTES_MS = 10_000;
const CHART_SECONDS = 120;
const RECENT = 5;
const NO_HISTORY: RevisionHistory = { decisions: [], wakeUps: [], coldStarts: [], samples: [], scaleChanges: [] };

export function Revision({ listed }: { listed: RevisionReport }): JSX.Element {
  const path = `v1/revisions/${listed.namespace}/${listed.name}`;
  // The load is polled, because it changes with every request, which is too often for the event stream.
  const revision = usePoll<RevisionReport>(`${path}?kind=${listed.kind}`, LIVE_MS) ?? listed;
  const history = usePoll<RevisionHistory>(`${path}/history?kind=${listed.kind}`, LIVE_MS) ?? NO_HISTORY;
  const { scale, instances } = revision;
  const samples = lastSeconds(CHART_SECONDS, history, scale, serverNowMs());
  const decisions = history.decisions.slice(-RECENT).reverse();
  // During an upgrade, a replica of the release before may answer, which records no wake-ups.
  const wakeUps = (history.wakeUps ?? []).slice(-RECENT).reverse();
  return (
    <section class="card" aria-label={`${revision.kind} ${revision.name}`}>
      <header>
        <h2>{revision.name}</h2>
        <Badge state={revision.state} />
        {scale.panic ? <span class="badge waking">panic</span> : null}
        <span class="figures">
          <b>{revision.inFlight}</b> in flight · <b>{revision.queued}</b> queued · <b>{scale.ready}</b> of{" "}
          <b>{scale.desired}</b> ready
        </span>
      </header>
      <p class="muted">
        {revision.kind} in {revision.namespace}
        {scale.reason ? ` · ${scale.reason}` : ""}
      </p>
      {revision.standby ? <p class="muted">On standby {describeStandby(revision.standby, serverNowMs())}</p> : null}
      {revision.prediction ? (
        <p class="muted">Prediction: {predictionText(revision.prediction, serverNowMs())}</p>
      ) : null}
      <Verdict report={revision} />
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
      <Table title="Wake-ups" header={["Time", "Ready after", "Woken by"]} rows={wakeUps.map(wakeUpRow)} />
      <ColdStarts starts={history.coldStarts.slice(-RECENT).reverse()} />
      <Table
        title="Scale decisions"
        header={["Time", "Scale", "Why"]}
        rows={decisions.map(({ atMs, from, to, reason }) => [formatTime(atMs), `${from}\u00a0→\u00a0${to}`, reason])}
      />
      <Table
        title="Instances"
        header={["Name", "State", "Address", "Protocol", "In flight", "Restarts"]}
        rows={instances.map(instanceRow)}
      />
      <Conditions report={revision} />
    </section>
  );
}

export function RoutesTo({ revision }: { revision: RevisionReport }): JSX.Element {
  const routes = usePoll<{ items: RouteReport[] }>(`v1/routes?revision=${keyOf(revision)}&limit=20`, ROUTES_MS)?.items;
  const rows = routes?.map((it) => [it.host || "any host", describeMatch(it), `${it.kind} ${it.namespace}/${it.name}`]);
  return (
    <section class="card" aria-label="Routes">
      {rows?.length === 0 ? <p class="muted">No route leads here.</p> : null}
      <Table title="Routes that lead here" header={["Host", "Match", "From"]} rows={rows ?? []} />
    </section>
  );
}
