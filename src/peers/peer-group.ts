import { backoffMs, type Cancel } from "../model/clock.ts";
import { guardedClock } from "../model/faults.ts";
import type { Logger } from "../model/logger.ts";
import type { ObjectKey } from "../model/object.ts";
import type { Admission, PeerCounters, Peers, PeersObserver, RevisionShare } from "../model/peers.ts";
import { type LeaderTerm, NO_TERM, type ReplicaAddress } from "../model/replica.ts";
import type { RevisionKey } from "../model/revision.ts";
import type { Route } from "../model/route.ts";
import type { Self } from "./channel.ts";
import { DeltaMap } from "./delta-map.ts";
import { Handoff } from "./handoff.ts";
import { PeerListener } from "./listener.ts";
import { PeerMonitor } from "./monitor.ts";
import { Peer, type PeerHost } from "./peer.ts";
import { fingerprint, HEARTBEAT_MS, type PeerState, type Report } from "./protocol.ts";

const FIRST_RETELL_MS = 100;
const LONGEST_RETELL_MS = 5_000;

export interface PeerGroupOptions extends Self {
  identity: string;
  logger: Logger;
  /** What the Lease says. Call `review` when it changes. */
  election: { readonly reign: LeaderTerm; readonly released: boolean; leading(): boolean };
}

export interface GroupObserver extends PeersObserver {
  /** What `servedByPeers` answers may have changed. */
  peerRoutesChanged(): void;
  /** Something about the other replicas has changed that the election or a start-up may wait for. */
  standingsChanged(): void;
  rejected(peer: string, detail: string): void;
}

/** The gateway's other replicas: what they have told us, and what we tell them. */
export class PeerGroup implements Peers {
  /** The latest that the Lease or any peer has told of. */
  reign: LeaderTerm = NO_TERM;
  readonly handoff = new Handoff();
  readonly monitor: PeerMonitor;
  readonly #options: PeerGroupOptions;
  readonly #peers = new Map<string, Peer>();
  readonly #shares = new DeltaMap<RevisionShare>();
  readonly #routes = new DeltaMap<string>();
  readonly #listener: PeerListener;
  readonly #host: PeerHost;
  #observer: GroupObserver | undefined;
  #phase: PeerState["phase"] = "starting";
  #handoffPort = 0;
  #present: Peer[] = [];
  #announced = { role: "", admission: this.handoff.admission, standings: "", silent: new Set<string>() };
  #reportAtMs = Number.POSITIVE_INFINITY;
  #cancelReport: Cancel | undefined;
  #cancelRetell: Cancel | undefined;
  #retells = 0;

  constructor(options: PeerGroupOptions) {
    this.#options = { ...options, clock: guardedClock(options.clock, (error) => options.faults.report("peer", error)) };
    this.monitor = new PeerMonitor(this.#options);
    this.#host = {
      ...this.#options,
      snapshot: () => this.#report(this.#shares.all(), this.#routes.all()),
      peerChanged: (revisions, routes) => this.#peerChanged(revisions, routes),
      rejected: (name, detail) => this.#observer?.rejected(name, detail),
      count: (reason) => this.monitor.count(reason),
    };
    this.#listener = new PeerListener(this.#host, (name) => this.#peers.get(name));
  }

  /** Returns the bound port. `handoffPort` is where the proxy takes peers' requests. */
  async start(address: { host: string; port: number }, handoffPort: number, observer: GroupObserver): Promise<number> {
    this.#observer = observer;
    this.#handoffPort = handoffPort;
    const port = await this.#listener.listen(address);
    this.#reportWithin(HEARTBEAT_MS);
    return port;
  }

  /** Says goodbye, so that the others need not wait for this pod to go. */
  async stop(): Promise<void> {
    this.#phase = "left";
    this.#sendReport();
    this.#cancelReport?.();
    this.#cancelRetell?.();
    this.#listener.stop();
    await Promise.all([...this.#peers.values()].map((peer) => peer.stop()));
  }

  setPhase(phase: "serving" | "leaving"): void {
    this.#phase = phase;
    this.#reportWithin(0);
  }

  /** Takes all of the gateway's pods. */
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
      const peer = this.#peers.get(name) ?? new Peer(address, this.#host);
      peer.address = address;
      this.#peers.set(name, peer);
    }
    this.#peerChanged([], true);
  }

  /** Of the peers that are heard. */
  standings(): PeerState[] {
    return this.#present.flatMap(({ heard, standing }) => (heard && standing ? [standing] : []));
  }

  /** Whether every peer is heard and hears us. */
  acquainted(): boolean {
    return this.#present.every(({ heard, told }) => heard && told);
  }

  leading(): boolean {
    return this.#options.election.leading();
  }

