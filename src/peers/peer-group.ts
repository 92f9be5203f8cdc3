import { backoffMs, type Cancel } from "../model/clock.ts";
import { guardedClock } from "../model/faults.ts";
import type { Logger } from "../model/logger.ts";
import type { ObjectKey } from "../model/object.ts";
import type { Admission, PeerCounters, Peers, PeersObserver, RevisionShare } from "../model/peers.ts";
import { type Leadership, type LeaderTerm, NO_TERM, type ReplicaAddress } from "../model/replica.ts";
import type { Route } from "../model/routing/route.ts";
import type { RevisionKey } from "../model/workload/revision.ts";
import type { WakeUp } from "../model/workload/wake-up.ts";
import type { LocalReplica } from "./channel.ts";
import { compareViews, type GroupView } from "./group-view.ts";
import { Handoff } from "./handoff.ts";
import { PeerListener } from "./listener.ts";
import { PeerMonitor } from "./monitor.ts";
import { Peer, type PeerContext } from "./peer.ts";
import { fingerprint, HEARTBEAT_MS, type PeerState, portKey } from "./protocol.ts";
import { Reporter } from "./reporter.ts";

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5_000;

export interface PeerGroupOptions extends LocalReplica {
  identity: string;
  logger: Logger;
  /** Call `updateRoles` whenever this may have changed. */
  election: Leadership;
}

export interface GroupObserver extends PeersObserver {
  /** What `servedByPeers` answers may have changed. */
  peerRoutesChanged(): void;
  /** What `peerStates` or `allConnected` answers may have changed. Start-up and the election wait for these. */
  peerStatesChanged(): void;
  /** This replica closed its connection to a peer because of what the peer sent, such as a wrong signature. */
  rejected(peer: string, detail: string): void;
}

