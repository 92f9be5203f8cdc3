import type { Load } from "../activator/load-meter.ts";
import type { RevisionQueue } from "../activator/revision-queue.ts";
import type { RevisionShare } from "../model/peers.ts";
import type { Member } from "./member.ts";

export interface ShareSource {
  queue: RevisionQueue;
  load: Load;
  members: readonly Member[];
  forwarding: boolean;
  outcomes: RevisionShare["outcomes"];
  /** Present on the leader. */
  scale: RevisionShare["scale"];
}

/** What this replica tells the others about a revision. */
export function buildShare({ queue, load, members, ...rest }: ShareSource, nowMs: number): RevisionShare {
  const { active, lastActiveAtMs } = queue.load;
  const draining = members.filter((member) => member.drainToken !== undefined);
  const busy = members.filter((member) => member.slot.inFlight > 0);
  return {
    ...load,
    ...rest,
    active,
    queued: queue.queued,
    idleMs: active > 0 ? 0 : Number.isFinite(lastActiveAtMs) ? nowMs - lastActiveAtMs : undefined,
    inFlight: Object.fromEntries(busy.map(({ slot }) => [slot.id, slot.inFlight])),
    draining: rest.scale && Object.fromEntries(draining.map(({ slot, drainToken }) => [slot.id, drainToken ?? ""])),
    drained: draining.flatMap(({ slot, drainToken }) => (slot.inFlight === 0 && drainToken ? [drainToken] : [])),
  };
}

/** The part of a share that another replica is waiting for, so that a change in it is sent at once. */
export function urgentPart(share: RevisionShare, handingOver: boolean): string {
  return JSON.stringify([share.draining, share.drained, share.forwarding, handingOver && share.inFlight]);
}
