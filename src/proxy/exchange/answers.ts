// The responses that the gateway gives itself. Their text holds nothing of the request or of the cluster.

import type { ResponseSink } from "../../http/exchange.ts";
import { Field } from "../../http/field.ts";
import { isGrpc, type RequestHead, type ResponseHead } from "../../http/head.ts";
import type { Header } from "../../model/routing/route.ts";
import type { ErrorCode } from "../../model/status/failure.ts";
import { NO_STORE, OVERRIDES_NO_STORE } from "../no-store.ts";

const GRPC = {
  deadlineExceeded: 4,
  permissionDenied: 7,
  resourceExhausted: 8,
  unimplemented: 12,
  internal: 13,
  unavailable: 14,
  unauthenticated: 16,
};

const ERRORS = {
  "bad-request": [400, GRPC.internal, "The request is malformed or ambiguous."],
  unauthorized: [401, GRPC.unauthenticated, "The request needs valid credentials."],
  forbidden: [403, GRPC.permissionDenied, "The request is not allowed."],
  "no-route": [404, GRPC.unimplemented, "No route matches this host and path."],
  "head-timeout": [408, GRPC.deadlineExceeded, "The request's head did not arrive in time."],
  "body-too-large": [413, GRPC.resourceExhausted, "The request's body is too large."],
  misdirected: [421, GRPC.unavailable, "This connection does not serve this host. Open a new one."],
  "rate-limited": [429, GRPC.resourceExhausted, "The client has sent too many requests."],
  "head-too-large": [431, GRPC.resourceExhausted, "The request's head is too large."],
  "auth-failed": [500, GRPC.unavailable, "The request could not be authorized."],
  "no-backend": [500, GRPC.unavailable, "The route has no valid backend."],
  "internal-error": [500, GRPC.internal, "The gateway met an unexpected error."],
  "upstream-failed": [502, GRPC.unavailable, "The service did not give a valid response."],
  "queue-full": [503, GRPC.unavailable, "The service is overloaded."],
  "revision-failed": [503, GRPC.unavailable, "The service is failing to start, or has been removed."],
  asleep: [503, GRPC.unavailable, "The service is asleep, and this request does not wake it."],
  waking: [503, GRPC.unavailable, "The service is starting."],
  timeout: [504, GRPC.deadlineExceeded, "The service did not respond in time."],
} as const satisfies Record<ErrorCode, readonly [status: number, grpcStatus: number, text: string]>;

export const ERROR_CODES = Object.keys(ERRORS) as ErrorCode[];

/** Asking again does not wake a sleeper, so a crawler is told to stay away for longer. */
const ASLEEP_RETRY_SECONDS = 600;

export interface Answer {
  head: ResponseHead;
  body: Buffer;
  /** What is counted and logged. A gRPC call's head says 200 even for an error. */
  status: number;
  /** Fields that replace any of the same names, once the filters have edited the head. */
  fixed?: readonly Header[];
}

export function statusOf(error: ErrorCode): number {
  return ERRORS[error][0];
}

/** `request` is absent when its head could not be read. */
export function errorAnswer(
  error: ErrorCode,
  request: RequestHead | undefined,
  nowMs: number,
  extra: readonly Header[] = [],
  status = statusOf(error),
): Answer {
  const [, grpcStatus, text] = ERRORS[error];
  const headers = [...errorHeaders(error), ...extra];
  if (request !== undefined && isGrpc(request)) {
    headers.push(["grpc-status", String(grpcStatus)], ["grpc-message", text]);
    // gRPC clients ignore grpc-status unless it comes with a 200.
    if (request.version === "2")
      return { ...answer(200, [["Content-Type", "application/grpc"], ...headers], "", nowMs), status };
  }
  return textAnswer(status, headers, `${text}\n`, request, nowMs);
}

/** An error as an HTML page, for a GET. */
export function pageAnswer(error: ErrorCode, fixed: readonly Header[], html: string, nowMs: number): Answer {
  return { ...textAnswer(statusOf(error), [...errorHeaders(error), ...fixed], html, undefined, nowMs), fixed };
}

export function textAnswer(
  status: number,
  headers: readonly Header[],
  text: string,
  request: RequestHead | undefined,
  nowMs: number,
): Answer {
  const needsType = text !== "" && !headers.some(([name]) => name.toLowerCase() === "content-type");
  const type: Header[] = needsType ? [["Content-Type", "text/plain; charset=utf-8"]] : [];
  const length: Header[] = status === 204 ? [] : [["Content-Length", String(Buffer.byteLength(text))]];
  return answer(status, [...headers, ...type, ...length], request?.method === "HEAD" ? "" : text, nowMs);
}

export function sendAnswer({ head, body, fixed }: Answer, client: ResponseSink): void {
  if (fixed !== undefined) {
    const others = head.fields.filter((field) => !fixed.some(([name]) => field.hasName(name.toLowerCase())));
    const kept = fixed.includes(NO_STORE) ? others.filter(({ name }) => !OVERRIDES_NO_STORE.test(name)) : others;
    head.fields = [...kept, ...Field.list(fixed)];
  }
  client.head(head);
  if (body.length > 0) client.data(body, 0, body.length);
  client.end();
}

function errorHeaders(error: ErrorCode): Header[] {
  const headers: Header[] = [["Rouse-Error", error]];
  if (statusOf(error) === 503) headers.push(["Retry-After", String(error === "asleep" ? ASLEEP_RETRY_SECONDS : 1)]);
  return headers;
}

function answer(status: number, headers: Header[], text: string, nowMs: number): Answer {
  const fields = Field.list([...headers, ["Date", new Date(nowMs).toUTCString()]]);
  const body = Buffer.from(text);
  return { head: { status, reason: undefined, fields, bodyLength: body.length, upgrade: undefined }, body, status };
}
