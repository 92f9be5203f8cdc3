import type { Slot } from "../../activator/slot.ts";
import type { RequestHead } from "../../http/head.ts";
import type { Clock } from "../../model/clock.ts";
import type { NotAwake } from "../../model/status/failure.ts";
import type { Endpoint } from "../../model/workload/endpoint.ts";
import type { ProxyContext } from "../context.ts";
import type { NoWake, Reply } from "../filters/filter.ts";
import type { InstanceAffinity } from "../routing/affinity/instance-affinity.ts";
import type { Destination } from "../routing/destination.ts";
import { READY } from "../waiting-page/poll.ts";
import { Visit } from "../waiting-page/visit.ts";
import { QueueEntry, type QueueEntryOwner } from "./queue-entry.ts";

export interface RequestEntryOwner extends QueueEntryOwner {
  reply(reply: Reply): void;
  notAwake(code: NotAwake): void;
}

/** The queue entry of an HTTP request, which may be answered in place of waiting for a start. */
export class RequestEntry extends QueueEntry {
  readonly destination: Destination;
  readonly head: RequestHead;
  /** Present if the revision has a waiting page. */
  readonly visit: Visit | undefined;
  /** False for a request that goes round the queue, to any ready instance. */
  readonly takesSlot: boolean;
  readonly #owner: RequestEntryOwner;
  readonly #clock: Clock;
  readonly #replyWhileAsleep: Reply | undefined;

  constructor(
    owner: RequestEntryOwner,
    context: ProxyContext,
    destination: Destination,
    head: RequestHead,
    noWake: NoWake | undefined,
  ) {
    super(owner, context, destination, head.version !== "2", noWake !== undefined);
    this.destination = destination;
    this.head = head;
    this.visit = noWake === undefined ? Visit.of(destination, head) : undefined;
    this.takesSlot = noWake?.takesSlot ?? true;
    this.#owner = owner;
    this.#clock = context.clock;
    this.#replyWhileAsleep = noWake?.replyWhileAsleep;
  }

  get affinity(): InstanceAffinity | undefined {
    return this.destination.affinity;
  }

  override enter(nowMs: number): void {
    if (this.#findsAsleep) this.#answerAsleep();
    else if (this.takesSlot) super.enter(nowMs);
    else if (this.count()) this.#bypassQueue();
  }

  override leave(slot: Slot | undefined, status: number, nowMs: number): void {
    if (this.takesSlot) super.leave(slot, status, nowMs);
    else this.uncount();
  }

  override admitted(slot: Slot): void {
    if (this.visit?.isPoll) {
      this.leave(slot, READY.status, this.#clock.nowMs());
      this.#owner.reply(READY);
    } else this.#owner.admitted(slot);
  }

  /** The instance could not be reached, and the request needs another. */
  retry(slot: Slot, endpoint: Endpoint): void {
    if (this.takesSlot) this.queue.retry(this, slot, endpoint);
    else this.#bypassQueue();
  }

  /** An instance began its response, or the attempt failed. A revision is not judged by what crawlers ask of it. */
  responded(status: number, nowMs: number): void {
    if (!this.fromPeer && !this.noWake) this.queue.responded(status, nowMs - this.arrivedAtMs);
  }

  /** Ends the wait of a request that is not to wait for a start, or has no need of a slot. */
  sweep(nowMs: number): void {
    const { visit } = this;
    if (this.#findsAsleep) {
      this.withdraw(nowMs);
      this.#answerAsleep();
    } else if (visit?.isPoll && this.queue.serves(this.port)) this.#owner.reply(READY);
    else if (visit?.hasWaitedEnough(nowMs - this.arrivedAtMs)) {
      this.withdraw(nowMs);
      this.#owner.notAwake("waking");
    } else if (this.awaitsDescriptor) this.queue.dispatch();
  }

  get #findsAsleep(): boolean {
    return this.noWake && (this.queue.standby || !this.queue.serves(this.port));
  }

  #bypassQueue(): void {
    const slot = this.queue.peek(this.port, this.affinity);
    if (slot === undefined) this.#answerAsleep();
    else this.#owner.admitted(slot);
  }

  #answerAsleep(): void {
    if (this.queue.failed) this.#owner.fail("revision-failing");
    else if (this.#replyWhileAsleep === undefined) this.#owner.notAwake("asleep");
    else this.#owner.reply(this.#replyWhileAsleep);
  }
}
