import type { QueuedRequest, RevisionQueue } from "../../activator/revision-queue.ts";
import type { Slot } from "../../activator/slot.ts";
import { type Cause, type FailureKind, failureOf } from "../../model/status/failure.ts";
import type { Endpoint } from "../../model/workload/endpoint.ts";
import type { RevisionKey } from "../../model/workload/revision.ts";
import type { WakeCause } from "../../model/workload/wake-up.ts";
import type { ProxyContext } from "../context.ts";
import { statusOf } from "../exchange/answers.ts";
import { isOver } from "../limits.ts";
import type { Destination } from "../routing/destination.ts";

export interface QueueEntryOwner {
  readonly arrivedAtMs: number;
  readonly fromPeer: boolean;
  wakeCause(): WakeCause | undefined;
  admitted(slot: Slot): void;
  refused(kind: FailureKind, cause: Cause): void;
  fail(cause: Cause): void;
}

/**
 * A request's membership of one revision's queue, from `enter` until `leave` or `withdraw`. It counts against the
 * proxy's limits for that long, and as load unless it is a no-wake request.
 */
export class QueueEntry implements QueuedRequest {
  readonly arrivedAtMs: number;
  readonly fromPeer: boolean;
  readonly noWake: boolean;
  readonly port: string;
  readonly queue: RevisionQueue;
  /** An instance is free, but the revision may not open another connection to it. */
  awaitsDescriptor = false;
  readonly #owner: QueueEntryOwner;
  readonly #context: ProxyContext;
  readonly #revision: RevisionKey;
  /** An HTTP/1 request has its client's connection to itself, so that descriptor counts against the revision. */
  readonly #hasOwnConnection: boolean;
  #counted = false;

  constructor(
    owner: QueueEntryOwner,
    context: ProxyContext,
    destination: Pick<Destination, "revision" | "port" | "queue">,
    hasOwnConnection: boolean,
    noWake = false,
  ) {
    this.arrivedAtMs = owner.arrivedAtMs;
    this.fromPeer = owner.fromPeer;
    this.noWake = noWake;
    this.port = destination.port;
    this.queue = destination.queue;
    this.#owner = owner;
    this.#context = context;
    this.#revision = destination.revision;
    this.#hasOwnConnection = hasOwnConnection;
  }

  /** The owner is admitted or refused, at once or later. Over one of the proxy's own limits, it fails at once. */
  enter(nowMs: number): void {
    if (this.count()) this.queue.enter(this, nowMs);
  }

  /** Ends the request, and frees its slot if it has one. */
  leave(slot: Slot | undefined, status: number, nowMs: number): void {
    if (this.uncount()) this.queue.leave(this, slot, status, nowMs);
  }

  /** In place of `leave`, for a waiting request that will have no response from this revision. */
  withdraw(nowMs: number): void {
    if (this.uncount()) this.queue.withdraw(this, nowMs);
  }

  /** The cause with which the waiting request fails, if its time is up. */
  timeout(arrivedAtMs: number, nowMs: number): Cause | undefined {
    if (!isOver(this.queue.settings.timeouts.requestMs, nowMs - arrivedAtMs)) return undefined;
    return this.awaitsDescriptor && this.queue.awake ? "descriptor-share" : "queue-timeout";
  }

  /** An HTTP/1 request is already counted in its revision's descriptors, so it waits for a connection to come free. */
  canStart(slot: Slot): boolean {
    const { descriptors, pools, failures, clock } = this.#context;
    const { sockets, stats } = this.queue;
    const waits =
      this.#hasOwnConnection &&
      sockets.upstream > 0 &&
      !descriptors.admitsDial(sockets) &&
      pools.mustDial(slot.endpoints[this.port] as Endpoint);
    if (waits && !this.awaitsDescriptor) {
      const site = { revision: this.#revision, stats, retried: true };
      failures.report(failureOf("descriptor-share", "unsent"), site, clock.nowMs());
    }
    this.awaitsDescriptor = waits;
    return !waits;
  }

  wakeCause(): WakeCause | undefined {
    return this.#owner.wakeCause();
  }

  admitted(slot: Slot): void {
    this.#owner.admitted(slot);
  }

  refused(kind: FailureKind, cause: Cause): void {
    this.#owner.refused(kind, cause);
  }

  /** Counts the request against the proxy's limits. Over one of them, it fails and this returns false. */
  protected count(): boolean {
    const { queue } = this;
    const { limits, descriptors } = this.#context;
    if (queue.load.active + queue.noWakeRequests >= limits.revisionRequests) this.#turnAway("request-limit");
    else if (this.#hasOwnConnection && !descriptors.admitsClient(queue.sockets)) this.#turnAway("descriptor-share");
    else {
      this.#counted = true;
      if (this.#hasOwnConnection) queue.sockets.clients++;
      if (this.noWake) queue.noWakeRequests++;
    }
    return this.#counted;
  }

  /** Returns whether the request was counted. */
  protected uncount(): boolean {
    if (!this.#counted) return false;
    this.#counted = false;
    if (this.#hasOwnConnection) this.queue.sockets.clients--;
    if (this.noWake) this.queue.noWakeRequests--;
    return true;
  }

  #turnAway(cause: "request-limit" | "descriptor-share"): void {
    if (!this.fromPeer) this.queue.stats.countResponse(statusOf("queue-full"));
    this.#owner.fail(cause);
  }
}
