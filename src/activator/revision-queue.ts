import { CAUSES, type Cause, type FailureKind } from "../model/status/failure.ts";
import { RevisionStats } from "../model/status/stats.ts";
import type { Endpoint } from "../model/workload/endpoint.ts";
import type { RevisionSettings, RevisionSpec } from "../model/workload/revision.ts";
import type { StartProgress, Waker } from "../model/workload/wake-up.ts";
import { LoadMeter } from "./load-meter.ts";
import { OpenSlots, type SlotTaker } from "./open-slots.ts";
import type { Slot, SlotChooser } from "./slot.ts";
import { WaitingRequests, type WaitingRoom } from "./waiting-requests.ts";

/** A request. After `enter` it gets one of these calls, at once or later, unless it leaves first. */
export interface QueuedRequest extends Waker, SlotTaker {
  readonly arrivedAtMs: number;
  /** Another replica handed the request over, and that replica counts its response. */
  readonly fromPeer?: boolean;
  admitted(slot: Slot): void;
  /** A refused request must still call `leave`. */
  refused(kind: FailureKind, cause: Cause): void;
}

/** A mirror's copy. It never waits, and has a slot only for as long as no request does. */
export interface SlotBorrower extends Pick<SlotTaker, "port"> {
  readonly noWake: true;
  /** It must end, and call `takeBack`, before this returns. */
  preempt(): void;
}

/** What the revision's backend hears. All calls are synchronous, so they must be cheap. */
export interface QueueWatcher {
  /** A request has to wait, or has arrived while the watcher wants to hear of the `nextRequest`. */
  demand(request: QueuedRequest): void;
  /** A request has ended a standby. It has not been sent yet. */
  leavesStandby(): void;
  /** A connection to the endpoint could not be made. The slot is already closed. */
  unreachable(slot: Slot, port: string): void;
  /** A request on a closed slot has ended. */
  released(slot: Slot): void;
  /** An instance began its response with this status, or failed to (502). Heard only while `responses` are watched. */
  responded(status: number): void;
  /** A request got `revision-failed`. Heard only while `responses` are watched. */
  refused(): void;
}

type QueueSettings = Pick<
  RevisionSettings,
  "containerConcurrency" | "queueLimit" | "timeouts" | "noWakePaths" | "noWakeAgents" | "waitingPageMs"
> & { uid?: string };

const NOTHING_COUNTED = new RevisionStats();
const NO_PORTS: readonly string[] = [];

/**
 * Gives one revision's requests to its instances, in order of arrival and within the concurrency limit.
 * A request calls `enter`, then `leave` exactly once, whatever happened in between.
 */
export class RevisionQueue {
  readonly load = new LoadMeter();
  /** The connections that are open for this revision, which the proxy counts and limits. */
  readonly sockets = { clients: 0, upstream: 0 };
  /** The open requests that `load` leaves out, which the proxy counts and limits too. */
  noWakeRequests = 0;
  /** The revision has failed and not recovered, even if the next request would be held for a fresh start. */
  failed = false;
  /** The last instance is on standby, so a no-wake request is to be answered as if the revision slept. */
  standby = false;
  /** For the waiting page. The revision's steps keep it up to date. */
  start: StartProgress = {};
  /** When the proxy must cut this revision's open requests and streams, after it has lost its traffic. */
  cutAtMs = Number.POSITIVE_INFINITY;

  readonly #waiting: WaitingRequests<QueuedRequest>;
  readonly #waitingNoWake: WaitingRequests<QueuedRequest>;
  readonly #borrowers = new Set<SlotBorrower>();
  readonly #room: WaitingRoom;
  readonly #watcher: QueueWatcher;
  readonly #open = new OpenSlots();
  #stats: RevisionStats | undefined;
  #hasNewSlots = false;
  #refusing = false;
  #invalidPorts = NO_PORTS;
  #dispatching = false;
  #watchNextRequest = true;
  #watchResponses = false;

  constructor(
    public settings: QueueSettings,
    room: WaitingRoom,
    watcher: QueueWatcher,
  ) {
    this.#waiting = new WaitingRequests(room);
    this.#waitingNoWake = new WaitingRequests(room);
    this.#room = room;
    this.#watcher = watcher;
  }

  /** The counters, to add to. They are made at first use, since most revisions sleep and count nothing. */
  get stats(): RevisionStats {
    this.#stats ??= new RevisionStats();
    return this.#stats;
  }

  /** The counters, to read. */
  get counted(): RevisionStats {
    return this.#stats ?? NOTHING_COUNTED;
  }

  /** The waiting requests that are load. */
  get queued(): number {
    return this.#waiting.size;
  }

