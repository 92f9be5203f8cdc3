import type { JSX } from "hono/jsx/dom/jsx-runtime";
import type { ColdStart } from "../../src/model/status/report.ts";
import { COLD_START_STEPS, formatDuration, formatTime } from "../../src/reports/wording.ts";
import { Table } from "./parts.tsx";

/** A timeline of each cold start. They share one scale, so that a slow one stands out. */
export function ColdStarts({ starts }: { starts: ColdStart[] }): JSX.Element {
  const timed = starts.map((start) => ({ start, offsets: offsetsOf(start) }));
  const longestMs = Math.max(1, ...timed.flatMap(({ offsets }) => offsets.map((offsetMs) => offsetMs ?? 0)));
  const rows = timed.map(({ start, offsets }) => [
    formatTime(start.requestAtMs),
    <svg class="timeline" viewBox={`0 0 ${longestMs} 1`} preserveAspectRatio="none" aria-hidden="true">
      {offsets.map((offsetMs = 0, step) => <rect class={`step-${step}`} width={offsetMs} height="1" />).reverse()}
    </svg>,
    ...offsets.map((offsetMs, step) =>
      offsetMs === undefined ? "–" : <span class={`legend step-${step}`}>{formatDuration(offsetMs)}</span>,
    ),
  ]);
  const header = ["Request", "Timeline", ...COLD_START_STEPS.map(([, label]) => label)];
  return <Table title="Cold starts" header={header} rows={rows} />;
}

function offsetsOf(start: ColdStart): (number | undefined)[] {
  return COLD_START_STEPS.map(([step]) => {
    const atMs = start[step];
    return atMs === undefined ? undefined : Math.max(0, atMs - start.requestAtMs);
  });
}
