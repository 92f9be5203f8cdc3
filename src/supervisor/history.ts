import type { ColdStart, LoadSample, RevisionHistory, ScaleRecord } from "../model/report.ts";

const KEPT = { decisions: 20, coldStarts: 10, samples: 300 };

type Step = Exclude<keyof ColdStart, "requestAtMs">;

/** The recent past of one revision, for people who ask why. */
export class History implements RevisionHistory {
  readonly decisions: ScaleRecord[] = [];
  readonly coldStarts: ColdStart[] = [];
  readonly samples: LoadSample[] = [];
  /** The wake-up that is under way. */
  waking: ColdStart | undefined;

  scaled(record: ScaleRecord): void {
    keep(this.decisions, record, KEPT.decisions);
  }

  sampled(sample: LoadSample): void {
    keep(this.samples, sample, KEPT.samples);
  }

  beginColdStart(requestAtMs: number): void {
    this.waking = { requestAtMs };
    keep(this.coldStarts, this.waking, KEPT.coldStarts);
  }

  /** Notes a step of the wake-up that is under way, the first time it happens. */
  reached(step: Step, atMs: number): void {
    if (this.waking) this.waking[step] ??= Math.max(atMs, this.waking.requestAtMs);
  }
}

function keep<T>(list: T[], item: T, most: number): void {
  if (list.push(item) > most) list.shift();
}
