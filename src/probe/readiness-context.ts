import type { ReadinessChecks } from "./readiness-checks.ts";

/** What the revision around an instance needs from it. */
export interface ReadinessContext {
  checks: ReadinessChecks;
  /** We only route to it: its owner's word is enough, until a connection fails. */
  readonly unmanaged: boolean;
  /** It has a hard concurrency limit, so we avoid asking for an answer beside any other request. */
  hasConcurrencyLimit(): boolean;
  /** Requests are waiting, so probe as often as is useful. */
  requestsWaiting(): boolean;
  /** The revision has yet to prove itself, so a ready instance goes on being probed. */
  unproven(): boolean;
  /** The platform is out of reach, so an address that failed may belong to someone else by now. */
  stale(): boolean;
  probeFailed(): void;
  /** Probing threw an exception, which is reported on the revision. */
  fault(error: unknown): void;
  changed(): void;
}

/** The same, with what the revision's other instances are doing. */
export interface InstanceContext extends ReadinessContext {
  /** Some instance is ready on this port, and has answered properly. */
  anotherAnswers(portName: string): boolean;
}
