import type { SlotBorrower } from "../../activator/revision-queue.ts";
import type { Slot } from "../../activator/slot.ts";
import type { ResponseSink } from "../../http/exchange.ts";
import type { Field } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";
import type { CopyOutcome } from "../../model/status/stats.ts";
import type { Endpoint } from "../../model/workload/endpoint.ts";
import type { PoolSource } from "../../upstream/pools.ts";
import type { OpenExchange } from "../exchange/open-exchanges.ts";
import { Attempt } from "../forwarding/attempt.ts";
import { Relay, type RelayOwner } from "../forwarding/relay.ts";
import type { Abort } from "../forwarding/upstream-failure.ts";
import type { Destination } from "../routing/destination.ts";

/** How long a copy may go on after its real request has ended. */
const LINGER_MS = 30_000;
/** Reading a response takes time from real requests, so the copy is cancelled once it has had this much. */
const MOST_RESPONSE_BYTES = 4 * 1024 * 1024;

export interface CopyOwner {
  /** Called once for each copy. An outcome that has a `detail` is logged. */
  count(destination: Destination, outcome: CopyOutcome, detail?: string): void;
  /** The copy holds `bytes` of its body in memory, which is `growth` more than before. Returns whether it may. */
  buffered(bytes: number, growth: number): boolean;
  fault(copy: Copy, error: unknown): void;
  ended(copy: Copy): void;
}

/** One copy of a request, on its way to a mirror's instance. It is sent once, and never asks the client to wait. */
export class Copy implements RelayOwner, SlotBorrower, OpenExchange {
  openIndex = -1;
  readonly noWake = true;
  readonly port: string;
  readonly destination: Destination;
  readonly #owner: CopyOwner;
  readonly #relay = new Relay(
    this,
    discarding(() => this.#finish()),
  );
  #slot: Slot | undefined;
  #bufferedBytes = 0;
  #deadlineMs = Number.POSITIVE_INFINITY;
  #requestEnded = false;
  #isCounted = false;

  constructor(owner: CopyOwner, destination: Destination) {
    this.#owner = owner;
    this.destination = destination;
    this.port = destination.port;
  }

  /** Returns the endpoint of a free slot, if there is one. The copy is then open until it gives the slot back. */
  borrowSlot(): Endpoint | undefined {
    this.#slot = this.destination.queue.lend(this);
    return this.#slot?.endpoints[this.port];
  }

  send(head: RequestHead, pools: PoolSource, nowMs: number): void {
    new Attempt(this.destination, this.#slot as Slot, nowMs).send(this.#relay, pools, head);
    if (head.bodyLength === 0) this.end(undefined);
  }

  get isOpen(): boolean {
    return this.#slot !== undefined;
  }

  // From the real request.

  data(bytes: Buffer): void {
    this.#relay.requestData(bytes, 0, bytes.length);
    this.#relay.limitReplay(0);
  }

  end(trailers: Field[] | undefined): void {
    if (this.#requestEnded) return;
    this.#requestEnded = true;
    this.#relay.requestEnd(trailers);
  }

  realRequestEnded(nowMs: number): void {
    if (this.#requestEnded) this.#deadlineMs = nowMs + LINGER_MS;
    else this.drop("skipped");
  }

  // From the instance.

  responding(): void {
    this.#count("sent");
  }

  completed(): void {
    this.#finish();
  }

  upstreamFailed({ reason, cause }: Abort): void {
    this.drop("failed", cause ?? reason);
  }

  // From the gateway.

  buffered(bytes: number): void {
    const growth = bytes - this.#bufferedBytes;
    this.#bufferedBytes = bytes;
    if (!this.#owner.buffered(bytes, growth)) this.drop("over-limit", "too much of the body is unread");
  }

  preempt(): void {
    this.drop("busy");
  }

  sweep(nowMs: number): void {
    this.#relay.limitReplay(0);
    // A scale-down or a standby waits for the requests on its instance, and a new leader for the old one's slots.
    if (!this.#slot?.open || this.#slot.draining) this.drop("asleep");
    else if (nowMs >= Math.min(this.#deadlineMs, this.destination.queue.cutAtMs))
      this.drop("failed", "no answer in time");
  }

  crashed(error: unknown): void {
    this.#owner.fault(this, error);
    this.drop("failed", "internal-error");
  }

  drop(outcome: CopyOutcome, detail?: string): void {
    this.#count(outcome, detail);
    this.#finish();
  }

  #count(outcome: CopyOutcome, detail?: string): void {
    if (this.#isCounted) return;
    this.#isCounted = true;
    this.#owner.count(this.destination, outcome, detail);
  }

  #finish(): void {
    const slot = this.#slot;
    if (slot === undefined) return;
    this.#slot = undefined;
    try {
      this.#relay.stop();
    } catch (error) {
      this.#owner.fault(this, error);
    }
    this.#owner.ended(this);
    this.destination.queue.takeBack(this, slot);
  }
}

function ignore(): void {}

/** Stands in for a client. It takes a response and keeps none of it. */
function discarding(hadEnough: () => void): ResponseSink {
  let receivedBytes = 0;
  const data = (_: Buffer, start: number, end: number): boolean => {
    receivedBytes += end - start;
    if (receivedBytes > MOST_RESPONSE_BYTES) hadEnough();
    return true;
  };
  return { head: ignore, data, end: ignore, abort: ignore, pause: ignore, resume: ignore };
}
