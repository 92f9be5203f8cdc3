import type { Floor, FloorSource } from "../floor.ts";

/** A dependent on standby can answer at once, so it needs instances that can do the same. */
export const dependent: FloorSource = ({ neededBy, neededOnStandby }) =>
  neededBy === undefined ? undefined : { ...floorFor(neededBy), standby: neededOnStandby };

/** A dependent that Rouse does not scale never sleeps. */
export const unscaledDependent: FloorSource = ({ spec: { keptAwakeBy } }) =>
  keptAwakeBy === undefined ? undefined : { ...floorFor(keptAwakeBy), borrowed: false };

function floorFor(name: string): Floor {
  const why = `${name} depends on it`;
  return { replicas: 1, why, untilMs: Number.POSITIVE_INFINITY, cause: { kind: "dependent", name }, borrowed: true };
}
