import { randomBytes } from "node:crypto";
import { sleep } from "../model/clock.ts";
import type { ReplicaAddress } from "../model/replica.ts";
import type { GatewayPod } from "../model/routing/opened-port.ts";
import { messageOf, UserError } from "../model/util/errors.ts";
import { PeerGroup } from "../peers/peer-group.ts";
import { Election } from "../platform/kubernetes/election.ts";
import type { InstallationTracker } from "../platform/kubernetes/installations/tracker.ts";
import { followReplicas, loadPeerKey } from "../platform/kubernetes/membership.ts";
import { APP_LABELS, HANDOFF_PORT, PEER_PORT } from "../platform/kubernetes/names.ts";
import type { KubernetesPlatform } from "../platform/kubernetes/platform.ts";
import { Coexistence } from "./coexistence.ts";
import type { Gateway } from "./gateway.ts";

/** A new replica waits this long to connect with the others, and then serves without them. */
const CONNECT_TIMEOUT_MS = 5_000;
/** The shortest time between two reads of the shared key. */
const REJECTION_PAUSE_MS = 5_000;

/** Runs a gateway as one of several pods, by wiring it to the election, the list of pods and the peer protocol. */
export class Replica {
  readonly group: PeerGroup;
  readonly coexistence: Coexistence;
  /** All of the gateway's pods, in order of name. */
  pods: GatewayPod[] = [];
  readonly #platform: KubernetesPlatform;
  readonly #namespace: string;
  readonly #name: string;
  readonly #election: Election;
  readonly #connected = Promise.withResolvers<void>();
  #key: Buffer = Buffer.alloc(0);
  #phase: "starting" | "connecting" | "serving" | "leaving" = "starting";
  /** `kubectl describe` finds a pod's Events by its UID. */
  #podUid: string | undefined;
  #rejectedAtMs = Number.NEGATIVE_INFINITY;
  #stopFollowing: (() => void) | undefined;
  #gateway: Gateway | undefined;
  /** The identities of the peers that served when their states last changed. */
  #servingPeers: string[] = [];
  /** The one among them that led. */
  #servingLeader: string | undefined;
  /** A leader was lost, and no new peer has begun to serve since. */
  #leaderWasLost = false;

