import type { JSX } from "hono/jsx/dom/jsx-runtime";
import { nameKey } from "../../src/reports/wording.ts";
import type { Diagnosis, ProblemReport } from "../../src/reports/workload-report.ts";
import { type ListProps, type Page, usePages } from "./list.tsx";
import { Card, counted, Empty, Title, whenLoaded } from "./parts.tsx";

const PROBLEMS_MS = 2_000;
const LINES_IN_LIST = 3;
const LINES_ALONE = 10;

export function ProblemsPage({ ready }: ListProps): JSX.Element {
  return (
    <div class="stack">
      <OfSeverity title="Errors" severity="error" ready={ready} />
      <OfSeverity title="Warnings" severity="warning" ready={ready} />
    </div>
  );
}

function OfSeverity({ title, severity, ready }: { title: string; severity: string; ready: boolean }): JSX.Element {
  const [page, pager] = usePages<Page<ProblemReport>>("v1/problems", { severity, limit: "25" }, PROBLEMS_MS);
  return (
    <Card title={title}>
      {whenLoaded(page, ({ items }) =>
        items.length > 0 ? <ProblemRows problems={items} /> : <Empty ready={ready}>There are none.</Empty>,
      )}
      {pager}
    </Card>
  );
}

export function ProblemRows({ problems }: { problems: ProblemReport[] }): JSX.Element {
  return (
    <ul class="rows problems">
      {[...Map.groupBy(problems, nameKey)].map(([key, ofObject]) => (
        <li key={key}>
          <Title object={ofObject[0] as ProblemReport} />
          <Verdicts problems={ofObject} lines={LINES_IN_LIST} />
        </li>
      ))}
    </ul>
  );
}

/** The reason, the message and the next step of each. */
export function Verdicts({
  problems,
  lines = LINES_ALONE,
}: {
  problems: Diagnosis[];
  lines?: number;
}): JSX.Element | null {
  if (problems.length === 0) return null;
  return (
    <div class="verdicts">
      {problems.map(({ severity, reason, message, nextStep }) => (
        <div class={`verdict ${severity === "error" ? "failing" : "waking"}`}>
          {reason ? <strong>{reason}</strong> : null}
          <Message message={message} lines={lines} />
          {nextStep ? <p class="step">{nextStep}</p> : null}
        </div>
      ))}
    </div>
  );
}

/** A program's output follows the first line. It ends with what went wrong, so its beginning is what is folded away. */
function Message({ message, lines }: { message: string; lines: number }): JSX.Element {
  const [first, ...output] = message.trimEnd().split("\n");
  const earlier = output.slice(0, -lines);
  return (
    <div>
      <p>{first}</p>
      {earlier.length > 0 ? (
        <details>
          <summary>{counted(earlier.length, "earlier line")}</summary>
          <pre>{earlier.join("\n")}</pre>
        </details>
      ) : null}
      {output.length > 0 ? <pre>{output.slice(-lines).join("\n")}</pre> : null}
    </div>
  );
}
