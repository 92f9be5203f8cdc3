import type { Clock } from "../model/clock.ts";
import type { BackendTls } from "../model/workload/backend-tls.ts";
import type { Protocol } from "../model/workload/revision.ts";

export interface ProbeTarget {
  host: string;
  port: number;
  /**
   * The port speaks TLS. A probe accepts any certificate: one that fails verification should fail its requests at once
   * and by name, instead of holding them for an instance that never becomes ready.
   */
  tls?: BackendTls;
  timeoutMs: number;
  clock: Clock;
  /** Ends the attempt early, as a failure, and closes its connection. */
  signal?: AbortSignal;
  /** Also find out whether a proxy in the pod has answered in place of a program that is not there yet. */
  pastProxy?: boolean;
  /** The pod has several containers, so a proxy is likely even if the answer's `Server` header does not name one. */
  hasSidecar?: boolean;
  /** The protocol that an earlier instance spoke. This decides only which greeting is tried first. */
  expected?: Protocol;
}

/** A probe that passed. `protocol` is set only if the bytes received show it, and is never a guess. */
export interface Pass {
  ok: true;
  protocol?: Protocol;
  /** Why the answer looks like that of a proxy whose upstream is not there yet. */
  unavailable?: string;
}

/**
 * A probe that did not pass. This means "try again": every starting instance refuses, resets or stays silent at first.
 */
export interface ProbeFailure {
  ok: false;
  detail: string;
  /** The port that failed, if it is not the one that requests go to. */
  port?: number;
  /** The failure says nothing about the instance: the gateway itself had no file descriptor or port left. */
  local?: boolean;
  /** The answer was 401 or 403, so the same probe may pass for the kubelet. */
  denied?: boolean;
}

export type ProbeResult = Pass | ProbeFailure;

/** Makes one attempt on a fresh connection. A failed probe resolves too: only an unexpected exception rejects. */
export type ProbeStrategy = (target: ProbeTarget) => Promise<ProbeResult>;
