import type { InstanceView } from "../backend/step.ts";
import type { ColdStart, ScaleRecord } from "../model/status/report.ts";
import { keepLatest } from "../model/util/keep-latest.ts";

const KEPT_DECISIONS = 20;
const KEPT_COLD_STARTS = 10;

/** A revision's recent changes of scale and its recent cold starts, for `rouse describe`. */
export class ScaleHistory {
  readonly decisions: ScaleRecord[] = [];
  readonly coldStarts: ColdStart[] = [];
  #coldStart: ColdStart | undefined;
  #replicas: number | undefined;

  get inColdStart(): boolean {
    return this.#coldStart !== undefined;
  }

  /** Takes the platform's scale while no write of this replica's is under way, so that any change is someone else's. */
  observed(to: number, atMs: number): void {
    const from = this.#replicas ?? to;
    this.#replicas = to;
    if (from !== to) this.scaled({ atMs, from, to, reason: "set by another replica of the gateway, or another tool" });
  }

  scaled(record: ScaleRecord): void {
    this.#replicas = record.to;
    keepLatest(this.decisions, record, KEPT_DECISIONS);
  }

  beginColdStart(requestAtMs: number): void {
    if (this.#coldStart) return;
    this.#coldStart = { requestAtMs };
    keepLatest(this.coldStarts, this.#coldStart, KEPT_COLD_STARTS);
  }

  /** Notes how far an instance that may come to serve the cold start has got. */
  followInstance({ instance, ready }: InstanceView, nowMs: number): void {
    if (instance.scheduledAtMs !== undefined) this.reached("scheduledAtMs", nowMs);
    if (instance.host !== undefined) this.reached("addressAtMs", nowMs);
    if (ready) this.reached("probePassedAtMs", nowMs);
  }

  /** Notes a stage of the cold start that is under way, the first time that it happens. */
  reached(stage: Exclude<keyof ColdStart, "requestAtMs">, atMs: number): void {
    if (this.#coldStart) this.#coldStart[stage] ??= Math.max(atMs, this.#coldStart.requestAtMs);
  }

  /** The first response has begun. Returns how long the cold start took, if one was under way. */
  endColdStart(nowMs: number): number | undefined {
    const coldStart = this.#coldStart;
    this.reached("firstByteAtMs", nowMs);
    this.#coldStart = undefined;
    return coldStart && nowMs - coldStart.requestAtMs;
  }

  /** No response will come, so a later one must not be counted as the end of this cold start. */
  abandonColdStart(): void {
    this.#coldStart = undefined;
  }
}
