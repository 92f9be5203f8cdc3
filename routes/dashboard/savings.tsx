import type { JSX } from "hono/jsx/dom/jsx-runtime";
import type { SavingsReport } from "../../src/model/workload/savings.ts";
import {
  describeIdleTime,
  missingRequestsNote,
  totalFigures,
  workloadFigures,
} from "../../src/reports/savings-wording.ts";
import { nameKey } from "../../src/reports/wording.ts";
import type { Overview } from "../../src/reports/workload-report.ts";
import { Card, Empty, Title } from "./parts.tsx";

const BASELINE = "against keeping one instance running";

export function TotalSavings({ savings, ready }: { savings: Overview["savings"]; ready: boolean }): JSX.Element {
  const { total, items } = savings;
  if (total.workloads === 0) {
    return (
      <Card title="Saved">
        <Empty ready={ready}>Nothing has been counted yet.</Empty>
      </Card>
    );
  }
  const note = missingRequestsNote(total);
  return (
    <Card title="Saved" aside={BASELINE}>
      <Figures figures={totalFigures(total)} />
      <ul class="rows savers">
        {items.map((report) => {
          const [, , cpu] = workloadFigures(report);
          return (
            <li key={nameKey(report)}>
              <Title object={report} />
              <div>
                {report.savedCpuCoreSeconds > 0 ? cpu : null}
                <small>{describeIdleTime(report)}</small>
              </div>
            </li>
          );
        })}
      </ul>
      {note ? <small>{note}</small> : null}
    </Card>
  );
}

export function WorkloadSavings({ report }: { report: SavingsReport }): JSX.Element {
  return (
    <Card title="Saved" aside={BASELINE}>
      <Figures figures={workloadFigures(report)} />
    </Card>
  );
}

function Figures({ figures: [asleep, standby, cpu, memory] }: { figures: string[] }): JSX.Element {
  return (
    <dl class="figures">
      {Object.entries({ CPU: cpu, Memory: memory, Asleep: asleep, "On standby": standby }).map(([name, figure]) => (
        <div>
          <dt>{name}</dt>
          <dd>{figure}</dd>
        </div>
      ))}
    </dl>
  );
}
