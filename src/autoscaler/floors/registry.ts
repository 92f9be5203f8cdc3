import type { Floor, FloorSource } from "../floor.ts";
import type { Snapshot } from "../snapshot.ts";
import { awakeUntil } from "./awake-until.ts";
import { dependent, unscaledDependent } from "./dependent.ts";
import { initialScale } from "./initial-scale.ts";
import { minScale } from "./min-scale.ts";
import { otherEndpoints } from "./other-endpoints.ts";
import { otherInstallation } from "./other-installation.ts";
import { prediction } from "./prediction.ts";
import { recentRequest } from "./recent-request.ts";
import { restartBackOff } from "./restart-back-off.ts";
import { schedule } from "./schedule.ts";
import { silentReplica } from "./silent-replica.ts";
import { starting } from "./starting.ts";
import { unfinishedRollout } from "./unfinished-rollout.ts";
import { wake } from "./wake.ts";

/** Of two floors with the same number, the earlier one gives the reason. */
const SOURCES: readonly FloorSource[] = [
  wake,
  minScale,
  recentRequest,
  schedule,
  awakeUntil,
  dependent,
  unscaledDependent,
  initialScale,
  unfinishedRollout,
  silentReplica,
  otherEndpoints,
  otherInstallation,
  starting,
  restartBackOff,
  prediction,
];

export function floorsOf(now: Snapshot): Floor[] {
  return SOURCES.flatMap((source) => source(now) ?? []);
}
