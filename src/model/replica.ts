import type { GatewayPod } from "./routing/opened-port.ts";

/** One pod of the gateway, as Kubernetes lists it. */
export interface ReplicaAddress extends Partial<GatewayPod> {
  name: string;
  host: string;
  port: number;
  /** Where the pod takes requests that other replicas hand to it. If absent, that port is not checked. */
  handoffPort?: number;
  /** The pod passes its readiness probe. */
  ready: boolean;
}

/**
 * One replica's time as the leader. A term outlasts the Lease: its holder admits requests until the next term begins.
 */
export interface LeaderTerm {
  /** Grows with each new leader. */
  term: number;
  /** The leader's identity, which names one run of one pod. */
  holder: string;
}

export const NO_TERM: LeaderTerm = { term: -1, holder: "" };

/** Whether this replica leads. The election alone knows: everything else asks each time, and keeps no copy. */
export interface Leadership {
  /** Whether this replica may write now. This turns false as soon as the Lease may have run out. */
  leading(): boolean;
  /** When `leading` last became true. A new value shows a lapse that began and ended between two notifications. */
  readonly leadingSinceMs: number | undefined;
  /** The latest holder that the Lease has named. */
  readonly leaderTerm: LeaderTerm;
  /** This replica gave the Lease up, and nobody is known to have taken it. */
  readonly released: boolean;
}
