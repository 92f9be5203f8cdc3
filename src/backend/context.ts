import type { WaitingRoom } from "../activator/waiting-requests.ts";
import type { Clock } from "../model/clock.ts";
import type { Faults } from "../model/faults.ts";
import type { Logger } from "../model/logger.ts";
import type { Peers } from "../model/peers.ts";
import type { Notice, Platform } from "../model/platform.ts";
import type { Prober } from "../probe/readiness/checks.ts";
import type { LeftoverRequests } from "./leftover-requests.ts";

/** What all the backends of one gateway process share. */
export interface BackendContext {
  clock: Clock;
  logger: Logger;
  faults: Faults;
  platform: Pick<Platform, "open">;
  peers: Peers;
  prober: Prober;
  room: WaitingRoom;
  leftovers: LeftoverRequests;
  /** Called on the leader only, for a notice that has been logged already. */
  record(notice: Notice): void;
}
