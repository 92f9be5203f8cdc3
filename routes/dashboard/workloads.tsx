import type { JSX } from "hono/jsx/dom/jsx-runtime";
import { nameKey } from "../../src/reports/wording.ts";
import { isAwake, type ListedWorkload, STATES, type StateCounts } from "../../src/reports/workload-report.ts";
import { withQuery } from "./api.ts";
import { Filter, type ListProps, type Page, usePages } from "./list.tsx";
import { Badge, Empty, formatCount, Title, whenLoaded } from "./parts.tsx";

const WORKLOADS_MS = 1_000;

export function WorkloadsPage({ filters, ready }: ListProps): JSX.Element {
  const { search, state } = filters;
  const [page, pager] = usePages<Page<ListedWorkload> & { states: StateCounts }>(
    "v1/workloads",
    { search, state },
    WORKLOADS_MS,
  );
  const none = search || state ? "Nothing matches." : "There are no workloads yet.";
  return (
    <section class="card" aria-label="Workloads">
      <div class="toolbar">
        <Filter tab="workloads" filters={filters} hint="Filter by name, URL or reason" />
        {page.value && (ready || page.value.items.length > 0) ? (
          <StateLinks states={page.value.states} filters={filters} />
        ) : null}
      </div>
      {whenLoaded(page, ({ items }) =>
        items.length > 0 ? <WorkloadRows workloads={items} withAddresses /> : <Empty ready={ready}>{none}</Empty>,
      )}
      {pager}
    </section>
  );
}

/** The link of the state that is chosen leads back to all states. */
export function StateLinks({ states, filters }: { states: StateCounts; filters: ListProps["filters"] }): JSX.Element {
  return (
    <div class="states">
      {STATES.map((state) => (
        <a
          class={states[state] > 0 ? state : "none"}
          aria-current={filters.state === state ? "true" : "false"}
          href={withQuery("#workloads", { ...filters, state: filters.state === state ? undefined : state })}
        >
          <b>{formatCount(states[state])}</b> {state}
        </a>
      ))}
    </div>
  );
}

export function WorkloadRows({
  workloads,
  withAddresses,
}: {
  workloads: ListedWorkload[];
  withAddresses?: boolean;
}): JSX.Element {
  return (
    <ul class="rows workloads">
      {workloads.map((workload) => (
        <li key={nameKey(workload)}>
          <Title object={workload} />
          <div class="about">
            <div>
              {workload.reason ? (
                <strong class={workload.state === "failing" ? "failing" : "waking"}>{workload.reason} </strong>
              ) : null}
              {isAwake(workload) ? workload.scaleReason : null}
            </div>
            <small>{detailsOf(workload, withAddresses).join(" · ")}</small>
          </div>
          <Badge state={workload.state} />
        </li>
      ))}
    </ul>
  );
}

function detailsOf(workload: ListedWorkload, withAddresses = false): string[] {
  const { url, hosts = [], ready, desired, inFlight, queued } = workload;
  return [
    ...(withAddresses ? (url ? [url] : hosts) : []),
    ...(ready + desired > 0 ? [`${ready} of ${desired} ready`] : []),
    ...(inFlight > 0 ? [`${inFlight} in flight`] : []),
    ...(queued > 0 ? [`${queued} queued`] : []),
  ];
}
