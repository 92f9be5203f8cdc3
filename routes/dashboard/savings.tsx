import type { JSX } from "hono/jsx/dom/jsx-runtime";
import type { SavingsReport, SavingsTotal } from "../../src/model/savings.ts";
import { missingRequestsNote, totalFigures, workloadFigures } from "../../src/reports/savings-wording.ts";
import { Table } from "./parts.tsx";
import { usePoll } from "./use-poll.ts";

const POLL_MS = 10_000;
const FIGURES = ["Asleep", "On standby", "CPU saved", "Memory saved"];

interface Answer {
  items: SavingsReport[];
  total: SavingsTotal;
}

/** What all workloads have saved, and the one that `objectKey` names, if it is a workload. */
export function Savings({ objectKey = "" }: { objectKey?: string }): JSX.Element | null {
  const [kind = "", namespace = "", name = ""] = objectKey.split("/");
  const total = usePoll<Answer>("v1/savings?limit=1", POLL_MS)?.total;
  const selected = usePoll<Answer>(`v1/savings?${new URLSearchParams({ kind, namespace, name })}`, POLL_MS)?.items[0];
  if (!total?.workloads) return null;
  const header = ["", total.workloads === 1 ? "Total" : `All ${total.workloads} workloads`];
  const columns = [totalFigures(total)];
  if (selected && total.workloads > 1) {
    header.push(selected.name);
    columns.push(workloadFigures(selected));
  }
  // A row for each figure keeps the table narrow enough for a phone.
  const rows = FIGURES.map((figure, row) => [figure, ...columns.map((column) => column[row])]);
  const note = missingRequestsNote(total);
  return (
    <section class="card savings" aria-label="Savings">
      <Table title="Savings against keeping one instance running" header={header} rows={rows} />
      {note ? <p class="muted">{note}</p> : null}
    </section>
  );
}
