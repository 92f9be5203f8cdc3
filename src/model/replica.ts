/** One pod of the gateway, as Kubernetes lists it. */
export interface ReplicaAddress {
  name: string;
  host: string;
  port: number;
  /** It passes its readiness probe. */
  ready: boolean;
}

/** One replica's time as the leader. It outlasts the Lease: the last leader admits requests until there is another. */
export interface Reign {
  /** Grows with each new leader. */
  term: number;
  /** Names one run of one pod. */
  holder: string;
}

export const NO_REIGN: Reign = { term: -1, holder: "" };
