import type { Slot } from "../../activator/slot.ts";
import { NO_BYTES } from "../../http/output.ts";
import { formatAddress } from "../../model/addresses/address.ts";
import { type Cause, type Failure, type FailureKind, failureOf, retryOf } from "../../model/status/failure.ts";
import type { Endpoint } from "../../model/workload/endpoint.ts";
import type { WakeCause } from "../../model/workload/wake-up.ts";
import type { Wire } from "../../net/wire.ts";
import { dial } from "../../upstream/dial.ts";
import type { ProxyContext } from "../context.ts";
import type { ClientInfo } from "../downstream/client-info.ts";
import type { ConnectionMemory, DownstreamProtocol } from "../downstream/protocol.ts";
import { statusOf } from "../exchange/answers.ts";
import type { OpenExchange } from "../exchange/open-exchanges.ts";
import { QueueEntry, type QueueEntryOwner } from "../forwarding/queue-entry.ts";
import type { BufferOwner } from "../memory/buffer-budget.ts";
import { Splice, type SpliceOwner } from "./splice.ts";
import { TcpAttempt, type TcpAttemptOwner } from "./tcp-attempt.ts";
import { ADMITTED, REFUSED } from "./tcp-handoff.ts";
import { destinationOf, type TcpDestination, type TcpOrigin } from "./tcp-origin.ts";

/** A held client is read from up to this much. Reading is the only way to notice that it has left. */
const MAX_HELD_BYTES = 64 * 1024;
/** In the revision's counts, a connection that reached an instance is a tunnel, like a WebSocket. */
const TUNNEL_STATUS = 101;

/**
 * One TCP connection to a front. It counts as one request from its start to its end, and goes through the revision's
 * queue as one does. A connection whose instance cannot be reached goes from `connecting` back to `queued`.
 */
