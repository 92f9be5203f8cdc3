import { connect, type Socket } from "node:net";
import type { Cancel } from "../model/clock.ts";
import type { ObjectKey } from "../model/object.ts";
import type { RevisionShare } from "../model/peers.ts";
import type { ReplicaAddress } from "../model/replica.ts";
import type { RevisionKey } from "../model/revision.ts";
import { Channel, type Self } from "./channel.ts";
import { CloseError, type CloseReason, isRejection, socketCloseReason } from "./close-reason.ts";
import type { PeerState, Report } from "./protocol.ts";

const REDIAL_MS = 200;
/** After this much silence the slots that a peer held are given out again, or a dead node would keep them for good. */
const SLOTS_HELD_MS = 10_000;
/** A silent peer's clients may have moved to the others, so its last load is not added. Its silence stops all shrinking. */
const UNKNOWN_LOAD = { concurrency: 0, requests: 0, active: 0, queued: 0, draining: undefined, scale: undefined };

export interface PeerHost extends Self {
  /** All that this replica has to tell, as JSON. */
  snapshot(): string;
  /** Something about the peer has changed, and with it these shares and perhaps its routes. */
  peerChanged(revisions: Iterable<RevisionKey>, routes: boolean): void;
  rejected(name: string, detail: string): void;
  /** Adds a connection that failed to the metrics. */
  count(reason: CloseReason): void;
}

/** One other replica. We tell it our news on a connection that we dial, and hear its news on one that it dials. */
export class Peer {
  standing: PeerState | undefined;
  readonly shares = new Map<RevisionKey, RevisionShare>();
  readonly routes = new Map<ObjectKey, string>();
  /** Why our reports do not reach it. Absent once it has acknowledged one, and before the first attempt has ended. */
  sendFailure: CloseReason | undefined;
  /** Why its last connection to us ended. Absent while it is heard, and if it has never connected. */
  receiveFailure: CloseReason | undefined;
  readonly #host: PeerHost;
  #outgoing: Channel | undefined;
  #incoming: Channel | undefined;
  #refusing = false;
  #stopped = false;
  #cancelRedial: Cancel | undefined;
  #cancelRelease: Cancel | undefined;

  constructor(
    public address: ReplicaAddress,
    host: PeerHost,
  ) {
    this.#host = host;
    this.#dial();
  }

  get heard(): boolean {
    return this.#incoming?.open === true;
  }

  /** It has our news. */
  get told(): boolean {
    return this.#outgoing?.open === true;
  }

  /**
   * False for a pod in which no gateway runs: it said goodbye, or both the kubelet and its port say so. Silence alone
   * proves nothing, and nor does a refusal, which a firewall may send.
   */
  get present(): boolean {
    if (this.standing?.phase === "left") return false;
    return this.heard || this.address.ready || !this.#refusing;
  }

  /** One that serves is counted before the kubelet calls it ready, which it may at any moment. */
  get takesTraffic(): boolean {
    return this.heard ? this.standing?.phase === "serving" : this.address.ready;
  }

  send(json: string): void {
    this.#outgoing?.send(json);
  }

  take(channel: Channel, { standing, shares, routes }: Report): void {
    const revisions = new Set(Object.keys(shares));
    const first = channel !== this.#incoming;
    if (first) {
      const old = this.#incoming;
      this.#incoming = channel;
      old?.close();
      this.receiveFailure = undefined;
      this.#cancelRelease?.();
      for (const revision of this.shares.keys()) revisions.add(revision);
      this.shares.clear();
      this.routes.clear();
    }
    this.standing = standing;
    merge(this.shares, shares);
    merge(this.routes, routes);
    this.#host.peerChanged(revisions, first || Object.keys(routes).length > 0);
  }

  lost(channel: Channel, reason: CloseReason): void {
    if (!this.heard) this.receiveFailure = reason;
    if (channel !== this.#incoming || this.#stopped) return;
    this.#cancelRelease = this.#host.clock.after(SLOTS_HELD_MS, () => this.#amendShares({ inFlight: {} }));
    this.#amendShares(UNKNOWN_LOAD);
  }

  /** Lets what was sent arrive first. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#cancelRedial?.();
    this.#cancelRelease?.();
    this.#incoming?.close();
    await this.#outgoing?.finish();
  }

  #amendShares(change: Partial<RevisionShare>): void {
    for (const [revision, share] of this.shares) this.shares.set(revision, { ...share, ...change });
    this.#host.peerChanged(this.shares.keys(), false);
  }

  #dial(): void {
    const { name, host, port } = this.address;
    let socket: Socket;
    try {
      socket = connect({ host, port });
    } catch (error) {
      // An EndpointSlice may hold a number that is no port. The constructor dials too, so the host is told later.
      this.#cancelRedial = this.#host.clock.after(0, () => this.#closed(socketCloseReason(error)));
      return;
    }
    const channel = new Channel(socket, this.#host, true, {
      opened: (answered) => {
        if (answered !== name) throw new CloseError("wrong-name", `${answered} has its address`);
        this.#refusing = false;
        channel.send(this.#host.snapshot());
        this.#host.peerChanged([], false);
      },
      // What comes back only shows that the connection works.
      received: () => {
        this.sendFailure = undefined;
      },
      closed: (reason) => this.#closed(reason),
    });
    this.#outgoing = channel;
  }

  #closed(reason: CloseReason): void {
    if (this.#stopped) return;
    this.sendFailure = reason;
    this.#refusing = reason.cause === "refused";
    this.#cancelRedial = this.#host.clock.after(REDIAL_MS, () => this.#dial());
    if (this.present) this.#host.count(reason);
    if (isRejection(reason)) this.#host.rejected(this.address.name, reason.detail);
    this.#host.peerChanged([], false);
  }
}

function merge<T>(known: Map<string, T>, changes: Record<string, T | null>): void {
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) known.delete(key);
    else known.set(key, value);
  }
}
