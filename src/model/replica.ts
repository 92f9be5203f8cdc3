/** One pod of the gateway, as Kubernetes lists it. */
export interface ReplicaAddress {
  name: string;
  uid?: string;
  host: string;
  port: number;
  /** Where it takes requests that are handed to it. If absent, that port is not checked. */
  handoffPort?: number;
  /** It passes its readiness probe. */
  ready: boolean;
}

/** One replica's time as the leader. It outlasts the Lease: the last leader admits requests until there is another. */
export interface LeaderTerm {
  /** Grows with each new leader. */
  term: number;
  /** Names one run of one pod. */
  holder: string;
}

export const NO_TERM: LeaderTerm = { term: -1, holder: "" };
