import { connect, type Socket } from "node:net";
import type { Cancel } from "../model/clock.ts";
import type { ObjectKey } from "../model/object.ts";
import type { RevisionShare } from "../model/peers.ts";
import type { ReplicaAddress } from "../model/replica.ts";
import type { RevisionKey } from "../model/workload/revision.ts";
import type { WakeUp } from "../model/workload/wake-up.ts";
import { Channel, type LocalReplica } from "./channel.ts";
import { CloseError, type CloseReason, isRejection, socketCloseReason } from "./close-reason.ts";
import type { PeerState, Report } from "./protocol.ts";

const REDIAL_MS = 200;
/**
 * After this much silence a peer's requests no longer count as in flight. Else a dead node would hold slots forever.
 */
const SLOTS_HELD_MS = 10_000;
/**
 * Replaces a silent peer's last load, because its clients may have moved to other replicas and would count twice. That
 * is safe, since nothing scales down while a peer is silent.
 */
const UNKNOWN_LOAD = { concurrency: 0, requests: 0, active: 0, queued: 0, draining: undefined, scale: undefined };

export interface PeerContext extends LocalReplica {
  /** This replica's full report as JSON, which is sent first on a new connection. */
  snapshot(): string;
  /** The peer's state or connections have changed. So have its shares of `revisions`, and its routes if `routes`. */
  peerChanged(revisions: Iterable<RevisionKey>, routes: boolean): void;
  rejected(name: string, detail: string): void;
  /** Adds a connection that failed to the metrics. */
  count(reason: CloseReason): void;
}

/**
 * One other replica. We send our reports on a connection that we dial, and receive its reports on one that it dials.
 */
export class Peer {
  /** From the peer's latest report. Absent until its first. */
  state: PeerState | undefined;
  readonly shares = new Map<RevisionKey, RevisionShare>();
  readonly wakeUps = new Map<RevisionKey, WakeUp>();
  readonly routes = new Map<ObjectKey, string>();
  /** Why our reports do not reach the peer. Absent once it acknowledges one, and until the first attempt has ended. */
  sendFailure: CloseReason | undefined;
  /** Why the peer's last connection to us ended. Absent while the peer is heard, and if it has never connected. */
  receiveFailure: CloseReason | undefined;
  readonly #context: PeerContext;
  #outgoing: Channel | undefined;
  #incoming: Channel | undefined;
  #refusing = false;
  #stopped = false;
  #cancelRedial: Cancel | undefined;
  #cancelRelease: Cancel | undefined;

  constructor(
    public address: ReplicaAddress,
    context: PeerContext,
  ) {
    this.#context = context;
    this.#dial();
  }

  /** Whether the peer's reports arrive. A peer that is not heard is called silent. */
  get heard(): boolean {
    return this.#incoming?.open === true;
  }

  /** Whether reports flow in both directions. */
  get connected(): boolean {
    return this.heard && this.#outgoing?.open === true;
  }

  /**
   * False only if the peer has sent its last report, or if its pod is not ready and also refuses connections. Silence
   * alone does not prove that the gateway is gone, and nor does a refusal, which a firewall may send.
   */
  get mayBeRunning(): boolean {
    if (this.state?.phase === "left") return false;
    return this.heard || this.address.ready || !this.#refusing;
  }

  /** A peer that says it is serving counts even before its pod is Ready, because that can happen at any moment. */
  get takesTraffic(): boolean {
    return this.heard ? this.state?.phase === "serving" : this.address.ready;
  }

  send(json: string): void {
    this.#outgoing?.send(json);
  }

  receive(channel: Channel, { standing: state, shares, routes, wakeUps = {} }: Report): void {
    const revisions = new Set([...Object.keys(shares), ...Object.keys(wakeUps)]);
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
      this.wakeUps.clear();
    }
    this.state = state;
    merge(this.shares, shares);
    merge(this.routes, routes);
    merge(this.wakeUps, wakeUps);
    this.#context.peerChanged(revisions, first || Object.keys(routes).length > 0);
  }

  lost(channel: Channel, reason: CloseReason): void {
    if (!this.heard) this.receiveFailure = reason;
    if (channel !== this.#incoming || this.#stopped) return;
    this.#cancelRelease = this.#context.clock.after(SLOTS_HELD_MS, () => this.#amendShares({ inFlight: {} }));
    this.#amendShares(UNKNOWN_LOAD);
  }

  /** Resolves once the peer has read the reports that were already sent. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#cancelRedial?.();
    this.#cancelRelease?.();
    this.#incoming?.close();
    await this.#outgoing?.finish();
  }

  #amendShares(change: Partial<RevisionShare>): void {
    for (const [revision, share] of this.shares) this.shares.set(revision, { ...share, ...change });
    this.#context.peerChanged(this.shares.keys(), false);
  }

  #dial(): void {
    const { name, host, port } = this.address;
    let socket: Socket;
    try {
      socket = connect({ host, port });
    } catch (error) {
      // An EndpointSlice may hold an invalid port. The failure is reported on a later turn, because this also runs in
      // the constructor, when the group does not have this peer yet.
      this.#cancelRedial = this.#context.clock.after(0, () => this.#closed(socketCloseReason(error)));
      return;
    }
    const channel = new Channel(socket, this.#context, true, {
      opened: (otherName) => {
        if (otherName !== name) throw new CloseError("wrong-name", `${otherName} has its address`);
        this.#refusing = false;
        channel.send(this.#context.snapshot());
        this.#context.peerChanged([], false);
      },
      // The peer acknowledges each report with an empty object, which shows that the connection works.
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
    this.#cancelRedial = this.#context.clock.after(REDIAL_MS, () => this.#dial());
    if (this.mayBeRunning) this.#context.count(reason);
    if (isRejection(reason)) this.#context.rejected(this.address.name, reason.detail);
    this.#context.peerChanged([], false);
  }
}

function merge<T>(known: Map<string, T>, changes: Record<string, T | null>): void {
  for (const key of Object.keys(changes)) {
    const value = changes[key] as T | null;
    if (value === null) known.delete(key);
    else known.set(key, value);
  }
}
