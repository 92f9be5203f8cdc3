import type { JSX } from "hono/jsx/dom/jsx-runtime";
import type { ObjectReport } from "../../src/model/status/report.ts";
import { nameKey } from "../../src/reports/wording.ts";
import { problemsOf } from "../../src/reports/workload-report.ts";
import { type ListProps, type Page, usePages } from "./list.tsx";
import { Card, Empty, Table, Title, whenLoaded } from "./parts.tsx";
import { Verdicts } from "./problems.tsx";

const GATEWAYS_MS = 2_000;

/** With `filters`, those of one object. */
export function GatewaysPage({ filters: { kind, namespace, name }, ready }: ListProps): JSX.Element {
  const [page, pager] = usePages<Page<ObjectReport>>(
    "v1/gateways",
    { kind, namespace, name, limit: "20" },
    GATEWAYS_MS,
  );
  const none = name
    ? "Rouse serves no such object."
    : "Rouse serves no Gateway. Ingresses and Knative Services need none.";
  return (
    <Card title="Listeners">
      {whenLoaded(page, ({ items }) =>
        items.length === 0 ? (
          <Empty ready={ready}>{none}</Empty>
        ) : (
          <ul class="rows objects">
            {items.map((gateway) => (
              <li key={nameKey(gateway)}>
                <Title object={gateway} />
                <div class="stack">
                  <Listeners gateway={gateway} />
                  <Verdicts problems={problemsOf(gateway)} />
                </div>
              </li>
            ))}
          </ul>
        ),
      )}
      {pager}
    </Card>
  );
}

function Listeners({ gateway }: { gateway: ObjectReport }): JSX.Element {
  const rows = gateway.listeners.map(({ name, protocol, port, hostname, attachedRoutes, problem }) => [
    name,
    `${protocol} ${port}`,
    hostname ?? "any host",
    attachedRoutes,
    <span class={`badge ${problem ? "failing" : "serving"}`}>{problem?.reason ?? "listening"}</span>,
  ]);
  return <Table header={["Listener", "Port", "Host", "Routes", "State"]} rows={rows} />;
}
