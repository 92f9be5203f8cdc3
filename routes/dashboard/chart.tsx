import type { JSX } from "hono/jsx/dom/jsx-runtime";
import type { LoadSample } from "../../src/model/status/report.ts";

type Measure = Exclude<keyof LoadSample, "atMs">;

interface ChartProps {
  title: string;
  /** One sample for each second, up to now. */
  samples: LoadSample[];
  /** The first is drawn as an area, the second as a dashed line. */
  series: [measure: Measure, label: string][];
}

export const CHART_SECONDS = 120;
const HEIGHT = 100;

export function Chart({ title, samples, series }: ChartProps): JSX.Element {
  const lines = series.map(([measure, label]) => ({ label, values: samples.map((sample) => sample[measure]) }));
  const peak = Math.max(...lines.flatMap(({ values }) => values));
  const top = Math.max(1, Math.ceil(peak));
  return (
    <figure class="chart">
      <figcaption>
        <b>{title}</b>
        {lines.map(({ label, values }, index) => (
          <span class={`legend series-${index}`}>
            {rounded(values.at(-1) ?? 0)} {label}
          </span>
        ))}
      </figcaption>
      <span class="axis">{top}</span>
      <svg
        viewBox={`0 0 ${CHART_SECONDS} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title}: peak ${rounded(peak)}`}
      >
        {lines.map(({ values }, index) => (
          <path class={`series-${index}`} d={steps(values, top)} />
        ))}
      </svg>
      <span class="axis">
        <span>{CHART_SECONDS / 60} min ago</span>
        <span>now</span>
      </span>
    </figure>
  );
}

function steps(values: number[], top: number): string {
  const moves = values.map((value) => `V${(HEIGHT * (1 - value / top)).toFixed(1)}h1`);
  // The path starts and ends a second outside the view, so that a full chart's area has no visible sides.
  return `M${CHART_SECONDS - values.length - 1} ${HEIGHT}${moves[0]}${moves.join("")}h1V${HEIGHT}`;
}

function rounded(value: number): number {
  return Math.round(value * 10) / 10;
}
