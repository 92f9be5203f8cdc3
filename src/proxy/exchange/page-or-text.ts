// Chooses the form of an answer that the gateway gives itself: a page for a browser that may have one, or else text.

import type { RequestHead } from "../../http/head.ts";
import type { Failure, NotAwake } from "../../model/status/failure.ts";
import type { RequestEntry } from "../forwarding/request-entry.ts";
import { NO_STORE } from "../no-store.ts";
import { finalPage, PAGE_HEADERS, waitingPage } from "../waiting-page/page.ts";
import { type Answer, errorAnswer, pageAnswer } from "./answers.ts";

/** `head` is absent when it could not be read, and `entry` when the request has met no queue. */
export function failureAnswer(
  { kind, cause }: Failure,
  entry: RequestEntry | undefined,
  head: RequestHead | undefined,
  nowMs: number,
): Answer {
  const state = kind === "revision-failed" ? "failed" : cause === "queue-timeout" ? "stalled" : undefined;
  return state !== undefined && entry?.visit?.takesPage
    ? pageAnswer(kind, PAGE_HEADERS, finalPage(state), nowMs)
    : errorAnswer(kind, head, nowMs);
}

export function notAwakeAnswer(
  code: NotAwake,
  { visit, queue, head, arrivedAtMs }: RequestEntry,
  nowMs: number,
): Answer {
  return code === "waking" && visit?.takesPage
    ? pageAnswer(code, PAGE_HEADERS, waitingPage(queue.start, visit.target, arrivedAtMs, nowMs), nowMs)
    : { ...errorAnswer(code, head, nowMs), fixed: [NO_STORE] };
}
