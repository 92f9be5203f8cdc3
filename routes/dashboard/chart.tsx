import type { JSX } from "hono/jsx/dom/jsx-runtime";
import type { LoadSample } from "../../src/model/report.ts";
import { serverNowMs } from "./api.ts";

type Measure = Exclude<keyof LoadSample, "atMs">;

interface ChartProps {
  title: string;
  samples: LoadSample[];
  /** The first is drawn as an area, the second as a dashed line. */
  series: [measure: Measure, label: string][];
}

const SPAN_SECONDS = 120;
const HEIGHT = 100;
/** Samples come each second while a revision is awake, so after a longer silence it was asleep. */
const ASLEEP_AFTER_MS = 3_000;

export function Chart({ title, samples, series }: ChartProps): JSX.Element {
  const nowMs = serverNowMs();
  const lines = series.map(([measure, label]) => ({ label, values: perSecond(samples, measure, nowMs) }));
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
        viewBox={`0 0 ${SPAN_SECONDS} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title}: peak ${rounded(peak)}`}
      >
        {lines.map(({ values }, index) => (
          <path class={`series-${index}`} d={steps(values, top)} />
        ))}
      </svg>
      <span class="axis">
        <span>{SPAN_SECONDS / 60} min ago</span>
        <span>now</span>
      </span>
    </figure>
  );
}

/** The value that held at the end of each of the last `SPAN_SECONDS`. */
function perSecond(samples: LoadSample[], measure: Measure, nowMs: number): number[] {
  const values = new Array<number>(SPAN_SECONDS).fill(0);
  const slotOf = (atMs: number): number => Math.max(0, Math.floor((atMs - nowMs) / 1000) + SPAN_SECONDS);
  for (const sample of samples) {
    const from = Math.min(SPAN_SECONDS - 1, slotOf(sample.atMs));
    const until = slotOf(sample.atMs + ASLEEP_AFTER_MS);
    values.fill(sample[measure], from, until);
  }
  return values;
}

function steps(values: number[], top: number): string {
  const moves = values.map((value) => `V${(HEIGHT * (1 - value / top)).toFixed(1)}h1`);
  // It starts and ends outside the view, so that the area has no visible sides.
  return `M-1 ${HEIGHT}${moves[0]}${moves.join("")}h1V${HEIGHT}`;
}

function rounded(value: number): number {
  return Math.round(value * 10) / 10;
}
