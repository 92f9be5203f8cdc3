import type { Endpoint } from "../model/endpoint.ts";

/** One instance as the queue sees it. It outlives restarts, so requests in flight stay counted. */
export class Slot {
  inFlight = 0;
  /** By `RevisionPort.name`. Meaningful while the slot is open. */
  endpoints: Readonly<Record<string, Endpoint>> = {};

  constructor(
    readonly id: string,
    readonly name: string,
  ) {}
}
