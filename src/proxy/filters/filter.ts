// A filter acts on a request before it enters a revision's queue, and on its response before the client gets it.

import type { RevisionQueue } from "../../activator/revision-queue.ts";
import type { Field } from "../../http/field.ts";
import type { RequestHead, ResponseHead } from "../../http/head.ts";
import type { Header, Route, Target } from "../../model/routing/route.ts";
import type { Cause } from "../../model/status/failure.ts";
import type { ClientInfo } from "../downstream/client-info.ts";
import type { FilterContext } from "./filter-context.ts";

/** One filter serves many requests at once. If it throws, only the request at hand ends, with 500. */
export interface Filter {
  /** The filter is skipped for a request that has no body. */
  readonly onlyWithBody?: boolean;
  /** Returns nothing to let the request continue to the next filter. */
  onRequest?(request: FilteredRequest): Verdict | Wait | undefined;
  /** For an authenticator: called in place of `onRequest` when another check has admitted the request. */
  onSkipped?(request: FilteredRequest): undefined;
  /** Whether only the filter may give the workload this field, so that a client may not send it as a trailer either. */
  ownsField?(field: Field): boolean;
  /**
   * May edit the `fields` of the final response, whether an instance, a filter or the gateway made it. Filters see it
   * in reverse order, and also if an earlier filter ended the request before their `onRequest` ran.
   */
  onResponse?(response: ResponseHead, request: FilteredRequest): void;
}

export interface FilteredRequest {
  /** A filter may edit its `target`, `authority` and `fields`. No filter may touch a field that `isProtected`. */
  readonly head: RequestHead;
  /** The fields from before any filter edited them. */
  readonly sentFields: readonly Field[];
  readonly client: ClientInfo;
  /** The client's address: the nearest one that is not a trusted proxy. */
  readonly address: string;
  readonly arrivedAtMs: number;
  /** A filter sets this to keep the request from waking its revision. */
  noWake: NoWake | undefined;
  /** A target's filter adds to these. They are sent when the request itself first goes to an instance. */
  wantedCopies: WantedCopy[] | undefined;
  /** Returns false if the body is known to be larger. A body of unknown length is refused once it grows too large. */
  limitBody(mostBytes: number): boolean;
  /** Notes that the request counts towards the named limit. `release` is called when the request ends in any way. */
  hold(name: string, release?: () => void): undefined;
  holds(name: string): boolean;
}

/** A filter that edits the head and needs nothing else, so that it can edit a copy too. */
export interface HeadFilter extends Filter {
  onRequest?(request: Pick<FilteredRequest, "head">): undefined;
}

export interface WantedCopy {
  readonly head: RequestHead;
  readonly backend: NonNullable<Target["backend"]>;
}

/** The request goes to a ready instance if there is one. It never waits for a start, and keeps no revision awake. */
export interface NoWake {
  /** Whether it keeps to the concurrency limit, and a drain waits for it. If not, it bypasses the queue. */
  readonly takesSlot: boolean;
  /** What it gets while no instance is ready, in place of 503 `asleep`. */
  readonly replyWhileAsleep?: Reply;
}

/** Ends the request, which then never reaches the queue and so wakes nothing. */
export type Verdict = Reply | Refusal;

export interface Reply {
  readonly kind: "reply";
  readonly status: number;
  /** These are sent as they are, so they must be valid and not protected. `Content-Length` and `Date` are added. */
  readonly headers: readonly Header[];
  /** The body. It is sent as plain text unless `headers` has a `Content-Type`. */
  readonly text: string;
  /** Sent in place of any fields of the same names, whatever other filters make of the response. */
  readonly fixed?: readonly Header[];
}

/** The request is answered, counted and logged as a failure. A new cause is one row in `src/model/status/failure.ts`. */
export interface Refusal {
  readonly kind: "refuse";
  readonly cause: Cause;
  /** In place of the usual status for the cause. */
  readonly status?: number;
  /** Added to the answer, so they must be valid and not protected. */
  readonly headers?: readonly Header[];
  /** For the log, and never shown to the client. */
  readonly detail?: string;
}

/** Holds the request until its verdict is known. Its body is buffered meanwhile, as that of a queued request is. */
export interface Wait {
  readonly kind: "wait";
  /** Does the work, and tells `waiter` once, which may be at once. A promise here would cost each request more. */
  start(waiter: Waiter): void;
  /** After this long the request is refused with `timeoutCause`. Its revision's time limits do not apply yet. */
  readonly timeoutMs: number;
  readonly timeoutCause: Cause;
  /** Called if the request ends first, for any reason, so that the filter can stop its work. */
  cancel?(): void;
}

/** Receives the outcome of a wait. Calls are ignored once the request has ended. */
export interface Waiter {
  /** With no verdict, the request continues. */
  decided(verdict: Verdict | undefined): void;
  failed(error: unknown): void;
}

type Compiled = Filter | readonly Filter[] | undefined;

/**
 * The functions that compile settings to filters, in the order in which the filters run. Each is called when its
 * route or settings are replaced, not for each request, and returns nothing if they do not ask for its filter. What a
 * filter remembers, such as a rate, is lost then unless it is kept in the context.
 */
export interface FilterRegistry {
  /**
   * For what guards a whole route. These run first, on the replica that has the client, and once: they run again only
   * if a held request moves and its route has changed in more than its targets.
   */
  readonly route: readonly ((route: Omit<Route, "targets">, context: FilterContext) => Compiled)[];
  /** For one share of a route's traffic. If a held request moves, their edits are undone and the new target's run. */
  readonly target: readonly ((target: Target, route: Route, context: FilterContext) => Compiled)[];
  /** For a revision's settings. These run before each queue that a request enters, also when a peer handed it over. */
  readonly revision: readonly ((queue: RevisionQueue) => Filter | undefined)[];
}
