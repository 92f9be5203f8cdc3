import type { Slot } from "../activator/slot.ts";
import { SetMap } from "../model/util/set-map.ts";

/**
 * Counts by pod UID the requests that retired backends still have open. A pod can change its name under a request, as
 * when its Deployment opts in and the routes stop naming its Service. The request must still keep that pod running.
 *
 * Backends that are still routed to are left out. They never stop sending, so no drain that waited for them would end.
 */
export class LeftoverRequests {
  readonly #slots = new SetMap<string, Slot>();

  add(slot: Slot): void {
    this.#slots.add(slot.id, slot);
  }

  delete(slot: Slot): void {
    this.#slots.delete(slot.id, slot);
  }

  on(instanceId: string): number {
    let open = 0;
    for (const slot of this.#slots.get(instanceId)) open += slot.inFlight;
    return open;
  }
}
