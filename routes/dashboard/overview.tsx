import type { JSX } from "hono/jsx/dom/jsx-runtime";
import { isAwake, type Overview, STATES } from "../../src/reports/workload-report.ts";
import { Card, counted, Empty, formatCount } from "./parts.tsx";
import { ProblemRows } from "./problems.tsx";
import { TotalSavings } from "./savings.tsx";
import { StateLinks, WorkloadRows } from "./workloads.tsx";

export function OverviewPage({ overview }: { overview: Overview }): JSX.Element {
  const { ready, states, errors, warnings, awake, savings } = overview;
  const all = STATES.reduce((total, state) => total + states[state], 0);
  const [commonest] = STATES.filter((state) => isAwake({ state })).sort((one, other) => states[other] - states[one]);
  const moreAwake = <More list={awake} href={`#workloads?state=${commonest}`} noun="awake workload" />;
  return (
    <div class="stack">
      {ready || all > 0 ? (
        <section class="card summary" aria-label="Workloads by state">
          <h1>
            {all > 0 ? `${formatCount(states.asleep)} of ${counted(all, "workload")} asleep` : "No workloads yet"}
          </h1>
          <StateLinks states={states} filters={{}} />
          <div class="bar" aria-hidden="true">
            {STATES.map(
              (state) => states[state] > 0 && <span class={state} style={{ flexGrow: `${states[state]}` }} />,
            )}
          </div>
        </section>
      ) : null}
      <div class="columns">
        <div class="stack">
          <Card title="Broken" aside={<More list={errors} href="#problems" noun="error" />}>
            {errors.count > 0 ? (
              <ProblemRows problems={errors.items} />
            ) : (
              <Empty ready={ready}>Nothing is broken.</Empty>
            )}
            {warnings.count > 0 ? (
              <details class="warnings">
                <summary>{counted(warnings.count, "warning")}</summary>
                <ProblemRows problems={warnings.items} />
                <More list={warnings} href="#problems" noun="warning" />
              </details>
            ) : null}
          </Card>
          <Card title="Awake" aside={moreAwake}>
            {awake.count > 0 ? (
              <WorkloadRows workloads={awake.items} />
            ) : (
              <Empty ready={ready}>Nothing is awake.</Empty>
            )}
          </Card>
        </div>
        <TotalSavings savings={savings} ready={ready} />
      </div>
    </div>
  );
}

function More({
  list,
  href,
  noun,
}: {
  list: { count: number; items: unknown[] };
  href: string;
  noun: string;
}): JSX.Element | null {
  return list.count > list.items.length ? (
    <a href={href}>{`${list.items.length} of ${counted(list.count, noun)}: see more`}</a>
  ) : null;
}
