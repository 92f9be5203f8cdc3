import type { RevisionLog } from "../backend/revision-log.ts";
import type { Clock } from "../model/clock.ts";
import type { Peers } from "../model/peers.ts";

/** What a scale loop and its parts need of their revision. They all hold the same object, since there may be 50,000. */
export interface ScaleLoopOwner {
  readonly clock: Clock;
  readonly peers: Peers;
  readonly log: RevisionLog;
  /** Asks for a step. */
  readonly changed: () => void;
  coldStartEnded(durationMs: number): void;
}
