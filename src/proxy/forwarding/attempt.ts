import type { Slot } from "../../activator/slot.ts";
import { isGrpc, type RequestHead } from "../../http/head.ts";
import { formatAddress } from "../../model/addresses/address.ts";
import type { Cause } from "../../model/status/failure.ts";
import type { Endpoint } from "../../model/workload/endpoint.ts";
import type { Protocol } from "../../model/workload/revision.ts";
import type { PoolSource } from "../../upstream/pools.ts";
import { isOver } from "../limits.ts";
import { type Destination, timeoutsOf } from "../routing/destination.ts";
import { withHandoff } from "../routing/handoff.ts";
import { type Awaited, BackendTimer, replacesRequestTimeout } from "./backend-timer.ts";
import type { Relay } from "./relay.ts";

/** How long a no-wake request may hold up a scale-down: the time that Kubernetes gives a stopping pod by default. */
const NO_WAKE_DRAIN_MS = 30_000;

/**
 * One try at having an instance answer a request: its slot, its endpoint and its deadlines. Sending the request to the
 * same endpoint again is part of the same attempt. Going back to the queue ends it.
 */
export class Attempt {
  readonly slot: Slot;
  readonly endpoint: Endpoint;
  readonly startedAtMs: number;
  readonly #destination: Destination;
  #movedAtMs: number;
  #drainingSinceMs: number | undefined;
  #timer: BackendTimer | undefined;

  constructor(destination: Destination, slot: Slot, nowMs: number) {
    this.slot = slot;
    this.endpoint = slot.endpoints[destination.port] as Endpoint;
    this.startedAtMs = nowMs;
    this.#movedAtMs = nowMs;
    this.#destination = destination;
  }

  /** Whether the endpoint is another replica of the gateway. */
  get handedOver(): boolean {
    return this.endpoint.handoff !== undefined;
  }

  /** Sends the request in the protocol that suits both it and the endpoint. */
  send(relay: Relay, pools: PoolSource, request: RequestHead): void {
    const { endpoint } = this;
    const { queue, affinity } = this.#destination;
    const head = request.authority === "" ? { ...request, authority: formatAddress(endpoint) } : request;
    if (endpoint.handoff !== undefined) {
      // A replica speaks both protocols, so the request keeps the client's and loses nothing in translation.
      const pool = pools.get(endpoint, head.version === "2" ? "h2c" : "http1", queue.sockets);
      const policy = { wanted: affinity?.wanted, timeouts: timeoutsOf(this.#destination) };
      relay.send(pool, withHandoff(head, endpoint.handoff, this.#destination, policy));
    } else if (endpoint.protocolForGrpc === undefined || !isGrpc(head)) {
      relay.send(pools.get(endpoint, endpoint.protocol, queue.sockets), head);
    } else if (pools.has(endpoint, "h2c")) {
      relay.send(pools.get(endpoint, "h2c", queue.sockets), head);
    } else this.#sendWhenKnown(endpoint.protocolForGrpc(), relay, pools, head);
  }

  /** A sweep has seen that bytes moved, in either direction. */
  moved(nowMs: number): void {
    this.#movedAtMs = nowMs;
  }

  /** The time limit that has passed, if any, while the response has not started. */
  timeout(arrivedAtMs: number, nowMs: number): Cause | undefined {
    const { responseStartMs } = this.#destination.queue.settings.timeouts;
    if (isOver(this.#requestLimitMs, nowMs - arrivedAtMs)) return "request-timeout";
    // A replica that was handed the request may still be holding it, and it times its instance itself.
    if (this.handedOver) return undefined;
    return isOver(responseStartMs, nowMs - this.startedAtMs) ? "response-start-timeout" : this.#idleTimeout(nowMs);
  }

  /** Only the replica that has the client times a response, since only that one sees a slow reader's progress. */
  timeoutWhileResponding(fromPeer: boolean, nowMs: number): Cause | undefined {
    return fromPeer ? undefined : this.#idleTimeout(nowMs);
  }

  /** The route's timeout that has passed, if any. */
  routeTimeout(awaited: Awaited, moved: boolean, nowMs: number): Cause | undefined {
    const timeouts = timeoutsOf(this.#destination);
    if (timeouts === undefined) return undefined;
    this.#timer ??= new BackendTimer(timeouts, this.startedAtMs);
    return this.#timer.overdue(awaited, moved, nowMs);
  }

  /** Whether the instance has had all its time for a whole response. Another replica may still hold the request. */
  isOutOfTime(nowMs: number): boolean {
    return !this.handedOver && isOver(timeoutsOf(this.#destination)?.attemptMs ?? 0, nowMs - this.startedAtMs);
  }

  /** Asked at each sweep of a no-wake request that holds a slot, whose stream could keep a draining instance for ever. */
  outstaysDrain(nowMs: number): boolean {
    this.#drainingSinceMs = this.slot.draining ? (this.#drainingSinceMs ?? nowMs) : undefined;
    return this.#drainingSinceMs !== undefined && nowMs - this.#drainingSinceMs >= NO_WAKE_DRAIN_MS;
  }

  get #requestLimitMs(): number {
    const { requestMs } = this.#destination.queue.settings.timeouts;
    const timeouts = timeoutsOf(this.#destination);
    if (!replacesRequestTimeout(timeouts, requestMs)) return requestMs;
    // The replica that was handed the request applies both limits. Their sum ends the wait for one that has frozen.
    const routeMs = timeouts?.readMs ?? timeouts?.attemptMs;
    return this.handedOver && routeMs ? requestMs + routeMs : 0;
  }

  #idleTimeout(nowMs: number): Cause | undefined {
    const { idleMs } = this.#destination.queue.settings.timeouts;
    return isOver(idleMs, nowMs - this.#movedAtMs) ? "idle-timeout" : undefined;
  }

  #sendWhenKnown(found: Promise<Protocol>, relay: Relay, pools: PoolSource, head: RequestHead): void {
    const { endpoint } = this;
    const { sockets } = this.#destination.queue;
    const proceed = (protocol: Protocol): void => relay.send(pools.get(endpoint, protocol, sockets), head);
    found.then(proceed, () => proceed(endpoint.protocol)).catch((error) => relay.owner.crashed(error));
  }
}
