import type { QueuedRequest, RevisionQueue } from "../../activator/revision-queue.ts";
import type { Slot } from "../../activator/slot.ts";
import type { AbortReason, RequestSink, ResponseSink } from "../../http/exchange.ts";
import { Field } from "../../http/field.ts";
import { isIdempotent, type RequestHead, type ResponseHead } from "../../http/head.ts";
import { formatAddress } from "../../model/address.ts";
import type { Endpoint } from "../../model/endpoint.ts";
import { type Cause, type Failure, type FailureKind, failureOf, retryOf } from "../../model/failure.ts";
import { parseKey } from "../../model/object.ts";
import type { Target } from "../../model/route.ts";
import { pathOf } from "../../router/request.ts";
import type { OpenExchange, ProxyContext } from "../context.ts";
import type { ClientInfo } from "../downstream/client-info.ts";
import { applyEdits } from "../filters/header-edits.ts";
import { Relay, type RelayOwner } from "../forwarding/relay.ts";
import { send } from "../forwarding/send.ts";
import { type Abort, upstreamFailure } from "../forwarding/upstream-failure.ts";
import type { BufferOwner } from "../memory/buffer-budget.ts";
import type { Placement } from "../routing/destination.ts";
import { applyTarget, findDestination } from "../routing/destination.ts";
import { type OpenHandoff, takeHandoff } from "../routing/handoff.ts";
import { type Answer, errorAnswer, statusOf, textAnswer } from "./answers.ts";
import { Recorder } from "./recorder.ts";
import { addRequestIds } from "./request-ids.ts";
import { limitPassed } from "./time-limits.ts";

/** How often a request is sent again to an instance that dropped it. */
const MAX_RESENDS = 3;
/** A refused request was not processed. A busy server that recycles its connections may refuse one several times. */
const MAX_REFUSALS = 16;

/** One request's life: routed, held for an instance, forwarded, and counted once however it ends. */
export class Exchange implements RequestSink, QueuedRequest, RelayOwner, BufferOwner, OpenExchange {
  readonly arrivedAtMs: number;
  readonly fromPeer: boolean;
  port = "";
  openIndex = -1;
  readonly #context: ProxyContext;
  readonly #clientInfo: ClientInfo;
  readonly #client: ResponseSink;
  readonly #relay: Relay;
  readonly #recorder: Recorder | undefined;
  #head: RequestHead | undefined;
  #target: Target | undefined;
  #placement: Placement | undefined;
  /** Whether it is in the queue's count, as all but requests for no-wake paths are. */
  #counted = false;
  #slot: Slot | undefined;
  #endpoint: Endpoint | undefined;
  #waited = false;
  #awaitsDescriptor = false;
  #coldStart = false;
  #sentAtMs = 0;
  #movedAtMs = 0;
  #resends = 0;
  #refusals = 0;
  /** Of the final response, once it has started. */
  #status = 0;

  constructor(context: ProxyContext, clientInfo: ClientInfo, client: ResponseSink) {
    this.arrivedAtMs = context.clock.nowMs();
    this.fromPeer = clientInfo.openHandoff !== undefined;
    this.#context = context;
    this.#clientInfo = clientInfo;
    this.#client = client;
    this.#relay = new Relay(this, client);
    if (context.observer && !this.fromPeer)
      this.#recorder = new Recorder(context.observer, context.faults, clientInfo, this.arrivedAtMs);
    context.open.add(this);
    clientInfo.openExchanges++;
  }

  /** That of the revision which it is routed to. */
  get queue(): RevisionQueue | undefined {
    return this.#placement?.queue;
  }

  // From the client.

  head(head: RequestHead): void {
    this.#head = head;
    this.#relay.clientHasWindow = head.version === "2";
    const { openHandoff } = this.#clientInfo;
    try {
      if (openHandoff === undefined) this.#route(head);
      else this.#takeOver(head, openHandoff);
    } catch (error) {
      this.crashed(error);
    }
  }

  data(bytes: Buffer, start: number, end: number): boolean {
    return this.#relay.requestData(bytes, start, end);
  }

  end(trailers?: Field[]): void {
    this.#relay.requestEnd(trailers);
  }