  publish(revision: RevisionKey, share: RevisionShare | undefined, urgent: boolean): void {
    if (this.#shares.set(revision, share) && urgent) this.#reportWithin(0);
  }

  shares(revision: RevisionKey): readonly RevisionShare[] {
    return this.#present.flatMap((peer) => peer.shares.get(revision) ?? []);
  }

  count(): number {
    return this.#present.length;
  }

  allHeard(): boolean {
    return this.#present.every(({ heard }) => heard);
  }

  admission(): Admission {
    return this.handoff.admission;
  }

  counters(): PeerCounters {
    return { peers: this.count(), peersHeard: this.standings().length, ...this.monitor.counters() };
  }

  routesChanged(source: ObjectKey, routes: readonly Route[]): void {
    if (this.#routes.set(source, fingerprint(routes))) this.#reportWithin(0);
  }

  servedByPeers(source: ObjectKey, routes: readonly Route[]): boolean {
    const expected = fingerprint(routes);
    return this.#present.every((peer) => !peer.takesTraffic || peer.routes.get(source) === expected);
  }

  /** Works out the roles again. The observer hears of a change before any peer does. */
  review(): void {
    if (this.#phase === "left") return;
    const { identity, election } = this.#options;
    this.#present = [...this.#peers.values()].filter(({ present }) => present);
    const standings = this.standings();
    if (election.reign.term >= this.reign.term) this.reign = election.reign;
    for (const { reign } of standings) if (reign.term > this.reign.term) this.reign = reign;
    const heard = this.#present.filter((peer) => peer.heard);
    this.handoff.decide(identity, this.reign, heard);

    const before = this.#announced;
    const now = {
      role: JSON.stringify([this.leading(), this.#present.map(({ address }) => address.name), this.allHeard()]),
      admission: this.handoff.admission,
      standings: JSON.stringify([standings, this.acquainted(), this.reign, election.released]),
      silent: new Set(this.#present.filter((peer) => peer.standing && !peer.heard).map(({ address }) => address.name)),
    };
    this.#announced = now;
    this.#logSilences(before.silent, now.silent);
    const roleChanged = now.role !== before.role || now.admission !== before.admission;
    if (roleChanged) this.#tell((observer) => observer.roleChanged());
    if (!roleChanged && now.standings === before.standings) return;
    this.#reportWithin(0);
    this.#tell((observer) => observer.peerRoutesChanged());
    this.#tell((observer) => observer.standingsChanged());
  }

  #peerChanged(revisions: Iterable<RevisionKey>, routes: boolean): void {
    this.review();
    for (const revision of revisions) this.#tell((observer) => observer.shared(revision));
    if (routes) this.#tell((observer) => observer.peerRoutesChanged());
  }

  /** An observer that throws has missed a change, so it is told of everything again a little later. */
  #tell(call: (observer: GroupObserver) => void): void {
    try {
      if (this.#observer) call(this.#observer);
    } catch (error) {
      const { clock, faults } = this.#options;
      faults.report("peer", error);
      this.#cancelRetell ??= clock.after(backoffMs(this.#retells++, FIRST_RETELL_MS, LONGEST_RETELL_MS), () =>
        this.#retell(),
      );
    }
  }

  #retell(): void {
    this.#cancelRetell = undefined;
    this.#announced.role = "";
    this.#peerChanged(new Set(this.#present.flatMap(({ shares }) => [...shares.keys()])), true);
    if (!this.#cancelRetell) this.#retells = 0;
  }

  #logSilences(before: Set<string>, now: Set<string>): void {
    const { logger } = this.#options;
    for (const peer of now.difference(before)) {
      const { address, receiveFailure } = this.#peers.get(peer) ?? {};
      const fields = { peer, port: address?.port, cause: receiveFailure?.cause, error: receiveFailure?.detail };
      logger.warn("a replica is silent; nothing scales down", fields);
    }
    for (const peer of before.difference(now)) logger.info("a silent replica is heard again, or gone", { peer });
  }

  #reportWithin(delayMs: number): void {
    const { clock } = this.#options;
    if (this.#phase === "left" || clock.nowMs() + delayMs >= this.#reportAtMs) return;
    this.#reportAtMs = clock.nowMs() + delayMs;
    this.#cancelReport?.();
    this.#cancelReport = clock.after(delayMs, () => {
      this.#reportAtMs = Number.POSITIVE_INFINITY;
      this.#reportWithin(HEARTBEAT_MS);
      this.#sendReport();
      this.monitor.observe(this.#phase === "serving" ? this.#present : []);
    });
  }

  #sendReport(): void {
    const report = this.#report(this.#shares.takeChanges(), this.#routes.takeChanges());
    for (const peer of this.#peers.values()) peer.send(report);
  }

  #report(shares: Report["shares"], routes: Report["routes"]): string {
    const { identity, election } = this.#options;
    const { admission, token } = this.handoff;
    const admits = admission.kind === "here" ? { port: this.#handoffPort, token } : undefined;
    const standing = { identity, phase: this.#phase, reign: this.reign, released: election.released, admits };
    return JSON.stringify({ standing, shares, routes } satisfies Report);
  }
}
