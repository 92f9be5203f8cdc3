import type { Endpoint } from "./endpoint.ts";
import type { RevisionKey } from "./revision.ts";

/** What one replica of the gateway tells the others about one revision. Plain JSON, with no absolute times. */
export interface RevisionShare {
  /** The mean over the last second of requests waiting or running. */
  concurrency: number;
  /** Requests that arrived in the last second. */
  requests: number;
  /** Requests waiting or running now. */
  active: number;
  queued: number;
  /** Since a request last arrived or ended; 0 while there is one. Absent if there has been none. */
  idleMs?: number;
  /** Its requests go to the leader, which counts them itself. */
  forwarding: boolean;
  /** By instance ID; instances with none are left out. */
  inFlight: Record<string, number>;
  /** From the leader: the instances to stop using, each with a token that names this drain. */
  draining?: Record<string, string>;
  /** The tokens of the drains that are complete here. */
  drained?: string[];
  /** The instances that a scale-down gave up and that may yet be deleted, each with the token of its drain. */
  leaving?: Record<string, string>;
  /** Responses so far, while the revision is on probation. */
  outcomes?: { total: number; failed: number };
  /** From the leader: its latest decision. */
  scale?: { desired: number; reason: string; panic: boolean };
}

/** Who gives out the slots of revisions with a hard concurrency limit. */
export type Admission =
  /** This replica. The previous admitter has stopped, and `shares` shows what it still has in flight. */
  | { kind: "here" }
  /** Another replica. The same object is returned for as long as that holds. */
  | { kind: "forward"; endpoint(revision: RevisionKey, port: string): Endpoint }
  | { kind: "wait" };

/** What a scrape shows of the other replicas. */
export interface PeerCounters {
  peers: number;
  peersHeard: number;
  /** Those that this replica has warned about and that are still out of reach, by the name of the port. */
  peersUnreachable: Record<string, number>;
  /** Connections to a peer that could not be made or were lost, by cause. */
  peerFailures: Record<string, number>;
  /** Connections that this replica ended because of what the other side sent, by cause. */
  peerRejections: Record<string, number>;
}

/** The gateway's other replicas, as a revision's supervisor sees them. */
export interface Peers {
  /** Whether this replica may write now. */
  leading(): boolean;
  /** Sets what peers know of a revision here: sent within a second, or at once if urgent. Absent: nothing to tell. */
  publish(revision: RevisionKey, share: RevisionShare | undefined, urgent: boolean): void;
  /** The latest from each peer that has something to tell. A silent peer's shows no load: see `allHeard`. */
  shares(revision: RevisionKey): readonly RevisionShare[];
  /** How many peers there are, heard or not. */
  count(): number;
  /** False while any peer is silent: its load is unknown, not zero. */
  allHeard(): boolean;
  admission(): Admission;
  counters(): PeerCounters;
}

export interface PeersObserver {
  /** `shares(revision)` has changed. */
  shared(revision: RevisionKey): void;
  /** One of `leading`, `count`, `allHeard` and `admission` has changed. Called before peers hear of it. */
  roleChanged(): void;
}

const HERE: Admission = { kind: "here" };

/** A gateway with no other replica. */
export const NO_PEERS: Peers = {
  leading: () => true,
  publish: () => {},
  shares: () => [],
  count: () => 0,
  allHeard: () => true,
  admission: () => HERE,
  counters: () => ({ peers: 0, peersHeard: 0, peersUnreachable: {}, peerFailures: {}, peerRejections: {} }),
};
