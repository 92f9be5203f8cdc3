// Why a connection between two replicas ended. The log line, the metric label and the advice all follow from the cause.

import { messageOf } from "../model/util/errors.ts";

const CHECK_NETWORK = "Check that its node is up, and that NetworkPolicies let the gateway's pods reach each other.";

/** The advice for each way in which a connection could not be made, or was lost. */
export const FAILURES = {
  refused: "Check that its container runs, and that no NetworkPolicy or firewall rejects the connection.",
  timeout: CHECK_NETWORK,
  unreachable: CHECK_NETWORK,
  silent: `Check that it is not frozen or short of CPU. ${CHECK_NETWORK}`,
  closed: "Read that pod's log, and check that no proxy or service mesh takes the connections to this port.",
};

/** The advice for each case in which this side ended the connection because of what the other side sent. */
export const REJECTIONS = {
  "wrong-key": "Restart the gateway's Deployment, so that every replica reads the Secret rouse-peers again.",
  "wrong-version": "Run releases that are at most one apart, or finish the rollout.",
  "wrong-name": "Check that the EndpointSlices of the Service rouse-peers are up to date.",
  malformed: "Check that the Service rouse-peers selects only gateway pods, and that no proxy takes this port.",
};

/** `ended` is not a failure: this side had no more use for the connection. */
export type CloseCause = keyof typeof FAILURES | keyof typeof REJECTIONS | "ended";

export interface CloseReason {
  cause: CloseCause;
  detail: string;
}

export const ENDED: CloseReason = { cause: "ended", detail: "this replica closed the connection" };

/** Throw this while handling what a channel has received, to close that channel. */
export class CloseError extends Error {
  constructor(
    override readonly cause: CloseCause,
    detail: string,
  ) {
    super(detail);
  }
}

export function isRejection({ cause }: CloseReason): boolean {
  return cause in REJECTIONS;
}

export function adviceFor({ cause }: CloseReason): string {
  return { ...FAILURES, ...REJECTIONS, ended: "Read this pod's log." }[cause];
}

export function timedOut(afterMs: number): CloseReason {
  return { cause: "timeout", detail: `no connection within ${afterMs / 1_000} s` };
}

export function socketCloseReason(error: unknown): CloseReason {
  const { code } = error as NodeJS.ErrnoException;
  if (code === "ECONNREFUSED") return { cause: "refused", detail: "connection refused" };
  if (code === "ECONNRESET" || code === "EPIPE") return { cause: "closed", detail: "connection reset" };
  return { cause: "unreachable", detail: messageOf(error) };
}