  abort(reason: AbortReason, resetCode?: number): void {
    if (reason === "malformed") this.fail("bad-request");
    else this.#finish(undefined, resetCode);
  }

  pause(): void {
    this.#relay.pauseResponse();
  }

  resume(): void {
    this.#relay.resumeResponse();
  }

  // From the queue.

  /** An HTTP/1 request is already counted in its revision's descriptors, so it waits for a connection to come free. */
  canStart(slot: Slot): boolean {
    const { descriptors, pools } = this.#context;
    const { sockets } = this.queue as RevisionQueue;
    const waits =
      this.#head?.version !== "2" &&
      sockets.upstream > 0 &&
      !descriptors.admitsDial(sockets) &&
      pools.mustDial(slot.endpoints[this.port] as Endpoint);
    if (waits && !this.#awaitsDescriptor) this.#report(failureOf("descriptor-share", "unsent"), true);
    this.#awaitsDescriptor = waits;
    return !waits;
  }

  admitted(slot: Slot): void {
    const endpoint = slot.endpoints[this.port] as Endpoint;
    this.#slot = slot;
    this.#endpoint = endpoint;
    this.#sentAtMs = this.#waited ? this.#context.clock.nowMs() : this.arrivedAtMs;
    this.#send(endpoint);
  }

  refused(kind: FailureKind, cause: Cause): void {
    // A backend that is replaced refuses its queue, and the route has a new one by then.
    if (kind !== "revision-failed" || !this.#waited || !this.#reroute()) this.fail(cause);
  }

  // From the relay.

  responding(head: ResponseHead): void {
    this.#status = head.status;
    this.#responded(head.status);
    this.#decorate(head);
  }

  completed(): void {
    this.#finish(undefined, undefined);
  }

  upstreamFailed(abort: Abort): void {
    try {
      this.#retryOrFail(abort);
    } catch (error) {
      this.crashed(error);
    }
  }

  buffered(bytes: number, stalled: boolean): void {
    if (this.queue !== undefined) this.#context.budget.set(this, this.queue, bytes, stalled);
  }

  // From the proxy.

  evict(): void {
    this.fail("buffer-budget");
  }

  sweep(nowMs: number): void {
    // A connection ends its exchanges when it closes, unless an exception got in the way.
    if (this.#clientInfo.closed) this.abort("cancelled");
    else if (this.#counted && this.#slot === undefined) this.#reroute();
    if (this.#awaitsDescriptor) this.queue?.dispatch();
    const queue = this.queue;
    if (queue === undefined || this.openIndex < 0) return;
    const { timeouts } = queue.settings;
    this.#context.replayRoomBytes -= this.#relay.limitReplay(this.#context.replayRoomBytes);
    if (timeouts.idleMs === 0 || this.#relay.takeMoved()) this.#movedAtMs = nowMs;
    const responding = this.#status !== 0;
    // A replica that was handed the request may still be holding it, and times its instance itself. The response is
    // timed by the replica that has the client, since only that one sees a slow reader's progress.
    const unanswered = !responding && this.#slot !== undefined && this.#endpoint?.handoff === undefined;
    const watched = unanswered || (responding && !this.fromPeer);
    const elapsed = {
      waitingMs: responding ? undefined : nowMs - this.arrivedAtMs,
      unansweredMs: unanswered ? nowMs - this.#sentAtMs : undefined,
      silentMs: watched ? nowMs - Math.max(this.#movedAtMs, this.#sentAtMs) : undefined,
    };
    const late = limitPassed(timeouts, elapsed, this.#slot === undefined);
    if (late && unanswered) this.#responded(504);
    if (late && this.#awaitsDescriptor && queue.awake) this.fail("descriptor-share");
    else if (late || nowMs >= queue.cutAtMs) this.fail(late ?? "drain-timeout");
  }

  crashed(error: unknown): void {
    this.#reportFault(error);
    try {
      // An exchange that had ended may not have got as far as telling its client.
      if (this.openIndex < 0) this.#client.abort("failed");
      else this.fail("internal-error");
    } catch (another) {
      this.#reportFault(another);
    }
  }

  /** Counts and logs the failure, and answers with its code or, once a response has started, cuts that. */
  fail(cause: Cause): void {
    this.#fail(failureOf(cause, this.#slot === undefined ? "unsent" : "sent"), undefined);
  }

  #fail(failure: Failure, resetCode: number | undefined): void {
    if (this.openIndex < 0) return;
    const { kind } = failure;
    this.#context.errors[kind]++;
    this.#report(failure, false);
    // The client's connection takes a descriptor too.
    if (failure.cause === "descriptor-share") this.#client.drain?.();
    if (this.#status === 0) this.#answer(errorAnswer(kind, this.#head, this.#context.clock.nowMs()), failure);
    else {
      this.#finish(failure, undefined);
      this.#client.abort(kind === "upstream-failed" ? "failed" : "cancelled", resetCode);
    }
  }

  #report(failure: Failure, retried: boolean): void {
    const address = this.#slot && formatAddress(this.#endpoint as Endpoint);
    const site = {
      revision: this.#placement?.revision,
      stats: this.queue?.stats,
      instance: this.#slot?.name,
      address,
      retried,
    };
    this.#context.failures.report(failure, site, this.#context.clock.nowMs());
  }

  #reportFault(error: unknown): void {
    this.#context.faults.report("request", error, this.#placement && parseKey(this.#placement.revision));
  }

  #route(head: RequestHead): void {
    this.#clientInfo.removeUntrustedFields(head);
    const destination = findDestination(this.#context, head, this.#clientInfo);
    this.#clientInfo.addForwardingFields(head);
    const clientTraceparent = addRequestIds(head, this.#context.observer?.tracing === true);
    this.#recorder?.arrived(head, clientTraceparent);
    if (destination.kind === "error") {
      this.fail(destination.cause);
      return;
    }
    this.#target = destination.target;
    if (destination.kind === "redirect") {
      this.#answer(textAnswer(destination.status, [["Location", destination.location]], "", head, this.arrivedAtMs));
      return;
    }
    applyTarget(head, destination.query, destination.route, destination.target);
    this.#enter(destination, this.arrivedAtMs);
  }

  #takeOver(head: RequestHead, open: OpenHandoff): void {
    const handoff = takeHandoff(head, open);
    const placement = handoff && this.#context.rerouter.place(handoff);
    if (placement === undefined) this.fail(handoff === undefined ? "no-route" : "revision-removed");
    else this.#enter(placement, this.arrivedAtMs);
  }

  #enter(placement: Placement, nowMs: number): void {
    const { queue } = placement;
    const { noWakePaths } = queue.settings;
    const { limits, descriptors } = this.#context;
    const head = this.#head as RequestHead;
    const hasOwnConnection = head.version !== "2";
    this.#placement = placement;
    this.port = placement.port;
    if (noWakePaths.length > 0 && noWakePaths.includes(pathOf(head.target))) this.#forwardUncounted(queue);
    else if (queue.load.active >= limits.revisionRequests) this.#turnAway(queue, "request-limit");
    else if (hasOwnConnection && !descriptors.admitsClient(queue.sockets)) this.#turnAway(queue, "descriptor-share");
    else {
      const awake = queue.awake;
      this.#counted = true;
      if (hasOwnConnection) queue.sockets.clients++;
      queue.enter(this, nowMs);
      if (this.#slot === undefined && this.openIndex >= 0) this.#wait(awake);
    }
  }

  #turnAway(queue: RevisionQueue, cause: "request-limit" | "descriptor-share"): void {
    if (!this.fromPeer) queue.stats.countResponse(statusOf("queue-full"));
    this.fail(cause);
  }

  /** Moves a held request to its route's new backend. Returns whether there was one. */
  #reroute(): boolean {
    const held = this.#placement as Placement;
    const next = this.#context.rerouter.successor(held, this.#head as RequestHead);
    if (next === undefined) return false;
    const nowMs = this.#context.clock.nowMs();
    this.buffered(0, false);
    this.#uncount(held.queue);
    held.queue.withdraw(this, nowMs);
    this.#target = next.target;
    this.#enter(next, nowMs);
    if (this.openIndex >= 0) this.buffered(this.#relay.bufferedBytes, false);
    return true;
  }

  #uncount(queue: RevisionQueue): void {
    this.#counted = false;
    if (this.#head?.version !== "2") queue.sockets.clients--;
  }

  #forwardUncounted(queue: RevisionQueue): void {
    const slot = queue.peek(this.port);
    if (slot !== undefined) this.admitted(slot);
    else if (queue.failed) this.fail("revision-failing");
    else this.#answer(textAnswer(200, [], "Asleep.\n", this.#head, this.arrivedAtMs));
  }

  #wait(awake: boolean): void {
    this.#waited = true;
    this.#coldStart ||= !awake;
  }

  #send(endpoint: Endpoint): void {
    // The queue may be admitting this request in the course of another's work, which must not suffer for it.
    try {
      send(this.#relay, this.#context.pools, this.#placement as Placement, endpoint, this.#head as RequestHead);
    } catch (error) {
      this.crashed(error);
    }
  }

  #retryOrFail(abort: Abort): void {
    const endpoint = this.#endpoint as Endpoint;
    const failure = upstreamFailure(abort, endpoint, this.#status !== 0);
    const idempotent = isIdempotent((this.#head as RequestHead).method);
    const retry = this.#relay.resendable ? retryOf(failure, idempotent) : undefined;
    if (retry === "requeue" && (this.#counted || this.#resends++ < MAX_RESENDS)) this.#requeue(failure);
    else if (
      retry === "resend" &&
      (failure.delivery === "unprocessed" ? this.#refusals++ < MAX_REFUSALS : this.#resends++ < MAX_RESENDS)
    ) {
      this.#context.retries++;
      this.#send(endpoint);
    } else {
      if (this.#status === 0 && failure.kind === "upstream-failed") this.#responded(502);
      this.#fail(failure, abort.resetCode);
    }
  }

  #requeue(failure: Failure): void {
    const queue = this.queue as RevisionQueue;
    const slot = this.#slot as Slot;
    this.#report(failure, true);
    this.#slot = undefined;
    if (this.#counted) {
      this.#context.retries++;
      this.#waited = true;
      queue.retry(this, slot, this.#endpoint as Endpoint);
      if (this.#slot === undefined) this.#wait(queue.awake);
    } else this.#forwardUncounted(queue);
  }

  #responded(status: number): void {
    const nowMs = this.#context.clock.nowMs();
    this.#recorder?.responded(nowMs - this.#sentAtMs);
    if (this.#counted && !this.fromPeer) this.queue?.responded(status, nowMs - this.arrivedAtMs);
  }

  #decorate(head: ResponseHead): void {
    const edits = this.#target?.responseHeaders;
    if (this.#coldStart) {
      const waitMs = this.#queueMs(this.#context.clock.nowMs());
      head.fields.push(Field.of("Server-Timing", `cold-start;dur=${waitMs.toFixed(1)}`));
    }
    if (edits !== undefined) head.fields = applyEdits(head.fields, edits);
  }

  #answer({ head, body }: Answer, failure?: Failure): void {
    this.#status = failure === undefined ? head.status : statusOf(failure.kind);
    this.#decorate(head);
    this.#finish(failure, undefined);
    this.#client.head(head);
    if (body.length > 0) this.#client.data(body, 0, body.length);
    this.#client.end();
  }

  #queueMs(nowMs: number): number {
    if (!this.#waited) return 0;
    return (this.#slot === undefined ? nowMs : this.#sentAtMs) - this.arrivedAtMs;
  }

  #finish(failure: Failure | undefined, resetCode: number | undefined): void {
    if (this.openIndex < 0) return;
    this.#context.open.remove(this);
    this.#clientInfo.openExchanges--;
    try {
      this.#relay.stop(resetCode);
    } catch (error) {
      this.#reportFault(error);
    }
    const nowMs = this.#context.clock.nowMs();
    if (this.#waited) this.queue?.stats.queueWait.observe(this.#queueMs(nowMs));
    if (this.#counted) {
      const queue = this.queue as RevisionQueue;
      this.#uncount(queue);
      queue.leave(this, this.#slot, this.#status, nowMs);
    }
    this.#recorder?.finished(nowMs, {
      status: this.#status,
      error: failure?.kind,
      cause: failure?.cause,
      queueMs: this.#queueMs(nowMs),
      coldStart: this.#coldStart,
      revision: this.#placement?.revision,
      instance: this.#slot?.name,
    });
  }
}
