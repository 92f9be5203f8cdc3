import type { Child } from "hono/jsx/dom";
import type { JSX } from "hono/jsx/dom/jsx-runtime";
import type { Condition } from "../../src/model/condition.ts";
import type { ObjectName } from "../../src/model/status/report.ts";
import type { State } from "../../src/reports/workload-report.ts";
import { linkTo } from "./address.ts";
import type { Poll } from "./use-poll.ts";

const KIND_NAMES = new Map([
  ["KnativeService", "Knative Service"],
  ["Route", "Knative Route"],
  ["File", "Manifest file"],
]);

export function formatCount(count: number): string {
  return count.toLocaleString("en");
}

export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function Badge({ state }: { state: State }): JSX.Element {
  return <span class={`badge ${state}`}>{state}</span>;
}

export function kindAndNamespace({ kind, namespace }: ObjectName): string {
  return `${KIND_NAMES.get(kind) ?? kind}${namespace && ` in ${namespace}`}`;
}

export function ObjectLink({ object }: { object: ObjectName }): JSX.Element {
  return object.kind === "File" || object.kind === "Replica" ? (
    <span>{object.name}</span>
  ) : (
    <a href={linkTo(object)}>{object.name}</a>
  );
}

/** The name comes first and the namespace below it, so that a long namespace cannot hide the name. */
export function Title({ object }: { object: ObjectName }): JSX.Element {
  return (
    <div class="title">
      <ObjectLink object={object} />
      <small>{kindAndNamespace(object)}</small>
    </div>
  );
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

export function Card({ title, aside, children }: { title: string; aside?: Child; children?: Child }): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="aside">{aside}</span>
      </header>
      {children}
    </section>
  );
}

/** While the gateway is not ready, finding nothing does not show that there is nothing. */
export function Empty({ ready, children }: { ready: boolean; children?: Child }): JSX.Element {
  return <p class="empty">{ready ? children : "Not known yet."}</p>;
}

/** Shows an answer once there is one, and says so if the latest question got none. */
export function whenLoaded<T>({ value, error }: Poll<T>, show: (value: T) => Child): JSX.Element {
  const state = value ? "This may be out of date" : "Not known yet";
  return (
    <div class="stack">
      {error ? <p class="note failing">{`${state}, since the gateway cannot be asked: ${error.message}`}</p> : null}
      {value ? show(value) : null}
      {value || error ? null : <p class="empty">Loading…</p>}
    </div>
  );
}

/** Leaves out the columns that have nothing in them. */
export function Table({
  title,
  header,
  rows,
}: {
  title?: string;
  header: string[];
  rows: Child[][];
}): JSX.Element | null {
  if (rows.length === 0) return null;
  const columns = [...header.keys()].filter((column) => rows.some((row) => row[column] !== undefined));
  return (
    <table class={columns.length > 3 ? "wide" : undefined}>
      {title ? <caption>{title}</caption> : null}
      <thead>
        <tr>
          {columns.map((column) => (
            <th scope="col">{header[column]}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr>
            {columns.map((column) => (
              <td data-label={header[column]}>{row[column]}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Leaves out the facts that are absent. */
export function Facts({ facts }: { facts: Record<string, Child> }): JSX.Element | null {
  const present = Object.entries(facts).filter(([, fact]) => fact);
  if (present.length === 0) return null;
  return (
    <dl class="facts">
      {present.map(([name, fact]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{fact}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Conditions({ conditions }: { conditions: Condition[] }): JSX.Element {
  const rows = conditions.map(({ type, status, reason, message }) => [type, status, reason, message]);
  return (
    <details>
      <summary>Conditions</summary>
      <Table header={["Type", "Status", "Reason", "Message"]} rows={rows} />
    </details>
  );
}
