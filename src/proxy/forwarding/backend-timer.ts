import { DEFAULT_TIMEOUT_SECONDS } from "../../model/defaults.ts";
import type { BackendTimeouts } from "../../model/routing/policy.ts";
import type { Route } from "../../model/routing/route.ts";
import type { Cause } from "../../model/status/failure.ts";
import { isOver } from "../limits.ts";

/** What an exchange that has an instance is waiting for. Time that it waits for its client is not the instance's. */
export type Awaited = "connect" | "send" | "read" | "client";

const CAUSES = { connect: "connect-timeout", send: "send-timeout", read: "read-timeout" } as const;
const LIMITS = { connect: "connectMs", send: "sendMs", read: "readMs" } as const;

/** Enforces a route's timeouts on one attempt. The first sweep that finds the attempt open makes it, so few need one. */
export class BackendTimer {
  readonly #timeouts: BackendTimeouts;
  #awaited: Awaited = "connect";
  #sinceMs: number;

  constructor(timeouts: BackendTimeouts, startedAtMs: number) {
    this.#timeouts = timeouts;
    this.#sinceMs = startedAtMs;
  }

  /** Asked at each sweep. Returns a cause if the instance has kept the exchange waiting for too long. */
  overdue(awaited: Awaited, moved: boolean, nowMs: number): Cause | undefined {
    if (awaited !== this.#awaited || (moved && awaited !== "connect")) this.#sinceMs = nowMs;
    this.#awaited = awaited;
    if (awaited === "client") return undefined;
    return isOver(this.#timeouts[LIMITS[awaited]] ?? 0, nowMs - this.#sinceMs) ? CAUSES[awaited] : undefined;
  }
}

/**
 * Whether one of the route's timeouts takes the place of the revision's own once a request has an instance. Otherwise the
 * default of five minutes would end a request for which the route allows an hour.
 */
export function replacesRequestTimeout(timeouts: BackendTimeouts | undefined, requestMs: number): boolean {
  const limitMs = timeouts?.readMs ?? timeouts?.attemptMs ?? timeouts?.requestMs;
  return limitMs !== undefined && requestMs === DEFAULT_TIMEOUT_SECONDS * 1_000;
}

/** Only the replica that has the client applies the route's request timeout, since only that one knows when it began. */
export function outlastsRoute(route: Route | undefined, sinceArrivalMs: number): boolean {
  return isOver(route?.policy?.timeouts?.requestMs ?? 0, sinceArrivalMs);
}
