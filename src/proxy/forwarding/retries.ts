import { type Failure, retryOf } from "../../model/status/failure.ts";

/** How often a request is sent again after an instance dropped it. */
const MAX_RESENDS = 3;
/** A refused request was not processed. A busy server that recycles its connections may refuse one several times. */
const MAX_REFUSALS = 16;

/** Counts one request's retries, over all its attempts. */
export class Retries {
  #resends = 0;
  #refusals = 0;

  /**
   * Decides how to try again, if at all. A request that uses the queue may go back to it until its timeout, because the
   * queue closes each instance that cannot be reached. One that bypasses the queue could meet the same one for ever.
   */
  next(failure: Failure, idempotent: boolean, usesQueue: boolean): "requeue" | "resend" | undefined {
    const retry = retryOf(failure, idempotent);
    if (retry === undefined || (retry === "requeue" && usesQueue)) return retry;
    const allowed =
      failure.delivery === "unprocessed" ? this.#refusals++ < MAX_REFUSALS : this.#resends++ < MAX_RESENDS;
    return allowed ? retry : undefined;
  }
}
