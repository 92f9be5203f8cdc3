import type { Slot } from "../../activator/slot.ts";
import type { AbortReason, RequestSink, ResponseSink } from "../../http/exchange.ts";
import type { Field } from "../../http/field.ts";
import type { RequestHead, ResponseHead } from "../../http/head.ts";
import { type Cause, type Failure, type FailureKind, failureOf, type NotAwake } from "../../model/status/failure.ts";
import type { WakeCause } from "../../model/workload/wake-up.ts";
import type { ProxyContext } from "../context.ts";
import type { ClientInfo } from "../downstream/client-info.ts";
import { type ChainOwner, FilterChain } from "../filters/chain.ts";
import type { Refusal, Reply } from "../filters/filter.ts";
import { NO_FILTERS } from "../filters/policy.ts";
import { Relay, type RelayOwner } from "../forwarding/relay.ts";
import { RequestEntry, type RequestEntryOwner } from "../forwarding/request-entry.ts";
import type { Abort } from "../forwarding/upstream-failure.ts";
import type { BufferOwner } from "../memory/buffer-budget.ts";
import { type Destination, type Routed, timeoutsOf } from "../routing/destination.ts";
import { type Answer, errorAnswer, sendAnswer, textAnswer } from "./answers.ts";
import { routeArrival } from "./arrival.ts";
import { Deadlines } from "./deadlines.ts";
import { healthReply } from "./health-check.ts";
import type { OpenExchange } from "./open-exchanges.ts";
import { failureAnswer, notAwakeAnswer } from "./page-or-text.ts";
import { Reporter } from "./reporter.ts";
import { Sender } from "./sender.ts";
import { wakeCauseOf } from "./wake-cause.ts";

/**
 * An exchange goes through these in order, and may end from any of them. Two steps lead back: a queued request whose
 * route now leads elsewhere is filtered again, and a request whose instance could not be reached is queued again.
 */
type State = "filtering" | "queued" | "sending" | "responding" | "done";

/** One request and its response. Its parts tell it what has happened, and it alone changes the state. */
export class Exchange implements RequestSink, ChainOwner, RequestEntryOwner, RelayOwner, BufferOwner, OpenExchange {
  readonly arrivedAtMs: number;
  readonly fromPeer: boolean;
  openIndex = -1;
  bufferGroup: object | undefined;
  readonly #context: ProxyContext;
  readonly #clientInfo: ClientInfo;
  readonly #client: ResponseSink;
  readonly #relay: Relay;
  readonly #reporter: Reporter;
  readonly #sender: Sender;
  #state: State = "filtering";
  /** Absent only if the head could not be read, in which case the exchange fails at once. */
  #head!: RequestHead;
  #chain: FilterChain | undefined;
  #destination: Destination | undefined;
  /** Absent while filtering. */
  #entry: RequestEntry | undefined;
  #deadlines: Deadlines | undefined;

  constructor(context: ProxyContext, clientInfo: ClientInfo, client: ResponseSink, isRecorded = true) {
    this.arrivedAtMs = context.clock.nowMs();
    this.fromPeer = clientInfo.verifyHandoff !== undefined;
    this.#context = context;
    this.#clientInfo = clientInfo;
    this.#client = client;
    this.#relay = new Relay(this, client);
    this.#reporter = new Reporter(context, clientInfo, this.arrivedAtMs, isRecorded);
    this.#sender = new Sender(context, this.#relay, this.#reporter);
    context.open.add(this);
    clientInfo.openExchanges++;
  }

  // The client's side.

