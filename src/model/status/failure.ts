// Why a request failed. The answer, the retry, the log line, the metric label and the advice all follow from one value.

import { FIX_TLS } from "./reasons.ts";

/** A value of the `Rouse-Error` header, which is all that a client learns of a failure. */
export type FailureKind =
  | "bad-request"
  | "unauthorized"
  | "forbidden"
  | "body-too-large"
  | "rate-limited"
  | "auth-failed"
  | "no-route"
  | "misdirected"
  | "head-timeout"
  | "head-too-large"
  | "no-backend"
  | "internal-error"
  | "upstream-failed"
  | "queue-full"
  | "revision-failed"
  | "timeout";

/** The `Rouse-Error` values of the answers that a workload's settings ask for. They are nobody's failure. */
export type NotAwake = "asleep" | "waking";
export type ErrorCode = FailureKind | NotAwake;

/** Whose fault a failure is. `load` is more traffic than a limit allows. */
export const BLAMES = ["client", "route", "instance", "load", "gateway"] as const;
export type Blame = (typeof BLAMES)[number];

interface CauseInfo {
  readonly kind: FailureKind;
  readonly blame: Blame;
  /** The log line's constant message. */
  readonly message: string;
  readonly advice: string;
}

const CHECK_PORT = "Check that the program listens on this port, on all addresses, and that targetPort names it.";
const CHECK_NETWORK = "Check that the pod's node is up, and that no NetworkPolicy keeps the gateway from this port.";
const FIX_ENDPOINT = "Correct the address or port in the Service's EndpointSlice.";
const READ_OUTPUT = "Read the program's output: it crashed, or a time limit of its own ended the request.";
const READ_OUTPUT_OR_TLS =
  "Read the program's output: it crashed, a time limit of its own ended the request or, over TLS, it refused the client certificate.";
const ADD_CAPACITY = "Raise max-scale or containerConcurrency, so that fewer requests wait.";
const RAISE_DESCRIPTORS = "Raise the gateway's limit on open files (ulimit -n), or run more replicas.";

function row(kind: FailureKind, blame: Blame, message: string, advice: string): CauseInfo {
  return { kind, blame, message, advice };
}

