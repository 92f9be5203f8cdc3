import type { Admission } from "../model/peers.ts";

/** The group at one moment. Two of these are compared to find out what to tell the observer and the log. */
export interface GroupView {
  leading: boolean;
  /** Differs each time that this replica begins or ceases to lead. */
  leadership: unknown[];
  allHeard: boolean;
  /** A change in this or in `admission` calls for `roleChanged`. */
  role: unknown[];
  admission: Admission;
  /** A change in this calls for `peerStatesChanged`. */
  states: unknown[];
  /** The names of the peers that have reported before, and are not heard now. */
  silent: Set<string>;
}

export interface ViewChange {
  roleChanged: boolean;
  /** A revision with no instance and no request cares only whether this replica leads, and may then scale down. */
  concernsSleepers: boolean;
  statesChanged: boolean;
}

export function compareViews(before: GroupView, now: GroupView): ViewChange {
  const heardAgain = now.leading && now.allHeard && !before.allHeard;
  return {
    roleChanged: !Bun.deepEquals(now.role, before.role) || now.admission !== before.admission,
    concernsSleepers: heardAgain || !Bun.deepEquals(now.leadership, before.leadership),
    statesChanged: !Bun.deepEquals(now.states, before.states),
  };
}
