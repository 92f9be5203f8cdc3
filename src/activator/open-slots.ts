import type { Slot, SlotChooser } from "./slot.ts";

/** What decides which slot a request may have. */
export interface SlotTaker {
  /** A `RevisionPort.name`. The request is admitted only to a slot that has an endpoint for this port. */
  readonly port: string;
  /** It waits behind ordinary requests and holds a slot, but neither wakes the revision nor keeps it awake. */
  readonly noWake?: boolean;
  readonly affinity?: SlotChooser;
  /** If this returns false, the request stays first in line and is asked again at the next `dispatch`. */
  canStart?(slot: Slot): boolean;
}

const NONE: readonly Slot[] = [];

/** The instances of one revision that take requests, and the choice among them. */
export class OpenSlots {
  /** The array is replaced and never changed, so a changed set is another array. */
  #all = NONE;
  #nextIndex = 0;

  get any(): boolean {
    return this.#all.length > 0;
  }

  /** How many places no-wake requests hold. */
  get noWake(): number {
    return this.#all.reduce((sum, slot) => sum + slot.noWake, 0);
  }

  serves(port: string): boolean {
    return this.#all.some((slot) => slot.endpoints[port] !== undefined);
  }

  add(slot: Slot): void {
    slot.open = true;
    this.#all = [...this.#all, slot];
  }

  delete(slot: Slot): void {
    slot.open = false;
    this.#all = this.#all.filter((other) => other !== slot);
  }

  /** The instance that the request is tied to, if there is one. */
  chosenBy({ affinity, port }: SlotTaker): Slot | undefined {
    return affinity?.choose(this.#all, port);
  }

  /** An instance that serves the port, however busy it is. */
  peek(port: string, affinity?: SlotChooser): Slot | undefined {
    const serving = this.#all.filter((slot) => slot.endpoints[port] !== undefined);
    return affinity?.choose(serving, port) ?? serving[this.#nextIndex++ % serving.length];
  }

  /**
   * Takes a place on the least loaded instance that is below `limit`, where 0 is no limit. Ties go round, so that idle
   * instances share the work.
   */
  take(request: SlotTaker, limit: number): Slot | undefined {
    const { port } = request;
    const chosen = this.chosenBy(request);
    const open = chosen === undefined ? this.#all : [chosen];
    let best: Slot | undefined;
    let fewest = limit || Number.POSITIVE_INFINITY;
    const start = this.#nextIndex;
    for (let step = 0; step < open.length && fewest > 0; step++) {
      const index = (start + step) % open.length;
      const slot = open[index] as Slot;
      const load = slot.limited ? slot.load : 0;
      if (load >= fewest || slot.endpoints[port] === undefined) continue;
      best = slot;
      fewest = load;
      if (chosen === undefined) this.#nextIndex = index + 1;
    }
    if (!best || request.canStart?.(best) === false) return undefined;
    best.inFlight++;
    if (request.noWake) best.noWake++;
    return best;
  }
}
