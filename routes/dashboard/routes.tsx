import type { Child } from "hono/jsx/dom";
import type { JSX } from "hono/jsx/dom/jsx-runtime";
import { guardRows } from "../../src/reports/guards-wording.ts";
import type { RouteReport, TargetReport } from "../../src/reports/route-report.ts";
import { describeListeners, describeMatch, describeTarget, nameKey } from "../../src/reports/wording.ts";
import type { ProblemReport } from "../../src/reports/workload-report.ts";
import { linkTo } from "./address.ts";
import { Filter, type ListProps, type Page, usePages } from "./list.tsx";
import { Empty, Table, Title, whenLoaded } from "./parts.tsx";
import { Verdicts } from "./problems.tsx";

/** An answer takes the gateway a pass over all routes, and routes change rarely. */
export const ROUTES_MS = 5_000;
export const ROUTES_ON_PAGE = "100";

export type RoutePage = Page<RouteReport> & { problems?: ProblemReport[] };

export function RoutesPage({ filters, ready }: ListProps): JSX.Element {
  const { search } = filters;
  const [page, pager] = usePages<RoutePage>("v1/routes", { search, limit: ROUTES_ON_PAGE }, ROUTES_MS);
  const none = search ? "Nothing matches." : "There are no routes yet.";
  return (
    <section class="card" aria-label="Routes">
      <Filter tab="routes" filters={filters} hint="Filter by host, URL, name or reason" />
      {whenLoaded(page, (value) =>
        value.items.length > 0 ? <RouteRows {...value} /> : <Empty ready={ready}>{none}</Empty>,
      )}
      {pager}
    </section>
  );
}

/** The routes under the objects that asked for them, each object with its problems. */
export function RouteRows({ items, problems = [] }: RoutePage): JSX.Element {
  const problemsOf = Map.groupBy(problems, nameKey);
  return (
    <ul class="rows objects">
      {[...Map.groupBy(items, nameKey)].map(([key, routes]) => (
        <li key={key}>
          <Title object={routes[0] as RouteReport} />
          <div class="stack">
            <Table header={["Host", "Match", "Leads to", "Guards"]} rows={alike(routes).map(rowOf)} />
            <Verdicts problems={problemsOf.get(key) ?? []} />
          </div>
        </li>
      ))}
    </ul>
  );
}

/** Routes that differ only in their host and listener share a row. A Knative Service has several for each address. */
function alike(routes: RouteReport[]): RouteReport[][] {
  const groups = Map.groupBy(routes, (it) => JSON.stringify([describeMatch(it), it.front, it.targets, it.guards]));
  return [...groups.values()];
}

function rowOf(routes: RouteReport[]): Child[] {
  const route = routes[0] as RouteReport;
  const isPublic = (it: RouteReport): boolean => describeListeners(it) !== "internal";
  const shown = routes.some(isPublic) ? routes.filter(isPublic) : routes;
  const listeners = new Set(routes.flatMap((it) => describeListeners(it).split(",")));
  const guards = [route, ...route.targets].flatMap(({ guards = [] }) => guards.flatMap(guardRows));
  const settings = new Map(guards.map(([guard, setting]) => [`${guard} ${setting}`, [guard, setting]]));
  return [
    <div>
      {[...new Set(shown.map(hostOf))].map((host) => (
        <div>{host}</div>
      ))}
      <small>{[...listeners].join(", ")}</small>
    </div>,
    route.front ? route.front.protocol : describeMatch(route),
    <div>
      {route.targets.map((target) => (
        <Target target={target} />
      ))}
    </div>,
    settings.size === 0 ? (
      <span class="muted">none</span>
    ) : (
      <div>
        {[...settings.values()].map(([guard, setting]) => (
          <div>
            <b>{guard}</b> {setting}
          </div>
        ))}
      </div>
    ),
  ];
}

function hostOf({ host, front }: RouteReport): string {
  return front ? `port ${front.port}` : host || "any host";
}

function Target({ target }: { target: TargetReport }): JSX.Element {
  const { revision, redirect, percent } = target;
  const text = describeTarget(target);
  return (
    <div>
      {revision ? (
        <a href={linkTo(revision)}>{text}</a>
      ) : (
        <strong class={redirect ? "muted" : "failing"}>{text}</strong>
      )}
      {percent === 100 ? null : <span class="muted"> {percent}%</span>}
    </div>
  );
}
