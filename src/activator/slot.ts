import type { Endpoint } from "../model/workload/endpoint.ts";

/** One instance as the queue sees it. A slot outlives the instance's restarts, so requests in flight stay counted. */
export class Slot {
  /** Whether the instance takes new requests. Only the queue sets this. */
  open = false;
  /** A scale-down or a standby is waiting for the instance's requests to end. */
  draining = false;
  /** The instance has terminated, and its platform has removed it. */
  gone = false;
  inFlight = 0;
  /** How many of `inFlight` are no-wake requests. */
  noWake = 0;
  /** Requests on the instance that did not go through this queue, such as a peer's. They count against a hard limit. */
  elsewhere = 0;
  /** The ports that are ready, by `RevisionPort.name`. */
  endpoints: Readonly<Record<string, Endpoint>> = {};

  constructor(
    readonly id: string,
    readonly name: string,
    /** False for the slot that stands for the leader, which applies the concurrency limit itself. */
    readonly limited = true,
  ) {}

  /** Requests on the instance, from every replica. */
  get load(): number {
    return this.inFlight + this.elsewhere;
  }
}

/** Ties a request to one instance, for which it then waits even while others are free. */
export interface SlotChooser {
  /** Requests with the same key make the same choice. Absent if the last choice would stand whatever is added. */
  readonly key: number | undefined;
  /** Returns one of the open slots that serve the port, or nothing if any of them will do. */
  choose(open: readonly Slot[], port: string): Slot | undefined;
}
