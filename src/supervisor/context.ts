import type { WaitingRoom } from "../activator/revision-queue.ts";
import type { Clock } from "../model/clock.ts";
import type { Faults } from "../model/faults.ts";
import type { Logger } from "../model/logger.ts";
import type { Peers } from "../model/peers.ts";
import type { Notice, Platform } from "../model/platform.ts";
import type { RevisionKey } from "../model/revision.ts";
import type { Prober } from "../probe/readiness-checks.ts";
import type { WorkQueue } from "./work-queue.ts";

/** What every revision's supervisor shares. */
export interface SupervisorContext {
  clock: Clock;
  logger: Logger;
  faults: Faults;
  platform: Pick<Platform, "open">;
  peers: Peers;
  prober: Prober;
  room: WaitingRoom;
  work: WorkQueue;
  /** Called on the leader only. The supervisor has logged it already. */
  record(notice: Notice): void;
  statusChanged(revision: RevisionKey): void;
}