export const CAUSES = {
  "bad-request": row("bad-request", "client", "the request is malformed", "Correct the client."),
  "proxy-header": row(
    "bad-request",
    "client",
    "the connection's PROXY header is refused",
    "Name the load balancer in --trusted-proxies, and read the reason in the gateway's log.",
  ),
  "ambiguous-path": row("bad-request", "client", "the path could escape its route", "Send a normalized path."),
  "expression-limit": row(
    "bad-request",
    "client",
    "the host's regular expressions would take too long for the request",
    "Send a shorter path, query or header, or give the host fewer and simpler expressions.",
  ),
  "no-route": row("no-route", "client", "no route matches", "Ask rouse explain about the URL."),
  misdirected: row(
    "misdirected",
    "client",
    "the connection was made for another listener",
    "Have the client open a connection for this host, as browsers do by themselves.",
  ),
  "head-timeout": row("head-timeout", "client", "the request's head came too slowly", "Check the client's network."),
  "head-too-large": row("head-too-large", "client", "the request's head is too large", "Send fewer or smaller fields."),
  "no-backend": row("no-backend", "route", "the route has no valid backend", "Read the route's status and Events."),
  "revision-removed": row("revision-failed", "route", "the revision has been removed", "Read the route's status."),
  "revision-failing": row(
    "revision-failed",
    "instance",
    "the revision is failing, and has no instance",
    "Correct what the revision's Ready condition names.",
  ),
  "invalid-port": row("revision-failed", "route", "no instance has a valid number for the route's port", FIX_ENDPOINT),

  "source-denied": row("forbidden", "client", "the client's address may not use the route", "Check --trusted-proxies."),
  "client-certificate": row(
    "forbidden",
    "client",
    "the client has shown no valid certificate",
    "Check that the client's certificate is current, is for client authentication, and leads to the Gateway's CA.",
  ),
  "bad-credentials": row("unauthorized", "client", "the request has no valid password", "Check the route's Secret."),
  "password-timeout": row(
    "queue-full",
    "load",
    "too many passwords wait to be checked",
    "Put a rate limit on the route, or hash its passwords at a lower cost.",
  ),
  "rate-limit": row("rate-limited", "client", "the client is over the route's rate limit", "Slow the client down."),
  "client-open-limit": row(
    "rate-limited",
    "client",
    "the client has as many requests open as the route allows",
    "Raise limit-connections. Each HTTP/2 stream counts.",
  ),
  "body-too-large": row("body-too-large", "client", "the request's body is over the route's limit", "Raise the limit."),

  "auth-unauthorized": row("unauthorized", "client", "the auth service answered 401", "Sign in."),
  "auth-forbidden": row("forbidden", "client", "the auth service answered 403", "Read the auth service's log."),
  "auth-failed": row("auth-failed", "route", "the auth service gave no verdict", "Read the auth service's log."),
  "auth-timeout": row(
    "auth-failed",
    "route",
    "the auth service did not answer in time",
    "Read the auth service's log.",
  ),
  "auth-loop": row(
    "auth-failed",
    "route",
    "the auth URL leads back to a route that asks an auth service",
    "Give the auth service a route of its own, with no auth URL.",
  ),
  "auth-unrouted": row(
    "auth-failed",
    "route",
    "the auth URL is on the gateway, but has no route",
    "Route the auth URL's path. Under a wildcard host, give that route the same wildcard.",
  ),
  "auth-address": row(
    "auth-failed",
    "route",
    "the auth URL leads to an address that a route may not call",
    "Name the auth service's Service, and not a loopback or link-local address or a port of the gateway.",
  ),

  "connection-refused": row("upstream-failed", "instance", "the instance refused the connection", CHECK_PORT),
  "connect-timeout": row("upstream-failed", "instance", "connecting to the instance timed out", CHECK_NETWORK),
  "connect-failed": row("upstream-failed", "instance", "the instance cannot be reached", CHECK_NETWORK),
  "invalid-address": row("upstream-failed", "route", "the instance's address or port is invalid", FIX_ENDPOINT),
  "tls-handshake-failed": row("upstream-failed", "instance", "the TLS handshake with the instance failed", FIX_TLS),
  "tls-handshake-timeout": row(
    "upstream-failed",
    "instance",
    "the instance did not finish the TLS handshake in time",
    "Check that the port speaks TLS, and that the program has a worker free to accept connections.",
  ),
  "tls-verification-failed": row(
    "upstream-failed",
    "instance",
    "the instance's certificate failed verification",
    "Renew the instance's certificate, or correct the CA and the name that the route checks it against.",
  ),
  "connection-reset": row("upstream-failed", "instance", "the instance reset the connection", READ_OUTPUT_OR_TLS),
  "closed-before-response": row(
    "upstream-failed",
    "instance",
    "the instance closed the connection before it responded",
    READ_OUTPUT_OR_TLS,
  ),
  "closed-during-response": row(
    "upstream-failed",
    "instance",
    "the instance closed the connection in the middle of its response",
    READ_OUTPUT,
  ),
  "invalid-response": row(
    "upstream-failed",
    "instance",
    "the instance's response is not valid HTTP",
    "Check that the port speaks plain HTTP, with heads under 64 KiB. If it speaks only HTTP/2, name it h2c or give it appProtocol kubernetes.io/h2c; if TLS, give it appProtocol https.",
  ),
  "stream-reset": row(
    "upstream-failed",
    "instance",
    "the instance reset the HTTP/2 stream",
    "Read the program's output: a handler failed, or the server turned the request down.",
  ),
  goaway: row(
    "upstream-failed",
    "instance",
    "the instance ended the HTTP/2 connection with GOAWAY",
    "Read the program's output: it stopped before its requests were done, or a request broke one of its limits.",
  ),
  "handoff-failed": row(
    "upstream-failed",
    "gateway",
    "the leading replica broke off, or could not be reached",
    "Ask the leader, which has the cause if an instance broke off. Else check the network between the replicas.",
  ),

  "queue-limit": row(
    "queue-full",
    "load",
    "the revision's queue is full",
    `${ADD_CAPACITY} For short bursts, raise rouse.dev/queue-limit.`,
  ),
  "waiting-room": row(
    "queue-full",
    "load",
    "the revision has its share of the requests that may wait in the gateway",
    `${ADD_CAPACITY} For short bursts, raise --max-waiting.`,
  ),
  "request-limit": row(
    "queue-full",
    "load",
    "the revision has too many open requests",
    "Run more replicas of the gateway, or end the requests that never finish with idleTimeoutSeconds.",
  ),
  "buffer-budget": row(
    "queue-full",
    "load",
    "too many bytes are buffered; ending requests",
    "Uploads are waiting, or clients read slowly. Set min-scale or idleTimeoutSeconds, or run more replicas.",
  ),
  "head-budget": row(
    "queue-full",
    "load",
    "too much memory is held by large request heads",
    "Have clients send smaller cookies and fields, or fewer such requests at once.",
  ),
  "descriptor-share": row(
    "queue-full",
    "load",
    "the revision has its share of the file descriptors",
    RAISE_DESCRIPTORS,
  ),
  "descriptors-exhausted": row(
    "queue-full",
    "gateway",
    "out of file descriptors or ports; refusing requests",
    RAISE_DESCRIPTORS,
  ),

  "queue-timeout": row(
    "timeout",
    "instance",
    "no instance took the request within its timeout",
    "Find out why no instance is ready. If all are busy, raise max-scale or containerConcurrency.",
  ),
  "request-timeout": row(
    "timeout",
    "instance",
    "the instance did not respond within the request's timeout",
    "Make the program respond sooner, or raise timeoutSeconds or rouse.dev/timeout.",
  ),
  "response-start-timeout": row(
    "timeout",
    "instance",
    "the instance did not start its response in time",
    "Make the program respond sooner, or raise responseStartTimeoutSeconds.",
  ),
  "idle-timeout": row(
    "timeout",
    "instance",
    "no byte moved within the idle timeout",
    "Have the program send something while it works, and clients keep reading, or raise idleTimeoutSeconds.",
  ),
  "send-timeout": row(
    "timeout",
    "instance",
    "the instance took nothing of the request within the route's send timeout",
    "Have the program read its request while it works, or raise proxy-send-timeout.",
  ),
  "read-timeout": row(
    "timeout",
    "instance",
    "the instance sent nothing within the route's read timeout",
    "Have the program send something while it works, or raise proxy-read-timeout.",
  ),
  "rule-timeout": row(
    "timeout",
    "instance",
    "the response was not complete within the rule's request timeout",
    "Raise the rule's timeouts.request. It includes a cold start, which timeouts.backendRequest does not.",
  ),
  "backend-request-timeout": row(
    "timeout",
    "instance",
    "the instance did not complete its response within the rule's backend timeout",
    "Make the program respond sooner, or raise the rule's timeouts.backendRequest.",
  ),
  "drain-timeout": row(
    "timeout",
    "route",
    "the request was still open when its revision had been without traffic for its timeout",
    "Have clients reconnect, or raise timeoutSeconds to give them longer.",
  ),
  "no-wake-timeout": row(
    "timeout",
    "client",
    "a no-wake request was still open 30 s after a scale-down began to drain its instance",
    "Keep streams and long downloads out of rouse.dev/no-wake-paths and rouse.dev/no-wake-agents.",
  ),

  "handshake-limit": row(
    "queue-full",
    "load",
    "too many TLS handshakes or PROXY headers are unfinished; dropping the oldest",
    "Find the clients that connect and send nothing, or run more replicas.",
  ),
  "stream-limit": row(
    "queue-full",
    "load",
    "a client has too many HTTP/2 streams open; refusing new ones",
    "Have the client keep to the limit that the gateway announces.",
  ),
  "http2-limit": row(
    "bad-request",
    "load",
    "a client broke an HTTP/2 limit; ending its connection",
    "Correct the client. The log line's detail names the limit.",
  ),
  "client-stalled": row(
    "timeout",
    "load",
    "a client takes nothing of a finished response; dropping the rest",
    "Check the client and its network.",
  ),

  "internal-error": row(
    "internal-error",
    "gateway",
    "the gateway met an unexpected error",
    'Report the "unexpected error" line of the gateway\'s log as a bug.',
  ),
} as const satisfies Record<string, CauseInfo>;

/** The `cause` of log lines, metrics and the admin API. */
export type Cause = keyof typeof CAUSES;

/** How far the request had got towards an instance. */
export type Delivery =
  /** No byte of it was sent. */
  | "unsent"
  /** The instance is known not to have processed it. */
  | "unprocessed"
  /** It was sent on a reused connection, which the instance may have been closing already. */
  | "unanswered"
  | "sent";

export interface Failure extends CauseInfo {
  readonly cause: Cause;
  readonly delivery: Delivery;
  /** What varies, such as the system's error code. Never shown to the client. */
  readonly detail?: string;
}

export function failureOf(cause: Cause, delivery: Delivery, detail?: string): Failure {
  return { ...CAUSES[cause], cause, delivery, detail };
}

/** Whether a request may go back to the queue, or to the same instance again (RFC 9110 §9.2.2, RFC 9113 §8.7). */
export function retryOf({ kind, delivery }: Failure, idempotent: boolean): "requeue" | "resend" | undefined {
  if (kind !== "upstream-failed") return undefined;
  if (delivery === "unsent") return "requeue";
  return delivery === "unprocessed" || (delivery === "unanswered" && idempotent) ? "resend" : undefined;
}
