import type { ColdStart, LoadSample, RevisionHistory, ScaleRecord } from "../model/report.ts";
import type { Member } from "./member.ts";

const KEPT = { decisions: 20, coldStarts: 10, samples: 300 };

type Step = Exclude<keyof ColdStart, "requestAtMs">;

/** The recent past of one revision, for people who ask why. */
export class History implements RevisionHistory {
  readonly decisions: ScaleRecord[] = [];
  readonly coldStarts: ColdStart[] = [];
  readonly samples: LoadSample[] = [];
  /** The wake-up that is under way. */
  waking: ColdStart | undefined;
  #replicas: number | undefined;

  /** Takes the platform's scale while no write of ours is under way. */
  observed(to: number, atMs: number): void {
    const from = this.#replicas ?? to;
    this.#replicas = to;
    if (from !== to) this.scaled({ atMs, from, to, reason: "set by another replica of the gateway, or another tool" });
  }

  scaled(record: ScaleRecord): void {
    this.#replicas = record.to;
    keep(this.decisions, record, KEPT.decisions);
  }

  sampled(sample: LoadSample): void {
    keep(this.samples, sample, KEPT.samples);
  }

  beginColdStart(requestAtMs: number): void {
    this.waking = { requestAtMs };
    keep(this.coldStarts, this.waking, KEPT.coldStarts);
  }

  followColdStart(members: readonly Member[], nowMs: number): void {
    for (const { instance, ready, drainToken } of members) {
      if (drainToken !== undefined) continue;
      if (instance.scheduledAtMs !== undefined) this.reached("scheduledAtMs", nowMs);
      if (instance.host !== undefined) this.reached("addressAtMs", nowMs);
      if (ready) this.reached("probePassedAtMs", nowMs);
    }
  }

  /** The first response has begun. Returns how long the wake-up took, if there was one. */
  endColdStart(nowMs: number): number | undefined {
    const { waking } = this;
    this.reached("firstByteAtMs", nowMs);
    this.waking = undefined;
    return waking && nowMs - waking.requestAtMs;
  }

  /** Notes a step of the wake-up that is under way, the first time it happens. */
  reached(step: Step, atMs: number): void {
    if (this.waking) this.waking[step] ??= Math.max(atMs, this.waking.requestAtMs);
  }
}

function keep<T>(list: T[], item: T, most: number): void {
  if (list.push(item) > most) list.shift();
}
