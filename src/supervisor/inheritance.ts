import type { LoadMeter } from "../activator/load-meter.ts";
import type { Member } from "./member.ts";

/** How many requests supervisors that no plan names any more still have on an instance. */
export type LeftOpen = (instanceId: string) => number;

/**
 * Counts as a revision's own the requests that reached its instances under another name, such as the Service's before
 * the workload opted in. They keep it awake, and a drain waits for them.
 */
export class Inheritance {
  readonly #counted = new Map<Member, number>();
  readonly #load: LoadMeter;

  constructor(load: LoadMeter) {
    this.#load = load;
  }

  /** Returns whether the load has grown. */
  recount(members: ReadonlyMap<string, Member>, leftOpen: LeftOpen, nowMs: number): boolean {
    const before = this.#load.active;
    for (const member of this.#counted.keys()) {
      if (members.get(member.instance.id) !== member) this.#count(member, 0, nowMs);
    }
    for (const [id, member] of members) this.#count(member, leftOpen(id), nowMs);
    return this.#load.active > before;
  }

  /** Those on the instance that are not inherited. */
  own(member: Member): number {
    return member.slot.inFlight - (this.#counted.get(member) ?? 0);
  }

  #count(member: Member, open: number, nowMs: number): void {
    let counted = this.#counted.get(member) ?? 0;
    member.slot.inFlight += open - counted;
    for (; counted < open; counted++) this.#load.arrived(nowMs);
    for (; counted > open; counted--) this.#load.left(nowMs);
    if (open > 0) this.#counted.set(member, open);
    else this.#counted.delete(member);
  }
}
