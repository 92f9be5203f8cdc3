import type { JSX } from "hono/jsx/dom/jsx-runtime";
import type { ObjectName, ServiceReport } from "../../src/model/status/report.ts";
import { nameKey } from "../../src/reports/wording.ts";
import type { ProblemReport, WorkloadDetail } from "../../src/reports/workload-report.ts";
import { linkTo, parseAddress } from "./address.ts";
import { withQuery } from "./api.ts";
import { GatewaysPage } from "./gateways.tsx";
import { type Page, usePages } from "./list.tsx";
import { Badge, Card, Conditions, Empty, kindAndNamespace, ObjectLink, Table, Url, whenLoaded } from "./parts.tsx";
import { Verdicts } from "./problems.tsx";
import { Revision } from "./revision.tsx";
import { ROUTES_MS, ROUTES_ON_PAGE, type RoutePage, RouteRows } from "./routes.tsx";
import { WorkloadSavings } from "./savings.tsx";
import { statusOf, usePoll } from "./use-poll.ts";

const LIVE_MS = 1_000;

interface ObjectProps {
  object: ObjectName;
  ready: boolean;
}

export function ObjectPage({ object, ready }: ObjectProps): JSX.Element {
  const { tab } = parseAddress(linkTo(object));
  if (tab === "workloads") return <WorkloadPage object={object} ready={ready} />;
  return (
    <div class="stack">
      <Heading object={object} />
      {tab === "gateways" ? (
        <GatewaysPage filters={{ ...object }} ready={ready} />
      ) : (
        <RoutingObject object={object} ready={ready} />
      )}
    </div>
  );
}

function RoutingObject({ object, ready }: ObjectProps): JSX.Element {
  const problems = useProblems(object);
  return (
    <div class="stack">
      <Verdicts problems={problems ?? []} />
      <Routes
        problemsAbove={problems}
        query={{ ...object }}
        ready={ready}
        none="Rouse serves no route of this object."
      />
    </div>
  );
}

function WorkloadPage({ object, ready }: ObjectProps): JSX.Element {
  const { kind, namespace, name } = object;
  const poll = usePoll<WorkloadDetail>(withQuery(`v1/workloads/${namespace}/${name}`, { kind }), LIVE_MS);
  const missing = statusOf(poll) === 404;
  const problems = useProblems(object);
  const workload = poll.value;
  return (
    <div class="stack">
      <Heading object={object} workload={workload} />
      <Verdicts problems={problems ?? []} />
      {/* A front Service is no workload, but has routes. */}
      {missing && kind !== "Service" ? (
        <Empty ready={ready}>Rouse scales no workload of this name, and routes to none.</Empty>
      ) : null}
      {missing ? null : whenLoaded(poll, (value) => <Workload object={object} workload={value} problems={problems} />)}
      {workload || kind === "Service" ? (
        <Routes
          problemsAbove={problems}
          query={kind === "Revision" ? { revision: nameKey(object) } : { workload: nameKey(object) }}
          ready={ready}
          none="No route leads here."
        />
      ) : null}
      {workload?.savings && kind !== "Revision" ? <WorkloadSavings report={workload.savings} /> : null}
    </div>
  );
}

function useProblems({ kind, namespace, name }: ObjectName): ProblemReport[] | undefined {
  return usePoll<Page<ProblemReport>>(withQuery("v1/problems", { kind, namespace, name, limit: "100" }), LIVE_MS).value
    ?.items;
}

function Heading({ object, workload }: { object: ObjectName; workload?: WorkloadDetail }): JSX.Element {
  const isRevision = object.kind === "Revision";
  return (
    <header class="heading">
      <h1>{object.name}</h1>
      {workload && !isRevision ? <Badge state={workload.state} /> : null}
      <p class="muted">
        {kindAndNamespace(object)}
        {workload && isRevision ? (
          <span>
            , of <ObjectLink object={workload} />
          </span>
        ) : null}
        {workload?.url ? (
          <span>
            {" "}
            · <Url url={workload.url} />
          </span>
        ) : null}
      </p>
    </header>
  );
}

function Workload({
  object,
  workload,
  problems,
}: {
  object: ObjectName;
  workload: WorkloadDetail;
  problems?: ProblemReport[];
}): JSX.Element {
  const { service, revisions, historySinceMs } = workload;
  const whole = object.kind !== "Revision";
  const shown = revisions.filter(({ name, history }) => (whole ? history : name === object.name));
  const earlier = revisions.filter(({ history }) => whole && !history);
  return (
    <div class="stack">
      {service && whole ? <Traffic service={service} /> : null}
      {shown.map((revision) => (
        <Revision key={nameKey(revision)} revision={revision} sinceMs={historySinceMs} problemsAbove={problems} />
      ))}
      {earlier.length > 0 ? (
        <Card title="Earlier revisions">
          <p class="links">
            {earlier.map((revision) => (
              <ObjectLink object={revision} />
            ))}
          </p>
        </Card>
      ) : null}
    </div>
  );
}

function Traffic({ service }: { service: ServiceReport }): JSX.Element {
  const rows = service.traffic.map(({ percent, revisionName, tag, url }) => [
    <span class="share">
      <progress max={100} value={percent} aria-hidden="true" /> {percent}%
    </span>,
    <ObjectLink object={{ kind: "Revision", namespace: service.namespace, name: revisionName }} />,
    tag,
    url && <Url url={url} />,
  ]);
  return (
    <Card title="Traffic">
      {rows.length === 0 ? <p class="muted">No revision gets traffic.</p> : null}
      <Table header={["Share", "Revision", "Tag", "Tag's URL"]} rows={rows} />
      <Conditions conditions={service.conditions} />
    </Card>
  );
}

interface RoutesProps {
  query: Record<string, string>;
  /** What the page says already. */
  problemsAbove?: ProblemReport[];
  ready: boolean;
  none: string;
}

function Routes({ query, problemsAbove = [], ready, none }: RoutesProps): JSX.Element {
  const isNew = ({ message }: ProblemReport): boolean => !problemsAbove.some((it) => it.message === message);
  const [page, pager] = usePages<RoutePage>("v1/routes", { ...query, limit: ROUTES_ON_PAGE }, ROUTES_MS);
  return (
    <Card title="Routes">
      {whenLoaded(page, ({ items, problems = [] }) =>
        items.length > 0 ? (
          <RouteRows items={items} problems={problems.filter(isNew)} />
        ) : (
          <Empty ready={ready}>{none}</Empty>
        ),
      )}
      {pager}
    </Card>
  );
}
