import type { Child } from "hono/jsx/dom";
import type { JSX } from "hono/jsx/dom/jsx-runtime";
import { nextStep } from "../../src/model/next-step.ts";
import type { RevisionReport, ServiceReport } from "../../src/model/report.ts";
import type { State } from "./store.ts";

type Report = ServiceReport | RevisionReport;

export function Badge({ state }: { state: State }): JSX.Element {
  return <span class={`badge ${state}`}>{state}</span>;
}

/** Only http and https URLs become links, because the text comes from a manifest and could name any scheme. */
export function Url({ url }: { url: string }): JSX.Element {
  return /^https?:\/\//.test(url) ? (
    <a href={url} target="_blank" rel="noreferrer">
      {url}
    </a>
  ) : (
    <span>{url}</span>
  );
}

/** The reason, the message and the next step, when there is anything to say. */
export function Verdict({ report }: { report: Report }): JSX.Element | null {
  const step = nextStep(report);
  if (!step) return null;
  return (
    <div class={`verdict ${report.ready === "False" ? "failing" : "waking"}`}>
      {report.reason ? <strong>{report.reason}</strong> : null}
      {report.message ? <pre>{report.message}</pre> : null}
      <p>
        <b>Next step:</b> {step}
      </p>
    </div>
  );
}

/** Leaves out the columns that have nothing in them. */
export function Table({
  title,
  header,
  rows,
}: {
  title: string;
  header: string[];
  rows: Child[][];
}): JSX.Element | null {
  if (rows.length === 0) return null;
  const isUsed = (_: Child, column: number): boolean => rows.some((row) => row[column] !== undefined);
  return (
    <table>
      <caption>{title}</caption>
      <thead>
        <tr>
          {header.filter(isUsed).map((name) => (
            <th scope="col">{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr>
            {row.filter(isUsed).map((cell) => (
              <td>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Conditions({ report }: { report: Report }): JSX.Element {
  const rows = report.conditions.map(({ type, status, reason, message }) => [type, status, reason, message]);
  return (
    <details>
      <summary>Conditions of {report.name}</summary>
      <Table title="" header={["Type", "Status", "Reason", "Message"]} rows={rows} />
    </details>
  );
}