  /** `routed` is given for a request that the gateway makes itself. */
  head(head: RequestHead, routed?: Routed): void {
    this.#head = head;
    this.#relay.clientHasWindow = head.version === "2";
    try {
      const found = routed ?? routeArrival(this.#context, head, this.#clientInfo, this.#reporter.recorder);
      const { healthCheck } = this.#context;
      const health = healthCheck && !routed && healthReply(healthCheck, head, this.#clientInfo, found);
      if (health) this.reply(health);
      else if (typeof found === "string") this.fail(found);
      else this.#filter(found);
    } catch (error) {
      this.crashed(error);
    }
  }

  data(bytes: Buffer, start: number, end: number): boolean {
    if (this.#chain?.admitsBody(end - start) === false) this.fail("body-too-large");
    this.#chain?.copies?.data(bytes, start, end);
    return this.#relay.requestData(bytes, start, end);
  }

  end(trailers?: Field[]): void {
    const allowed = trailers && (this.#chain?.allowedTrailers(trailers) ?? trailers);
    this.#chain?.copies?.end(allowed);
    this.#relay.requestEnd(allowed);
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

  // Filtering.

  #filter(routed: Routed): void {
    const filters = this.#context.policies.filtersFor(routed, this.#head);
    this.#state = "filtering";
    this.#destination = routed.queue === undefined ? undefined : routed;
    this.bufferGroup = routed.route ?? routed.queue;
    const limitMs = routed.route?.policy?.timeouts?.requestMs;
    if (limitMs) this.#sweepAt(this.arrivedAtMs + limitMs);
    if (filters !== NO_FILTERS) this.#chain ??= new FilterChain(this, this.#context, this.#head, this.#clientInfo);
    if (this.#chain === undefined) this.filtersPassed(routed, undefined);
    else this.#chain.run(routed, filters);
  }

  filtersPassed(routed: Routed, waitedMs: number | undefined): void {
    if (waitedMs !== undefined) this.#reporter.waitedInFilters(waitedMs);
    if (routed.queue === undefined) this.fail(routed.cause);
    // The route may have changed while a filter waited, and the old revision must not be woken for nothing.
    else if (waitedMs === undefined || !this.#reroute()) this.#enqueue(routed);
    if (waitedMs !== undefined) this.#relay.recount();
  }

  reply({ status, headers, text, fixed }: Reply): void {
    this.#answer({ ...textAnswer(status, headers, text, this.#head, this.#context.clock.nowMs()), fixed }, undefined);
  }

  refuse({ cause, status, headers, detail }: Refusal): void {
    const failure = failureOf(cause, "unsent", detail);
    this.#reporter.failed(failure, this.#destination, undefined, false);
    this.#answer(errorAnswer(failure.kind, this.#head, this.#context.clock.nowMs(), headers, status), failure);
  }

  // Queued.

  #enqueue(destination: Destination): void {
    const { awake } = destination.queue;
    this.#state = "queued";
    this.bufferGroup = destination.queue;
    this.#entry = new RequestEntry(this, this.#context, destination, this.#head, this.#chain?.noWake);
    this.#entry.enter(this.#reporter.nowMs());
    if (this.#state === "queued") this.#reporter.waitsInQueue(!awake);
  }

  notAwake(code: NotAwake): void {
    this.#reporter.notAwake(code);
    this.#answer(notAwakeAnswer(code, this.#entry as RequestEntry, this.#context.clock.nowMs()), undefined);
  }

  wakeCause(): WakeCause | undefined {
    return wakeCauseOf(this.#destination as Destination, this.#head, this.#clientInfo);
  }

  refused(kind: FailureKind, cause: Cause): void {
    // A backend that is being replaced refuses its waiting requests, and by then their route has a new backend.
    if (kind !== "revision-failed" || !this.#reporter.hasWaited || !this.#reroute()) this.fail(cause);
  }

  /** Moves a held request to its route's new backend. Returns whether there was one. */
  #reroute(): boolean {
    const next = this.#context.rerouter.newDestination(this.#destination as Destination);
    if (next === undefined) return false;
    try {
      this.buffered(0, false);
      this.#entry?.withdraw(this.#context.clock.nowMs());
      this.#entry = undefined;
      this.#filter(next);
      this.#relay.recount();
    } catch (error) {
      this.crashed(error);
    }
    return true;
  }

  // Sending.

  admitted(slot: Slot): void {
    this.#state = "sending";
    // The queue may admit this request while it serves another one, and an exception must not end that other one.
    try {
      this.#chain?.startCopies(this.#relay);
      const entry = this.#entry as RequestEntry;
      const nowMs = this.#reporter.nowMs();
      const limitMs = timeoutsOf(entry.destination)?.attemptMs;
      if (limitMs) this.#sweepAt(nowMs + limitMs);
      this.#sender.send(entry, slot, nowMs);
    } catch (error) {
      this.crashed(error);
    }
  }

  upstreamFailed(abort: Abort): void {
    try {
      const entry = this.#entry as RequestEntry;
      const outcome = this.#sender.recover(entry, abort, this.#state === "responding");
      if (outcome === "requeue") this.#requeue(entry);
      else if (outcome !== "resent") this.#fail(outcome, abort.resetCode);
    } catch (error) {
      this.crashed(error);
    }
  }

  #requeue(entry: RequestEntry): void {
    this.#state = "queued";
    this.#reporter.waitsInQueue(false);
    this.#sender.requeue(entry);
    if (this.#state === "queued") this.#reporter.waitsInQueue(!entry.queue.awake);
  }

  // Responding.

  responding(head: ResponseHead): void {
    if (this.#startResponse(head, head.status)) this.#sender.answered(this.#entry as RequestEntry, head.status);
  }

  #answer(answer: Answer, failure: Failure | undefined): void {
    if (!this.#startResponse(answer.head, answer.status)) return;
    this.#finish(failure, undefined);
    sendAnswer(answer, this.#client);
  }

  /** Returns false if a filter threw. The client has then had an error in place of this response. */
  #startResponse(head: ResponseHead, status: number): boolean {
    try {
      this.#reporter.addServerTiming(head, this.#sender.attempt);
      this.#entry?.affinity?.editResponse(head, this.#sender.attempt?.slot, this.#context.clock.nowMs());
      this.#chain?.editResponse(head);
    } catch (error) {
      this.crashed(error);
      return false;
    }
    this.#state = "responding";
    this.#reporter.status = status;
    return true;
  }

  completed(): void {
    this.#finish(undefined, undefined);
  }

  // In any state.

  buffered(bytes: number, stalled: boolean): void {
    this.#context.budget.set(this, bytes, stalled);
  }

  sweep(nowMs: number): void {
    // A connection ends its exchanges when it closes, unless an exception got in the way.
    if (this.#clientInfo.closed) this.abort("cancelled");
    else if (this.#state === "queued") this.#reroute();
    if (this.#state === "queued") this.#entry?.sweep(nowMs);
    if (this.#state === "filtering") this.#chain?.sweep(nowMs);
    else if (this.#state !== "done") this.#enforceLimits(this.#entry as RequestEntry, nowMs);
  }

  #sweepAt(atMs: number): void {
    if (this.#state === "done") return;
    this.#deadlines ??= new Deadlines(this.#context.clock, this);
    this.#deadlines.add(atMs);
  }

  #enforceLimits(entry: RequestEntry, nowMs: number): void {
    this.#context.replayRoomBytes -= this.#relay.limitReplay(this.#context.replayRoomBytes);
    const cause = this.#sender.overdue(entry, this.#state === "responding", nowMs);
    if (cause !== undefined) this.fail(cause);
  }

  crashed(error: unknown): void {
    this.#reporter.fault(error, this.#destination);
    try {
      // An exchange that had ended may not have got as far as telling its client.
      if (this.#state === "done") this.#client.abort("failed");
      else this.fail("internal-error");
    } catch (another) {
      this.#reporter.fault(another, this.#destination);
    }
  }

  /** Counts and logs the failure, and answers with its code or, once a response has started, aborts the response. */
  fail(cause: Cause): void {
    this.#fail(failureOf(cause, this.#sender.attempt === undefined ? "unsent" : "sent"), undefined);
  }

  #fail(failure: Failure, resetCode: number | undefined): void {
    if (this.#state === "done") return;
    this.#reporter.failed(failure, this.#destination, this.#sender.attempt, false);
    // The client's connection takes a descriptor too, so it is closed after the answer.
    if (failure.cause === "descriptor-share") this.#client.drain?.();
    if (this.#state === "responding") {
      this.#finish(failure, undefined);
      this.#client.abort(abortReasonOf(failure), resetCode);
    } else this.#answer(failureAnswer(failure, this.#entry, this.#head, this.#context.clock.nowMs()), failure);
  }

  /** Gives back everything that the exchange holds, and counts it. However it ends, this happens once. */
  #finish(failure: Failure | undefined, resetCode: number | undefined): void {
    if (this.#state === "done") return;
    this.#state = "done";
    this.#context.open.remove(this);
    this.#clientInfo.openExchanges--;
    this.#deadlines?.cancel();
    try {
      this.#relay.stop(resetCode);
      this.#chain?.cancel();
    } catch (error) {
      this.#reporter.fault(error, this.#destination);
    }
    const nowMs = this.#context.clock.nowMs();
    this.#entry?.leave(this.#sender.attempt?.slot, this.#reporter.status, nowMs);
    this.#reporter.finished(failure, this.#destination, this.#sender.attempt, nowMs);
  }
}

function abortReasonOf({ kind, cause }: Failure): AbortReason {
  if (cause === "rule-timeout" || cause === "backend-request-timeout") return "timed-out";
  return kind === "upstream-failed" ? "failed" : "cancelled";
}