  constructor(platform: KubernetesPlatform, namespace: string, name: string, tracker: InstallationTracker) {
    const { api, faults, events } = platform;
    const identity = `${name}_${randomBytes(6).toString("hex")}`;
    this.#platform = platform;
    this.#namespace = namespace;
    this.#name = name;
    this.coexistence = new Coexistence(platform, tracker, () => this.#election.leading() && this.#election.poll());
    this.#election = new Election(api, namespace, APP_LABELS, {
      identity,
      // A leader that is stopping keeps the Lease if no peer can take over, to scale for the requests that it holds.
      wanted: () => this.#phase === "serving" || !this.anotherServes(),
      knownTerm: () => this.group.leaderTerm.term,
      changed: () => this.group.updateRoles(),
      annotations: () => this.coexistence.annotations(),
      releasing: async () => this.#gateway?.records.flush(),
      faulted: (error) => faults.report("peer", error),
    });
    const { clock, logger } = api;
    const election = this.#election;
    this.group = new PeerGroup({ name, identity, clock, logger, faults, election, key: () => this.#key });
    this.group.monitor.record = (problem) =>
      events.record({ about: { kind: "Pod", namespace, name }, uid: this.#podUid, type: "Warning", ...problem });
    platform.writeOnlyIf(() => this.#election.leading());
  }

  /**
   * Call once the gateway has its routes. Resolves when the peers know of this replica, so that the leader will wait
   * for its requests before it removes an instance.
   */
  async join(gateway: Gateway, host: string): Promise<void> {
    const { api, faults } = this.#platform;
    this.#gateway = gateway;
    await this.#loadKey().catch((error) => {
      throw new UserError(`cannot get the key that replicas share: ${messageOf(error)}`);
    });
    await gateway.proxy.listenToPeers({ host, port: HANDOFF_PORT }, (handoff) => this.group.handoff.decode(handoff));
    await this.group.start({ host, port: PEER_PORT }, HANDOFF_PORT, {
      shared: (revision) => gateway.revisions.shared(revision),
      roleChanged: (concernsSleepers) => gateway.roleChanged(concernsSleepers),
      peerRoutesChanged: () => gateway.controller.peersChanged(),
      peerStatesChanged: () => this.#peerStatesChanged(),
      rejected: (peer, detail) => this.#rejected(peer, detail),
    });
    const pods = followReplicas(api, this.#namespace, (replicas) => this.#podsChanged(replicas), faults);
    this.#stopFollowing = () => pods.stop();
    const refusal = await pods.loaded;
    if (refusal) throw new UserError(`cannot list the gateway's replicas: ${refusal.message}`);

    if (this.#phase === "starting") this.#phase = "connecting";
    if (!this.group.allConnected()) await Promise.race([this.#connected.promise, sleep(api.clock, CONNECT_TIMEOUT_MS)]);
    if (this.#phase !== "connecting") return;
    this.#phase = "serving";
    this.group.setPhase("serving");
    gateway.controller.peersChanged();
    await this.#election.poll();
  }

  /**
   * The pods that take traffic and listen on the port for this entrance. A replica that is stopping counts only while no
   * other serves, as a terminating pod does for any Service. With a shutdown delay it is otherwise `terminating` for as
   * long as it passes its probe, since a load balancer may still send to its node.
   */
  podsServingPort(port: number, entrance: string, listensHere: boolean, delayed: boolean): GatewayPod[] {
    const names = this.group.peersServingPort(port, entrance);
    const takesTraffic = this.#phase === "serving" || (this.#phase === "leaving" && names.length === 0);
    if (listensHere && takesTraffic) names.push(this.#name);
    const leaving = delayed ? this.group.peersLeavingPort(port, entrance) : [];
    if (delayed && listensHere && this.#phase === "leaving") leaving.push(this.#name);
    return this.pods.flatMap((pod) => {
      const { name = "", ready } = pod;
      if (names.includes(name)) return pod;
      return ready && leaving.includes(name) ? { ...pod, terminating: true } : [];
    });
  }

  /** A leader that is lost keeps the Lease until that runs out, and nobody leads meanwhile. */
  leaderMissing(): boolean {
    if (this.#phase !== "serving" || this.#election.leading()) return false;
    return !this.group.peerStates().some(({ identity }) => identity === this.group.leaderTerm.holder);
  }

  anotherServes(): boolean {
    return this.group.peerStates().some(({ phase }) => phase === "serving");
  }

  /** Call when shutdown begins. Releases the Lease if a peer can take it. */
  leave(): void {
    const serving = this.#phase === "serving";
    this.#phase = "leaving";
    this.group.setPhase("leaving");
    if (serving) void this.#election.poll();
  }

  /** Call once the last request has ended. */
  async stop(): Promise<void> {
    this.#stopFollowing?.();
    this.coexistence.stop();
    await this.#election.stop();
    await this.group.stop();
  }

  #podsChanged(replicas: ReplicaAddress[]): void {
    this.#podUid = replicas.find(({ name }) => name === this.#name)?.uid;
    this.pods = replicas
      .toSorted((one, other) => (one.name < other.name ? -1 : 1))
      .map(({ name, uid, nodeName, ready, addresses = [] }) => ({ name, uid, nodeName, ready, addresses }));
    this.group.setReplicas(replicas);
  }

  #peerStatesChanged(): void {
    if (this.#phase === "connecting" && this.group.allConnected()) this.#connected.resolve();
    const leaseReleased = this.group.peerStates().some(({ released }) => released);
    if (this.#phase === "serving" && leaseReleased && !this.#election.leading()) void this.#election.poll();
    this.#updateNewPeers();
    this.#storeForLostLeader();
  }

  /** A new replica has read records that may be minutes old, so the leader stores the present ones. */
  #updateNewPeers(): void {
    const before = this.#servingPeers;
    this.#servingPeers = this.group
      .peerStates()
      .flatMap(({ phase, identity }) => (phase === "serving" ? identity : []));
    if (this.#servingPeers.every((identity) => before.includes(identity))) return;
    // If the new peer is the lost leader, only a follower has counted the time that its restart took.
    void this.#gateway?.records.flush({ asFollower: this.#leaderWasLost && !this.#hasLed });
    this.#leaderWasLost = false;
  }

  /**
   * A leader that was killed leads again as soon as its container restarts, from records that may be minutes old. So a
   * follower stores the present ones first. A replica that has led does not, since it may just have thawed.
   */
  #storeForLostLeader(): void {
    const before = this.#servingLeader;
    this.#servingLeader = this.#servingPeers.find((identity) => identity === this.group.leaderTerm.holder);
    const lost = before !== undefined && !this.group.peerStates().some(({ identity }) => identity === before);
    this.#leaderWasLost ||= lost;
    if (lost && !this.#hasLed) void this.#gateway?.records.flush({ asFollower: true });
  }

  get #hasLed(): boolean {
    return this.#election.leadingSinceMs !== undefined;
  }

  /** A peer is usually rejected because the shared key has been replaced, so the key is read again. */
  #rejected(peer: string, detail: string): void {
    const { clock, logger } = this.#platform.api;
    if (clock.nowMs() < this.#rejectedAtMs + REJECTION_PAUSE_MS) return;
    this.#rejectedAtMs = clock.nowMs();
    logger.warn("rejected a replica; reading the shared key again", { peer, port: PEER_PORT, why: detail });
    this.#loadKey().catch((error) => logger.warn("cannot read the shared key", { error: messageOf(error) }));
  }

  async #loadKey(): Promise<void> {
    this.#key = await loadPeerKey(this.#platform.api, this.#namespace, APP_LABELS);
  }
}
