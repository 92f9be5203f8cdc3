import type { Clock } from "../model/clock.ts";
import type { Protocol } from "../model/revision.ts";

export interface ProbeTarget {
  host: string;
  port: number;
  timeoutMs: number;
  clock: Clock;
  /** Ends the attempt early, as a failure, and closes its connection. */
  signal?: AbortSignal;
}

/** A protocol is named only on received bytes. A refusal, a reset or silence means "try again". */
export type ProbeResult =
  | { ok: true; protocol?: Protocol }
  /** `local` marks a failure that says nothing about the instance: the gateway had no descriptor or port left. */
  | { ok: false; detail: string; local?: boolean };

/** One attempt on a fresh connection. It never rejects. */
export type ProbeStrategy = (target: ProbeTarget) => Promise<ProbeResult>;
