import type { ReadinessChecks } from "./checks.ts";

/** What probing needs to know about an instance's revision, and how it reports back. */
export interface ReadinessContext {
  checks: ReadinessChecks;
  /** Rouse only routes to this backend, so an instance is ready when Kubernetes says so, until a connection fails. */
  readonly unmanaged: boolean;
  /** With a hard limit the server may have no worker to spare, so probes avoid overlapping any other request. */
  hasConcurrencyLimit(): boolean;
  /** While requests wait for an instance, probes run as often as is useful. */
  requestsWaiting(): boolean;
  /** The revision has never been Ready, or has failed and not yet recovered. Even its ready instances are probed. */
  unproven(): boolean;
  /** The platform is out of reach, so an address that failed may belong to another pod by now. */
  stale(): boolean;
  probeFailed(): void;
  /** Probing threw an exception, which is reported on the revision. */
  fault(error: unknown): void;
  changed(): void;
}

/** Adds what the revision's other instances are doing. */
export interface InstanceContext extends ReadinessContext {
  /** Whether some instance is ready on this port and has answered properly. */
  anotherAnswers(portName: string): boolean;
}