/** The gateway's other replicas: what they have told us, and what we tell them. */
export class PeerGroup implements Peers {
  /** The latest term that the Lease or any peer has reported. A peer may know of one before we read the Lease. */
  leaderTerm: LeaderTerm = NO_TERM;
  readonly handoff = new Handoff();
  readonly monitor: PeerMonitor;
  readonly #options: PeerGroupOptions;
  readonly #peers = new Map<string, Peer>();
  readonly #reporter: Reporter;
  readonly #listener: PeerListener;
  readonly #context: PeerContext;
  #observer: GroupObserver | undefined;
  #phase: PeerState["phase"] = "starting";
  #handoffPort = 0;
  /** The peers that count: those in whose pod a gateway may be running. */
  #members: Peer[] = [];
  #notified: GroupView = {
    leading: false,
    leadership: [],
    allHeard: true,
    role: [],
    admission: this.handoff.admission,
    states: [],
    silent: new Set(),
  };
  #cancelNotifyAgain: Cancel | undefined;
  #notifyAttempts = 0;

  constructor(options: PeerGroupOptions) {
    this.#options = { ...options, clock: guardedClock(options.clock, (error) => options.faults.report("peer", error)) };
    this.monitor = new PeerMonitor(this.#options);
    this.#reporter = new Reporter({
      clock: this.#options.clock,
      state: () => this.#ownState(),
      send: (report) => this.#send(report),
    });
    this.#context = {
      ...this.#options,
      snapshot: () => this.#reporter.snapshot(),
      peerChanged: (revisions, routes) => this.#peerChanged(revisions, routes),
      rejected: (name, detail) => this.#observer?.rejected(name, detail),
      count: (reason) => this.monitor.count(reason),
    };
    this.#listener = new PeerListener(this.#context, (name) => this.#peers.get(name));
  }

  /** Returns the bound port. `handoffPort` is where the proxy takes peers' requests. */
  async start(address: { host: string; port: number }, handoffPort: number, observer: GroupObserver): Promise<number> {
    this.#observer = observer;
    this.#handoffPort = handoffPort;
    const port = await this.#listener.listen(address);
    this.#reporter.sendWithin(HEARTBEAT_MS);
    return port;
  }

  /** Sends a last report, so that the peers stop counting this replica without waiting for its pod to be deleted. */
  async stop(): Promise<void> {
    this.#phase = "left";
    this.#reporter.stop();
    this.#cancelNotifyAgain?.();
    this.#listener.stop();
    await Promise.all([...this.#peers.values()].map((peer) => peer.stop()));
  }

  setPhase(phase: "serving" | "leaving"): void {
    this.#phase = phase;
    this.#reporter.sendWithin(0);
  }

  /** Sets the full list of the gateway's pods, this one included. */
  setReplicas(replicas: readonly ReplicaAddress[]): void {
    if (this.#phase === "left") return;
    const others = new Map(replicas.map((replica) => [replica.name, replica]));
    others.delete(this.#options.name);
    for (const [name, peer] of this.#peers) {
      if (others.has(name)) continue;
      this.#peers.delete(name);
      void peer.stop();
    }
    for (const [name, address] of others) {
      const peer = this.#peers.get(name) ?? new Peer(address, this.#context);
      peer.address = address;
      this.#peers.set(name, peer);
    }
    this.#peerChanged([], true);
  }

  /** The latest state of each peer that is heard. */
  peerStates(): PeerState[] {
    return this.#members.flatMap(({ heard, state }) => (heard && state ? [state] : []));
  }

  /** Whether reports flow in both directions with every peer. */
  allConnected(): boolean {
    return this.#members.every(({ connected }) => connected);
  }

  leading(): boolean {
    return this.#options.election.leading();
  }

  publish(revision: RevisionKey, share: RevisionShare | undefined, urgent: boolean): void {
    if (this.#reporter.shares.set(revision, share) && urgent) this.#reporter.sendWithin(0);
  }

  shares(revision: RevisionKey): readonly RevisionShare[] {
    return this.#members.flatMap((peer) => peer.shares.get(revision) ?? []);
  }

  publishWakeUp(revision: RevisionKey, wakeUp: WakeUp | undefined): void {
    if (this.#reporter.wakeUps.set(revision, wakeUp)) this.#reporter.sendWithin(0);
  }

  wakeUps(revision: RevisionKey): readonly WakeUp[] {
    return this.#members.flatMap((peer) => peer.wakeUps.get(revision) ?? []);
  }

  count(): number {
    return this.#members.length;
  }

  allHeard(): boolean {
    return this.#members.every(({ heard }) => heard);
  }

  admission(): Admission {
    return this.handoff.admission;
  }

  counters(): PeerCounters {
    return { peers: this.count(), peersHeard: this.peerStates().length, ...this.monitor.counters() };
  }

  /** Tells the peers which routes this replica now serves for an object. */
  routesChanged(source: ObjectKey, routes: readonly Route[]): void {
    if (this.#reporter.routes.set(source, fingerprint(routes))) this.#reporter.sendWithin(0);
  }

  /** Whether every peer that takes traffic serves these same routes for the object. */
  servedByPeers(source: ObjectKey, routes: readonly Route[]): boolean {
    const expected = fingerprint(routes);
    return this.#members.every((peer) => !peer.takesTraffic || peer.routes.get(source) === expected);
  }

  /** Tells the peers which front's or Gateway's entrance this replica serves on a port of its own, if any. */
  portChanged(port: number, entrance: string | undefined): void {
    if (this.#reporter.routes.set(portKey(port), entrance)) this.#reporter.sendWithin(0);
  }

  /** The names of the peers that take traffic, and serve this entrance on the port. */
  peersServingPort(port: number, entrance: string): string[] {
    return this.#listeningFor(port, entrance).flatMap(({ takesTraffic, address }) =>
      takesTraffic ? address.name : [],
    );
  }

  /** The names of the peers that are stopping, but still listen on this port for this entrance. */
  peersLeavingPort(port: number, entrance: string): string[] {
    return this.#listeningFor(port, entrance).flatMap(({ state, address }) =>
      state?.phase === "leaving" ? address.name : [],
    );
  }

  /**
   * Works out again who leads and who admits requests. The observer hears of a change before any peer does, so a
   * replica has stopped admitting by the time that it reports a new leader's term.
   */
  updateRoles(): void {
    if (this.#phase === "left") return;
    const { identity, election } = this.#options;
    this.#members = [...this.#peers.values()].filter(({ mayBeRunning }) => mayBeRunning);
    if (election.leaderTerm.term >= this.leaderTerm.term) this.leaderTerm = election.leaderTerm;
    for (const { reign } of this.peerStates()) if (reign.term > this.leaderTerm.term) this.leaderTerm = reign;
    const heard = this.#members.filter((peer) => peer.heard);
    this.handoff.decide(identity, this.leaderTerm, heard);

    const [before, now] = [this.#notified, this.#view()];
    this.#notified = now;
    this.#logChanges(before, now);
    const { roleChanged, concernsSleepers, statesChanged } = compareViews(before, now);
    if (roleChanged) this.#notify((observer) => observer.roleChanged(concernsSleepers));
    if (!roleChanged && !statesChanged) return;
    this.#reporter.sendWithin(0);
    this.#notify((observer) => observer.peerRoutesChanged());
    this.#notify((observer) => observer.peerStatesChanged());
  }

  #view(): GroupView {
    const { election } = this.#options;
    const leading = this.leading();
    const leadership = [leading, election.leadingSinceMs];
    const allHeard = this.allHeard();
    const nameOf = ({ address }: Peer): string => address.name;
    return {
      leading,
      leadership,
      allHeard,
      role: [leadership, this.#members.map(nameOf), allHeard],
      admission: this.handoff.admission,
      states: [this.peerStates(), this.allConnected(), this.leaderTerm, election.released],
      silent: new Set(this.#members.filter((peer) => peer.state && !peer.heard).map(nameOf)),
    };
  }

  #listeningFor(port: number, entrance: string): Peer[] {
    return this.#members.filter(({ routes }) => routes.get(portKey(port)) === entrance);
  }

  #peerChanged(revisions: Iterable<RevisionKey>, routes: boolean): void {
    this.updateRoles();
    for (const revision of revisions) this.#notify((observer) => observer.shared(revision));
    if (routes) this.#notify((observer) => observer.peerRoutesChanged());
  }

  /** An observer that throws has missed a change, so all its notifications are repeated after a backoff. */
  #notify(call: (observer: GroupObserver) => void): void {
    try {
      if (this.#observer) call(this.#observer);
    } catch (error) {
      const { clock, faults } = this.#options;
      faults.report("peer", error);
      this.#cancelNotifyAgain ??= clock.after(backoffMs(this.#notifyAttempts++, FIRST_RETRY_MS, LONGEST_RETRY_MS), () =>
        this.#notifyAgain(),
      );
    }
  }

  #notifyAgain(): void {
    this.#cancelNotifyAgain = undefined;
    // An empty role differs from any other, so `roleChanged` is called too.
    this.#notified = { ...this.#notified, role: [], leadership: [] };
    this.#peerChanged(new Set(this.#members.flatMap(({ shares }) => [...shares.keys()])), true);
    if (!this.#cancelNotifyAgain) this.#notifyAttempts = 0;
  }

  #logChanges(before: GroupView, now: GroupView): void {
    const { logger } = this.#options;
    for (const peer of now.silent.difference(before.silent)) {
      const { address, receiveFailure } = this.#peers.get(peer) ?? {};
      const fields = { peer, port: address?.port, cause: receiveFailure?.cause, error: receiveFailure?.detail };
      logger.warn("a replica is silent; nothing scales down", fields);
    }
    for (const peer of before.silent.difference(now.silent)) {
      logger.info("a silent replica is heard again, or gone", { peer });
    }
    if (now.leading !== before.leading) logger.info(now.leading ? "became the leader" : "stopped leading");
  }

  #send(report: string): void {
    for (const peer of this.#peers.values()) peer.send(report);
    if (this.#phase !== "left") this.monitor.observe(this.#phase === "serving" ? this.#members : []);
  }

  #ownState(): PeerState {
    const { identity, election } = this.#options;
    const { admission, token } = this.handoff;
    const admits = admission.kind === "here" ? { port: this.#handoffPort, token } : undefined;
    return { identity, phase: this.#phase, reign: this.leaderTerm, released: election.released, admits };
  }
}
