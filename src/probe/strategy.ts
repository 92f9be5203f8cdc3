import type { Clock } from "../model/clock.ts";
import type { Protocol } from "../model/revision.ts";

export interface ProbeTarget {
  host: string;
  port: number;
  timeoutMs: number;
  clock: Clock;
  /** Ends the attempt early, as a failure, and closes its connection. */
  signal?: AbortSignal;
  /** Also find out whether a proxy in the pod has answered in place of a program that is not there yet. */
  pastProxy?: boolean;
  /** The pod has several containers, so a proxy is likely even where the answer names none. */
  hasSidecar?: boolean;
  /** What an earlier instance spoke. It decides only which greeting goes first. */
  expected?: Protocol;
}

/** A protocol is named only on received bytes. */
export interface Pass {
  ok: true;
  protocol?: Protocol;
  /** Why the answer looks like that of a proxy whose upstream is not there yet. */
  unavailable?: string;
}

/** A refusal, a reset or silence means "try again". */
export interface Failure {
  ok: false;
  detail: string;
  /** The port that failed, if it is not the one that requests go to. */
  port?: number;
  /** It says nothing about the instance: the gateway had no descriptor or port left. */
  local?: boolean;
  /** The answer was 401 or 403, which another caller might not get. */
  denied?: boolean;
}

export type ProbeResult = Pass | Failure;

/** One attempt on a fresh connection. It rejects only with an exception that nobody expected. */
export type ProbeStrategy = (target: ProbeTarget) => Promise<ProbeResult>;