  /** The slots that no-wake requests hold while an ordinary one waits. They are load, so that an instance is added. */
  get noWakeLoad(): number {
    if (this.queued === 0 || !this.settings.containerConcurrency) return 0;
    return this.#open.noWake;
  }

  /** The waiting requests that more instances would not help: those pinned to theirs, and all but one for each key. */
  get stuck(): number {
    const keys = this.#waiting.forOneInstance().map(({ affinity }) => affinity?.key);
    return keys.length - new Set(keys.filter((key) => key !== undefined)).size;
  }

  get lentSlots(): number {
    return this.#borrowers.size;
  }

  /** Whether any instance takes requests. A request that waits while none does is waiting for a cold start. */
  get awake(): boolean {
    return this.#open.any;
  }

  /** Once no route names the revision, its open requests have one request timeout left. */
  configure(settings: QueueSettings & Pick<RevisionSpec, "routed">, nowMs: number): void {
    this.settings = settings;
    const limitAtMs = nowMs + settings.timeouts.requestMs;
    this.cutAtMs = settings.routed ? Number.POSITIVE_INFINITY : Math.min(this.cutAtMs, limitAtMs);
  }

  /** A request that gets a slot at once calls the watcher only for what is turned on here. */
  watch({ nextRequest, responses }: { nextRequest: boolean; responses: boolean }): void {
    this.#watchNextRequest = nextRequest;
    this.#watchResponses = responses;
  }

  serves(port: string): boolean {
    return this.#open.serves(port);
  }

