import type { Load } from "../activator/load-meter.ts";
import type { RevisionQueue } from "../activator/revision-queue.ts";
import { NO_PEERS, type Peers, type RevisionShare } from "../model/peers.ts";
import type { RevisionKey } from "../model/revision.ts";
import type { Member } from "./member.ts";

/** What only the supervisor knows of a share. */
export interface News extends Pick<RevisionShare, "forwarding" | "outcomes" | "scale" | "leaving"> {
  /** Absent while the revision is idle. */
  load: Load | undefined;
  /** A second has passed since the last news. */
  sampled: boolean;
  /** Changes when the queue has grown enough to be worth a decision. */
  growth: number;
  /** Another replica admits now, and waits for each slot that this one gives up. */
  handingOver: boolean;
}

/** One revision's exchange with the other replicas. */
export class Sharing {
  shares: readonly RevisionShare[] = [];

  readonly #key: RevisionKey;
  readonly #queue: RevisionQueue;
  readonly #peers: Peers;
  /** The part of the last share that another replica may be waiting for. */
  #published: string | undefined;

  constructor(key: RevisionKey, queue: RevisionQueue, peers: Peers) {
    this.#key = key;
    this.#queue = queue;
    this.#peers = peers;
  }

  /** On all replicas. */
  get queued(): number {
    return this.shares.reduce((sum, share) => sum + share.queued, this.#queue.queued);
  }

  get leadersDecision(): RevisionShare["scale"] {
    return this.shares.find((share) => share.scale)?.scale;
  }

  /** With a replica silent, the leader cannot finish a drain, so the instance is better used. */
  get leadersDrains(): RevisionShare["draining"] {
    return this.#peers.allHeard() ? this.shares.find((share) => share.draining)?.draining : undefined;
  }

  /** On all replicas. A forwarded request is counted where it is admitted. */
  inFlight(forwarding: boolean): number {
    const here = forwarding ? 0 : this.#queue.load.active - this.#queue.queued;
    return this.shares.reduce((sum, share) => sum + (share.forwarding ? 0 : share.active - share.queued), here);
  }

  /** Whether every replica has stopped using this draining instance. */
  drained({ slot, drainToken = "" }: Member): boolean {
    const acknowledged = this.shares.filter((share) => share.drained?.includes(drainToken));
    return slot.inFlight === 0 && acknowledged.length >= this.#peers.count();
  }

  refresh(): void {
    this.shares = this.#peers.shares(this.#key);
  }

  publish(news: News, members: readonly Member[], nowMs: number): void {
    if (this.#peers === NO_PEERS) return;
    if (!news.load && !news.outcomes?.total && members.every((member) => member.drainToken === undefined)) {
      if (this.#published !== undefined) this.#peers.publish(this.#key, undefined, true);
      this.#published = undefined;
      return;
    }
    const share = this.#build(news, members, nowMs);
    const { draining, drained, leaving, forwarding, queued, inFlight } = share;
    const awaited = JSON.stringify([
      draining,
      drained,
      leaving,
      forwarding,
      queued > 0 && news.growth,
      news.handingOver && inFlight,
    ]);
    const urgent = awaited !== this.#published;
    this.#published = awaited;
    if (urgent || news.sampled) this.#peers.publish(this.#key, share, urgent);
  }

  #build(news: News, members: readonly Member[], nowMs: number): RevisionShare {
    const { load, forwarding, outcomes, scale, leaving } = news;
    const { active, lastActiveAtMs } = this.#queue.load;
    const drains = members.flatMap(({ slot, drainToken }) => (drainToken ? [{ slot, drainToken }] : []));
    const busy = members.filter((member) => member.slot.inFlight > 0);
    return {
      concurrency: load?.concurrency ?? 0,
      requests: load?.requests ?? 0,
      active,
      queued: this.#queue.queued,
      idleMs: active > 0 ? 0 : Number.isFinite(lastActiveAtMs) ? nowMs - lastActiveAtMs : undefined,
      forwarding,
      inFlight: Object.fromEntries(busy.map(({ slot }) => [slot.id, slot.inFlight])),
      draining: scale && Object.fromEntries(drains.map(({ slot, drainToken }) => [slot.id, drainToken])),
      drained: drains.filter(({ slot }) => slot.inFlight === 0).map(({ drainToken }) => drainToken),
      leaving,
      outcomes,
      scale,
    };
  }
}
