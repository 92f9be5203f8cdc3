import type { AbortCause, AbortReason, RequestSink } from "../../../../http/exchange.ts";
import type { RequestHead, ResponseHead } from "../../../../http/head.ts";
import type { Cause } from "../../../../model/status/failure.ts";
import type { ServerCall } from "../../../auth-services/servers.ts";
import type { FilteredRequest, Verdict, Wait, Waiter } from "../../filter.ts";
import { mustWake, type RoutedService } from "./routed-service.ts";

/** How long an auth service has to answer. */
const ANSWER_MS = 10_000;
/** The same, if it has to be woken. */
const START_MS = 60_000;
/** The body of an answer is read only so that its connection can be used again, and a longer one is not worth that. */
const MAX_BODY_BYTES = 64 * 1024;

export interface CallOwner {
  send(call: AuthCall): void;
  judge(answer: ResponseHead, request: FilteredRequest): Verdict | undefined;
}

/** One call to an auth service, as the wait of the request that it is about. */
export class AuthCall implements Wait, ServerCall {
  readonly kind = "wait";
  readonly timeoutCause = "auth-timeout";
  readonly timeoutMs: number;
  ended = false;
  resend: ((reason: AbortReason) => boolean) | undefined;
  readonly #owner: CallOwner;
  #waiter: Waiter | undefined;
  #upstream: RequestSink | undefined;
  /** The upstream has the head, but is still connecting and may not be told of the end yet. */
  #owesEnd = false;
  #paused = false;
  #answer: ResponseHead | undefined;
  #bodyBytes = 0;

  /** `service` is absent if the gateway has no route for the call. */
  constructor(
    owner: CallOwner,
    readonly request: FilteredRequest,
    readonly callHead: RequestHead,
    readonly service: RoutedService | undefined,
  ) {
    this.#owner = owner;
    this.timeoutMs = service !== undefined && mustWake(service) ? START_MS : ANSWER_MS;
  }

  start(waiter: Waiter): void {
    this.#waiter = waiter;
    this.#owner.send(this);
  }

  send(upstream: RequestSink, sendHead: () => void): void {
    this.#upstream = upstream;
    this.#paused = false;
    this.#owesEnd = true;
    sendHead();
    if (!this.#paused) this.resume();
  }

  cancel(): void {
    const upstream = this.#upstream;
    this.ended = true;
    this.#upstream = undefined;
    upstream?.abort("cancelled");
  }

  refuse(cause: Cause, detail: string | undefined): void {
    this.cancel();
    this.#waiter?.decided({ kind: "refuse", cause, detail });
  }

  head(head: ResponseHead): void {
    if (head.status >= 200) this.#answer = head;
  }

  data(_bytes: Buffer, start: number, end: number): boolean {
    this.#bodyBytes += end - start;
    if (this.#bodyBytes > MAX_BODY_BYTES) this.#settle();
    return true;
  }

  end(): void {
    this.#upstream = undefined;
    this.#settle();
  }

  abort(reason: AbortReason, _resetCode?: number, cause?: AbortCause, detail?: string): void {
    this.#upstream = undefined;
    if (!this.ended && !this.resend?.(reason))
      this.refuse("auth-failed", detail === undefined ? cause : `${cause}: ${detail}`);
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    if (!this.#owesEnd) return;
    this.#owesEnd = false;
    this.#upstream?.end();
  }

  #settle(): void {
    if (this.ended) return;
    this.cancel();
    this.#waiter?.decided(this.#owner.judge(this.#answer as ResponseHead, this.request));
  }
}
