import type { Slot } from "../../activator/slot.ts";
import { isIdempotent, type RequestHead } from "../../http/head.ts";
import type { Cause, Failure } from "../../model/status/failure.ts";
import type { ProxyContext } from "../context.ts";
import { Attempt } from "../forwarding/attempt.ts";
import { outlastsRoute } from "../forwarding/backend-timer.ts";
import type { Relay } from "../forwarding/relay.ts";
import type { RequestEntry } from "../forwarding/request-entry.ts";
import { Retries } from "../forwarding/retries.ts";
import { type Abort, upstreamFailure } from "../forwarding/upstream-failure.ts";
import { timeoutsOf } from "../routing/destination.ts";
import type { Reporter } from "./reporter.ts";

/** Makes one exchange's attempts: sends its request, sends it again where that is safe, and checks the time limits. */
export class Sender {
  /** Absent while the request waits in a filter or a queue. */
  attempt: Attempt | undefined;
  readonly #context: ProxyContext;
  readonly #relay: Relay;
  readonly #reporter: Reporter;
  #retries: Retries | undefined;

  constructor(context: ProxyContext, relay: Relay, reporter: Reporter) {
    this.#context = context;
    this.#relay = relay;
    this.#reporter = reporter;
  }

  send({ destination, head }: RequestEntry, slot: Slot, nowMs: number): void {
    this.attempt = new Attempt(destination, slot, nowMs);
    this.attempt.send(this.#relay, this.#context.pools, head);
  }

  /** The attempt has failed. Returns the failure, unless the request has been sent again or is to be queued again. */
  recover(entry: RequestEntry, abort: Abort, responding: boolean): Failure | "resent" | "requeue" {
    const attempt = this.attempt as Attempt;
    const failure = upstreamFailure(abort, attempt.endpoint, responding);
    const retry = this.#nextRetry(failure, entry.head, entry.takesSlot);
    if (retry === undefined) {
      if (!responding && failure.kind === "upstream-failed") this.answered(entry, 502);
      return failure;
    }
    this.#context.retries++;
    if (retry === "resend") {
      attempt.send(this.#relay, this.#context.pools, entry.head);
      return "resent";
    }
    this.#reporter.failed(failure, entry.destination, attempt, true);
    return "requeue";
  }

  /** Ends the failed attempt. The request may be admitted to its next one before this returns. */
  requeue(entry: RequestEntry): void {
    const { slot, endpoint } = this.attempt as Attempt;
    this.attempt = undefined;
    entry.retry(slot, endpoint);
  }

  /** The instance has begun its response with this status, or has failed to. */
  answered(entry: RequestEntry, status: number): void {
    const nowMs = this.#context.clock.nowMs();
    this.#reporter.recorder?.responded(nowMs - (this.attempt as Attempt).startedAtMs);
    entry.responded(status, nowMs);
  }

  /** Asked at each sweep. Returns the cause with which the request fails, if one of its time limits has passed. */
  overdue(entry: RequestEntry, responding: boolean, nowMs: number): Cause | undefined {
    const { attempt } = this;
    const { queue } = entry;
    const timed = queue.settings.timeouts.idleMs > 0 || timeoutsOf(entry.destination) !== undefined;
    const moved = !timed || this.#relay.takeMoved();
    if (moved) attempt?.moved(nowMs);
    // When a request is handed over, the replica that has the instance times the wait for the response, and the replica
    // that has the client times the response itself. The revision's limits are divided in the same way.
    const timesRoute = responding ? !entry.fromPeer : attempt?.handedOver === false;
    const late =
      this.#missedDeadline(entry, nowMs) ??
      (responding
        ? attempt?.timeoutWhileResponding(entry.fromPeer, nowMs)
        : (attempt ?? entry).timeout(entry.arrivedAtMs, nowMs)) ??
      (timesRoute ? attempt?.routeTimeout(this.#relay.awaited, moved, nowMs) : undefined);
    if (late === "connect-timeout") {
      this.#relay.giveUpConnecting();
      return undefined;
    }
    // A request that waited left its instance less time, so this 504 must not count towards a rollback.
    const excused = late === "rule-timeout" && this.#reporter.hasWaited;
    if (late && !responding && !excused && attempt?.handedOver === false) this.answered(entry, 504);
    if (late || nowMs >= queue.cutAtMs) return late ?? "drain-timeout";
    return entry.noWake && entry.takesSlot && attempt?.outstaysDrain(nowMs) ? "no-wake-timeout" : undefined;
  }

  /** The limits on a whole response. A 101 completes the response, so they do not cut a tunnel. */
  #missedDeadline({ destination, arrivedAtMs }: RequestEntry, nowMs: number): Cause | undefined {
    if (this.#relay.isTunnel) return undefined;
    if (this.attempt?.isOutOfTime(nowMs)) return "backend-request-timeout";
    return outlastsRoute(destination.route, nowMs - arrivedAtMs) ? "rule-timeout" : undefined;
  }

  #nextRetry(failure: Failure, head: RequestHead, takesSlot: boolean): "requeue" | "resend" | undefined {
    if (!this.#relay.resendable) return undefined;
    this.#retries ??= new Retries();
    return this.#retries.next(failure, isIdempotent(head.method), takesSlot);
  }
}
