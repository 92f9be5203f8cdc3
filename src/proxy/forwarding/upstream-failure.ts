import type { AbortCause, AbortReason } from "../../http/exchange.ts";
import { ErrorCode } from "../../http/http2/frames.ts";
import { type Delivery, type Failure, failureOf } from "../../model/status/failure.ts";
import type { Endpoint } from "../../model/workload/endpoint.ts";

const DELIVERIES: Partial<Record<AbortReason, Delivery>> = {
  unreachable: "unsent",
  exhausted: "unsent",
  refused: "unprocessed",
  stale: "unanswered",
};

/** What the connection to an endpoint said when it gave an exchange up. */
export interface Abort {
  reason: AbortReason;
  resetCode: number | undefined;
  cause: AbortCause | undefined;
  detail?: string;
}

export function upstreamFailure(abort: Abort, endpoint: Endpoint, responding: boolean): Failure {
  const { reason, resetCode, cause, detail = nameOf(resetCode) } = abort;
  const seen = cause ?? (resetCode === undefined ? "closed" : "stream-reset");
  const closed = responding ? "closed-during-response" : "closed-before-response";
  const failure = failureOf(seen === "closed" ? closed : seen, DELIVERIES[reason] ?? "sent", detail);
  // The leader reports its instances' failures itself, so a failed handoff is reported as one between the replicas.
  const handedOver = endpoint.handoff !== undefined && failure.kind === "upstream-failed";
  return handedOver ? failureOf("handoff-failed", failure.delivery, failure.cause) : failure;
}

function nameOf(resetCode: number | undefined): string | undefined {
  if (resetCode === undefined) return undefined;
  const name = Object.entries(ErrorCode).find(([, code]) => code === resetCode)?.[0];
  return `HTTP/2 error ${resetCode}${name === undefined ? "" : ` (${name})`}`;
}
