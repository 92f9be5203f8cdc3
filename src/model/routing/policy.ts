// What a route asks for besides a match and targets. Rouse's annotations, those of ingress-nginx and Gateway API's
// filters are three spellings of this one model.

import type { Affinity } from "./affinity.ts";
import type { Canary } from "./canary.ts";
import type { Cors } from "./cors.ts";
import type { Guards } from "./guards.ts";

export interface Policy {
  /** A request must pass all of these. */
  guards?: Guards[];
  cors?: Cors;
  affinity?: Affinity;
  canary?: Canary;
  timeouts?: BackendTimeouts;
  /** Set on every response, the gateway's own included. */
  responseHeaders?: (readonly [name: string, value: string])[];
}

/** Only `requestMs` includes a cold start: the others count from when a request has an instance. 0 is off. */
export interface BackendTimeouts {
  /** From the request's arrival until its response has ended, or has become a tunnel. */
  requestMs?: number;
  /** For each instance that is tried, until its response has ended or has become a tunnel. */
  attemptMs?: number;
  connectMs?: number;
  /** The longest pause in the instance's reading of the request. */
  sendMs?: number;
  /** The longest wait for the response's head, and between two parts of its body. */
  readMs?: number;
}

/** The guards of both apply. For any other setting, the first policy's wins. */
export function mergePolicies(first: Policy | undefined, second: Policy | undefined): Policy | undefined {
  if (first === undefined || second === undefined) return first ?? second;
  const guards = [...(first.guards ?? []), ...(second.guards ?? [])];
  return { ...second, ...first, ...(guards.length > 0 && { guards }) };
}
