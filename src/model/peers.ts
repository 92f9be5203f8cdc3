import type { Endpoint } from "./workload/endpoint.ts";
import type { RevisionKey } from "./workload/revision.ts";
import type { WakeUp } from "./workload/wake-up.ts";

/** What one replica of the gateway tells the others about one revision. Plain JSON, with no absolute times. */
export interface RevisionShare {
  /** The mean over the last second of requests waiting or running. */
  concurrency: number;
  /** Requests that arrived in the last second. */
  requests: number;
  /** Requests waiting or running now. */
  active: number;
  queued: number;
  /** The time since a request last arrived or ended, or 0 while one is open. Absent if there has been no request. */
  idleMs?: number;
  /** The sender hands this revision's requests to the leader, which counts them itself. */
  forwarding: boolean;
  /** Requests in flight, by instance ID. Instances with none are left out. */
  inFlight: Record<string, number>;
  /** From the leader: the instances to stop using, each with a token that names this drain. */
  draining?: Record<string, string>;
  /** The tokens of the drains that the sender has completed: it has no request left on those instances. */
  drained?: string[];
  /**
   * The instances that a scale-down chose for removal and that may yet be deleted, each with the token of its drain.
   */
  leaving?: Record<string, string>;
  /** The sender's responses so far, while a new revision is still being judged by its share of failed responses. */
  outcomes?: { total: number; failed: number };
  /** From the leader: its latest scale decision. */
  scale?: { desired: number; reason: string; panic: boolean };
}

/** Who gives out the slots of revisions with a hard concurrency limit. */
export type Admission =
  /** This replica. The previous leader has stopped admitting, and `shares` shows what it still has in flight. */
  | { kind: "here" }
  /** The leader, which is another replica. The same object is returned for as long as that replica admits. */
  | { kind: "forward"; endpoint(revision: RevisionKey, port: string): Endpoint }
  /** Nobody is known to admit, as during a change of leader, so requests stay in the queue. */
  | { kind: "wait" };

/** The metrics about the other replicas. */
export interface PeerCounters {
  peers: number;
  peersHeard: number;
  /** The peers that this replica has warned about and that are still out of reach, by the name of the port. */
  peersUnreachable: Record<string, number>;
  /** Connections to a peer that could not be made or were lost, by cause. */
  peerFailures: Record<string, number>;
  /** Connections that this replica ended because of what the other side sent, by cause. */
  peerRejections: Record<string, number>;
}

/** The gateway's other replicas, as a revision sees them. */
export interface Peers {
  /** Whether this replica may write now. Ask each time: the answer changes with the clock. */
  leading(): boolean;
  /** Sets this replica's share of a revision, or withdraws it. Peers get it within a second, or at once if urgent. */
  publish(revision: RevisionKey, share: RevisionShare | undefined, urgent: boolean): void;
  /** The latest share from each peer that has one. A silent peer's share shows no load, so also ask `allHeard`. */
  shares(revision: RevisionKey): readonly RevisionShare[];
  /** Sets what this replica knows of a revision's latest wake-up, or withdraws it. A peer that joins later gets it too. */
  publishWakeUp(revision: RevisionKey, wakeUp: WakeUp | undefined): void;
  /** The latest wake-up that each peer knows of. */
  wakeUps(revision: RevisionKey): readonly WakeUp[];
  /** How many peers there are, heard or not. */
  count(): number;
  /** False while any peer is silent: its load is unknown, not zero. */
  allHeard(): boolean;
  admission(): Admission;
  counters(): PeerCounters;
}

export interface PeersObserver {
  /** `shares(revision)` or `wakeUps(revision)` has changed. */
  shared(revision: RevisionKey): void;
  /**
   * One of `leading`, `count`, `allHeard` and `admission` has changed. Called before peers hear of the change.
   * Only some of those changes matter to a revision that has no instance and no request.
   */
  roleChanged(concernsSleepers: boolean): void;
}

const HERE: Admission = { kind: "here" };

/** A gateway with no other replica. */
export const NO_PEERS: Peers = {
  leading: () => true,
  publish: () => {},
  shares: () => [],
  publishWakeUp: () => {},
  wakeUps: () => [],
  count: () => 0,
  allHeard: () => true,
  admission: () => HERE,
  counters: () => ({ peers: 0, peersHeard: 0, peersUnreachable: {}, peerFailures: {}, peerRejections: {} }),
};