export class TcpConnection
  implements DownstreamProtocol, OpenExchange, QueueEntryOwner, TcpAttemptOwner, SpliceOwner, BufferOwner
{
  readonly arrivedAtMs: number;
  readonly fromPeer: boolean;
  readonly leftoverBytes = 0;
  openIndex = -1;
  readonly #context: ProxyContext;
  readonly #clientInfo: ClientInfo;
  readonly #client: Wire;
  readonly #origin: TcpOrigin;
  #state: "queued" | "connecting" | "relaying" | "done" = "queued";
  #destination: TcpDestination | undefined;
  #entry: QueueEntry | undefined;
  #attempt: TcpAttempt | undefined;
  #splice: Splice | undefined;
  /** What the client has sent before there was an instance to take it. */
  #held = NO_BYTES;
  #clientEnded = false;
  #clientClosedAtMs: number | undefined;
  #hasWaited = false;

  constructor(context: ProxyContext, clientInfo: ClientInfo, client: Wire, origin: TcpOrigin) {
    this.arrivedAtMs = context.clock.nowMs();
    this.fromPeer = clientInfo.verifyHandoff !== undefined;
    this.#context = context;
    this.#clientInfo = clientInfo;
    this.#client = client;
    this.#origin = origin;
  }

  get bufferGroup(): object | undefined {
    return this.#destination?.queue;
  }

  /** Begins without waiting for the client's first byte, since the server may be the one to speak first. */
  start(): void {
    this.#context.open.add(this);
    this.#clientInfo.openExchanges++;
    const destination = destinationOf(this.#context, this.#origin);
    if (destination) this.#enqueue(destination);
    else this.fail("revision-removed");
  }

  // The client's side.

  received(bytes: Buffer, start = 0): void {
    if (this.#splice) this.#splice.client.received(bytes, start);
    else if (this.#state !== "done") {
      this.#held = Buffer.concat([this.#held, bytes.subarray(start)]);
      if (this.#held.length >= MAX_HELD_BYTES) this.#client.pause();
      this.recount();
    }
  }

  ended(): void {
    this.#clientEnded = true;
    if (this.#splice) this.#splice.client.ended();
    else this.#dropIfLeft();
  }

  drained(): void {
    this.#splice?.client.drained();
  }

  closed(failed: boolean): void {
    this.#clientClosedAtMs = this.#context.clock.nowMs();
    if (this.#splice) this.#splice.client.closed(failed);
    else this.#finish(0);
  }

  /** TCP has no way to ask a client to go elsewhere, so the connection lasts until the shutdown timeout. */
  drain(): void {}

  memoryParts(): ConnectionMemory[] {
    return [];
  }

  /** A close and a half-close look alike. A held client that has sent something may be waiting for the answer. */
  #dropIfLeft(): void {
    if (this.#state === "queued" && this.#clientEnded && this.#held.length === 0) this.#client.close();
  }

  // Queued.

  #enqueue(destination: TcpDestination): void {
    this.#destination = destination;
    this.#entry = new QueueEntry(this, this.#context, destination, true);
    this.#entry.enter(this.#context.clock.nowMs());
    this.#hasWaited ||= this.#state === "queued";
    this.recount();
  }

  wakeCause(): WakeCause | undefined {
    return this.#origin.wakeCause();
  }

  refused(kind: FailureKind, cause: Cause): void {
    // A backend that is being replaced refuses its waiting connections, and by then their front has a new backend.
    if (kind !== "revision-failed" || !this.#reroute()) this.fail(cause);
  }

  /** Moves a held connection to its front's new backend. Returns whether there was one. */
  #reroute(): boolean {
    const next = destinationOf(this.#context, this.#origin);
    if (!next || (next.queue === this.#destination?.queue && next.port === this.#destination.port)) return false;
    this.#entry?.withdraw(this.#context.clock.nowMs());
    this.#enqueue(next);
    return true;
  }

  // Connecting.

  admitted(slot: Slot): void {
    const { queue, port } = this.#destination as TcpDestination;
    const attempt = new TcpAttempt(this, slot, slot.endpoints[port] as Endpoint);
    this.#state = "connecting";
    this.#attempt = attempt;
    dial(attempt.endpoint, this.#context, queue.sockets, attempt, () => this.fail("internal-error"));
  }

  attemptFailed(failure: Failure): void {
    if (retryOf(failure, false) !== "requeue") {
      this.#fail(failure);
      return;
    }
    const { slot, endpoint } = this.#attempt as TcpAttempt;
    const entry = this.#entry as QueueEntry;
    this.#report(failure, true);
    this.#context.retries++;
    this.#state = "queued";
    this.#attempt = undefined;
    this.#hasWaited = true;
    entry.queue.retry(entry, slot, endpoint);
    this.#dropIfLeft();
  }

  connected(instance: Wire, first?: Buffer): void {
    const held = this.#held;
    const splice = new Splice(this.#client, instance, this);
    this.#state = "relaying";
    this.#splice = splice;
    this.#held = NO_BYTES;
    if (this.fromPeer) this.#client.write(Buffer.of(ADMITTED), 0, 1);
    else if (this.#hasWaited)
      this.#entry?.queue.stats.queueWait.observe(this.#context.clock.nowMs() - this.arrivedAtMs);
    this.#client.resume();
    if (first?.length) splice.instance.received(first);
    if (held.length > 0) splice.client.received(held);
    if (this.#clientEnded) splice.client.ended();
    this.recount();
  }

  // In any state.

  instanceClosed(): void {
    this.#finish(TUNNEL_STATUS);
  }

  recount(): void {
    const backlogBytes = this.#splice?.backlogBytes ?? 0;
    this.#context.budget.set(this, this.#state === "done" ? 0 : this.#held.length + backlogBytes, backlogBytes > 0);
  }

  /** Both the client's connection and the list of open exchanges call this, and each may outlast the other. */
  sweep(nowMs: number): void {
    if (this.#state === "queued") this.#reroute();
    if (this.#entry?.awaitsDescriptor) this.#entry.queue.dispatch();
    if (this.#state === "relaying") this.#endIfSpent(this.#splice as Splice, nowMs);
    if (this.#state === "done") return;
    const late = this.#state === "relaying" ? this.#stalled(nowMs) : this.#entry?.timeout(this.arrivedAtMs, nowMs);
    if (late || nowMs >= (this.#destination as TcpDestination).queue.cutAtMs) this.fail(late ?? "drain-timeout");
    else this.recount();
  }

  /** A client that has had everything up to the instance's FIN is closed in good order. Any other gets a reset. */
  #endIfSpent(splice: Splice, nowMs: number): void {
    const { gone } = (this.#attempt as TcpAttempt).slot;
    if (!splice.isSpent(nowMs, gone, this.#context.limits.stalledClientMs)) return;
    if (splice.instance.hasEnded && splice.backlogBytes === 0) splice.instance.wire.close();
    else this.fail(gone ? "connect-failed" : "idle-timeout");
  }

  /** The client has gone, and the instance does not take its last bytes. */
  #stalled(nowMs: number): Cause | undefined {
    const over = nowMs - (this.#clientClosedAtMs ?? nowMs) >= this.#context.limits.stalledClientMs;
    return over ? "idle-timeout" : undefined;
  }

  crashed(error: unknown): void {
    this.#client.fault(error);
    this.fail("internal-error");
  }

  /** There is no protocol in which to tell the client why, so it gets a reset, and the cause is counted and logged. */
  fail(cause: Cause): void {
    this.#fail(failureOf(cause, this.#splice ? "sent" : "unsent"));
  }

  #fail(failure: Failure): void {
    if (this.#state === "done") return;
    const relayed = this.#state === "relaying";
    this.#report(failure, false);
    this.#finish(relayed ? TUNNEL_STATUS : statusOf(failure.kind));
    if (relayed || !this.fromPeer) this.#client.reset();
    else {
      this.#client.write(Buffer.of(REFUSED), 0, 1);
      this.#client.close();
    }
  }

  #report(failure: Failure, retried: boolean): void {
    const { revision, queue } = this.#destination ?? {};
    const { slot, endpoint } = this.#attempt ?? {};
    const address = endpoint && formatAddress(endpoint);
    const site = { revision, stats: queue?.stats, instance: slot?.name, address, retried };
    this.#context.failures.report(failure, site, this.#context.clock.nowMs());
  }

  /** Gives back everything that the connection holds, and counts it. However it ends, this happens once. */
  #finish(status: number): void {
    if (this.#state === "done") return;
    this.#state = "done";
    this.#held = NO_BYTES;
    this.#context.open.remove(this);
    this.#clientInfo.openExchanges--;
    this.recount();
    this.#attempt?.cancel();
    this.#entry?.leave(this.#attempt?.slot, status, this.#context.clock.nowMs());
  }
}
