import { Field } from "../../http/field.ts";
import type { ResponseHead } from "../../http/head.ts";
import { formatAddress } from "../../model/addresses/address.ts";
import { parseKey } from "../../model/object.ts";
import type { Failure, NotAwake } from "../../model/status/failure.ts";
import type { ProxyContext } from "../context.ts";
import type { ClientInfo } from "../downstream/client-info.ts";
import type { Attempt } from "../forwarding/attempt.ts";
import type { Destination } from "../routing/destination.ts";
import { Recorder } from "./recorder.ts";

/** Notes how long one request waited and how it ended, for the metrics, the logs and `Server-Timing`. */
export class Reporter {
  /** The status of the final response, or 0 while there is none. */
  status = 0;
  /** Absent if there is no access log or tracing, for a call to an auth service, and if another replica has the client. */
  readonly recorder: Recorder | undefined;
  readonly #context: ProxyContext;
  readonly #arrivedAtMs: number;
  #wasQueued = false;
  #coldStart = false;
  #filterMs: number | undefined;
  #notAwake: NotAwake | undefined;

  constructor(context: ProxyContext, client: ClientInfo, arrivedAtMs: number, isRecorded: boolean) {
    this.#context = context;
    this.#arrivedAtMs = arrivedAtMs;
    if (context.observer !== undefined && client.verifyHandoff === undefined && isRecorded) {
      this.recorder = new Recorder(context.observer, context.faults, client, arrivedAtMs);
    }
  }

  /** Whether the request has had to wait, in a queue or in a filter. */
  get hasWaited(): boolean {
    return this.#wasQueued || this.#filterMs !== undefined;
  }

  /** The present time, until the request is sent. It saves reading the clock for a request that was never queued. */
  nowMs(): number {
    return this.#wasQueued ? this.#context.clock.nowMs() : this.#arrivedAtMs + (this.#filterMs ?? 0);
  }

  waitedInFilters(durationMs: number): void {
    this.#filterMs = (this.#filterMs ?? 0) + durationMs;
  }

  waitsInQueue(coldStart: boolean): void {
    this.#wasQueued = true;
    this.#coldStart ||= coldStart;
  }

  addServerTiming(head: ResponseHead, attempt: Attempt | undefined): void {
    if (!this.#coldStart) return;
    const waitMs = this.#queueMs(attempt, this.#context.clock.nowMs());
    head.fields.push(Field.of("Server-Timing", `cold-start;dur=${waitMs.toFixed(1)}`));
  }

  /** With `retried`, the request goes on, and its client does not see the failure. */
  failed(failure: Failure, destination: Destination | undefined, attempt: Attempt | undefined, retried: boolean): void {
    const { errors, failures, clock } = this.#context;
    if (!retried) errors[failure.kind]++;
    const site = {
      revision: destination?.revision,
      stats: destination?.queue.stats,
      instance: attempt?.slot.name,
      address: attempt && formatAddress(attempt.endpoint),
      retried,
    };
    failures.report(failure, site, clock.nowMs());
  }

  /** Counts an answer that is no failure, and so is neither logged nor held against the revision. */
  notAwake(code: NotAwake): void {
    this.#notAwake = code;
    this.#context.errors[code]++;
  }

  fault(error: unknown, destination: Destination | undefined): void {
    this.#context.faults.report("request", error, destination && parseKey(destination.revision));
  }

  finished(
    failure: Failure | undefined,
    destination: Destination | undefined,
    attempt: Attempt | undefined,
    nowMs: number,
  ): void {
    if (this.#wasQueued) destination?.queue.stats.queueWait.observe(this.#queueMs(attempt, nowMs));
    this.recorder?.finished(nowMs, {
      status: this.status,
      error: failure?.kind ?? this.#notAwake,
      cause: failure?.cause,
      queueMs: this.#queueMs(attempt, nowMs),
      coldStart: this.#coldStart,
      revision: destination?.revision,
      instance: attempt?.slot.name,
    });
  }

  #queueMs(attempt: Attempt | undefined, nowMs: number): number {
    return this.#wasQueued ? (attempt?.startedAtMs ?? nowMs) - this.#arrivedAtMs - (this.#filterMs ?? 0) : 0;
  }
}