  /** `nowMs` is for a request that has waited elsewhere first. */
  enter(request: QueuedRequest, nowMs = request.arrivedAtMs): void {
    const { noWake, port } = request;
    if (!noWake) this.load.arrived(nowMs);
    if (this.standby && !noWake) {
      this.standby = false;
      this.#watcher.leavesStandby();
    }
    const ahead = noWake ? this.#allQueued : this.queued;
    const waits = ahead > 0 && (this.#waiting.first(port) ?? this.#lineOf(request).first(port));
    const slot = waits ? undefined : (this.#take(request) ?? this.#preemptFor(request));
    if (slot) request.admitted(slot);
    else if (this.#invalidPorts.includes(port)) this.#refuse(request, "invalid-port");
    else if (this.#refusing && !this.awake) this.#refuse(request, "revision-failing");
    else if (ahead >= this.settings.queueLimit) this.#refuse(request, "queue-limit");
    else if (!this.#room.admits(ahead)) this.#refuse(request, "waiting-room");
    else this.#lineOf(request).append(request, this.#open.chosenBy(request)?.id);
    if (!noWake && (!slot || this.#watchNextRequest)) this.#watcher.demand(request);
  }

  /** An instance began its response, or the attempt on it failed (502). */
  responded(status: number, latencyMs: number): void {
    this.stats.latency.observe(latencyMs);
    if (this.#watchResponses) this.#watcher.responded(status);
  }

  /** Ends a request. `slot` is the one that it holds, if any; `status` is 0 if the client got no response. */
  leave(request: QueuedRequest, slot: Slot | undefined, status: number, nowMs: number): void {
    if (!request.noWake) this.load.left(nowMs);
    else if (slot) slot.noWake--;
    if (!request.fromPeer) this.stats.countResponse(status);
    if (slot) this.#release(slot);
    else this.#stopWaiting(request);
  }

  /** In place of `leave`, for a request that holds no slot and goes on to another queue or port. */
  withdraw(request: QueuedRequest, nowMs: number): void {
    if (!request.noWake) this.load.left(nowMs);
    this.#stopWaiting(request);
  }

  /** The connection to `endpoint` failed before a byte was sent: the request gives up its slot and is first in line. */
  retry(request: QueuedRequest, slot: Slot, endpoint: Endpoint): void {
    this.#lineOf(request).putBack(request);
    if (request.noWake) slot.noWake--;
    // A late failure from before a restart says nothing about the instance as it is now.
    if (!endpoint.retired && slot.open) {
      this.close(slot);
      this.#watcher.unreachable(slot, request.port);
    }
    this.#release(slot);
    if (this.#refusing && !this.awake) this.#refuseAll("revision-failing");
    else if (this.queued > 0 && !request.noWake) this.#watcher.demand(request);
  }

  /** An instance for a request that is neither counted nor limited, if one serves the port. */
  peek(port: string, affinity?: SlotChooser): Slot | undefined {
    return this.#open.peek(port, affinity);
  }

  /** A slot that is free and that no request waits for, if there is one. */
  lend(borrower: SlotBorrower): Slot | undefined {
    const slot = this.#allQueued === 0 ? this.#take(borrower) : undefined;
    if (slot) this.#borrowers.add(borrower);
    return slot;
  }

  takeBack(borrower: SlotBorrower, slot: Slot): void {
    this.#borrowers.delete(borrower);
    slot.noWake--;
    this.#release(slot);
  }

  /** Starts sending requests to an instance. Call `dispatch` once all are open, so that they share the queue. */
  open(slot: Slot): void {
    if (slot.open) return;
    this.#open.add(slot);
    this.#hasNewSlots = true;
  }

  /** Stops sending requests to an instance. The requests that it already has continue. */
  close(slot: Slot): void {
    if (slot.open) this.#open.delete(slot);
  }

  /** While this is set, a request that finds no instance is refused at once instead of held. */
  setRefusing(refusing: boolean): void {
    this.#refusing = refusing;
    if (refusing && !this.awake) this.#refuseAll("revision-failing");
  }

  /** No instance can ever be reached on these ports, so requests for them are refused while the other ports serve. */
  setInvalidPorts(ports: readonly string[]): void {
    this.#invalidPorts = ports.length > 0 ? ports : NO_PORTS;
    if (ports.length > 0) this.#refuseAll("invalid-port", ({ port }) => ports.includes(port));
  }

  /** Admits as many waiting requests as fit. */
  dispatch(): void {
    // A request may leave from inside `admitted`; the loop below picks up the freed slot without recursion.
    if (this.#dispatching) return;
    this.#dispatching = true;
    try {
      if (this.#hasNewSlots) this.#chooseAgain();
      while (this.#admitNext());
    } finally {
      this.#dispatching = false;
    }
  }

  /** Without this, a burst that wakes the revision would all wait for the first instance that became ready. */
  #chooseAgain(): void {
    this.#hasNewSlots = false;
    const requests = [...this.#waiting.forOneInstance(), ...this.#waitingNoWake.forOneInstance()];
    for (const request of requests.sort((one, other) => one.arrivedAtMs - other.arrivedAtMs)) this.#regroup(request);
  }

  /** Moves a request to the list of the instance that it now waits for. Returns whether it moved. */
  #regroup(request: QueuedRequest): boolean {
    const chosen = this.#open.chosenBy(request);
    return chosen !== undefined && this.#lineOf(request).move(request, chosen.id);
  }

  #admitNext(): boolean {
    for (const request of this.#firsts()) {
      const slot = this.#take(request) ?? this.#preemptFor(request);
      if (slot) {
        this.#lineOf(request).remove(request);
        request.admitted(slot);
        return true;
      }
      // A request that waits for one instance must not hold up those that any other would do for.
      if (this.#regroup(request)) return true;
    }
    return false;
  }

  /** The first of each list. Ordinary requests come before no-wake ones. */
  #firsts(): QueuedRequest[] {
    const firsts = this.#waiting.firsts();
    return this.#waitingNoWake.size > 0 ? firsts.concat(this.#waitingNoWake.firsts()) : firsts;
  }

  #take(request: SlotTaker): Slot | undefined {
    return this.#open.take(request, this.settings.containerConcurrency);
  }

  /** Ends borrowers, the oldest first, until the request has a slot. */
  #preemptFor(request: QueuedRequest): Slot | undefined {
    for (const borrower of this.#borrowers) {
      borrower.preempt();
      const slot = this.#take(request);
      if (slot) return slot;
    }
    return undefined;
  }

  #release(slot: Slot): void {
    slot.inFlight--;
    if (this.#allQueued > 0) this.dispatch();
    if (!slot.open) this.#watcher.released(slot);
  }

  /** The request that is next in line may be able to start where this one could not, so the queue is dispatched. */
  #stopWaiting(request: QueuedRequest): void {
    this.#lineOf(request).remove(request);
    if (this.#allQueued > 0) this.dispatch();
  }

  get #allQueued(): number {
    return this.#waiting.size + this.#waitingNoWake.size;
  }

  #lineOf({ noWake }: QueuedRequest): WaitingRequests<QueuedRequest> {
    return noWake ? this.#waitingNoWake : this.#waiting;
  }

  #refuseAll(cause: Cause, applies: (first: QueuedRequest) => boolean = () => true): void {
    for (let request = this.#firsts().find(applies); request; request = this.#firsts().find(applies)) {
      this.#lineOf(request).remove(request);
      this.#refuse(request, cause);
    }
  }

  #refuse(request: QueuedRequest, cause: Cause): void {
    const { kind } = CAUSES[cause];
    const counts = !request.fromPeer && !request.noWake;
    if (kind === "revision-failed" && this.#watchResponses && counts) this.#watcher.refused();
    request.refused(kind, cause);
  }
}
