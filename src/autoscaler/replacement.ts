import type { Floor } from "./floor.ts";
import type { Snapshot } from "./snapshot.ts";

/**
 * Starts a full-sized instance beside each one that cannot get its size back. The floor ends once enough full-sized ones
 * are ready, and the scale-down that follows takes the small ones first. A StatefulSet gets none: its next pod would have
 * data of its own, and would be the one that a scale-down removes. `max-scale` outranks this floor as it does any other.
 */
export function replacementFloor(
  { spec, instances }: Snapshot,
  byLoad: number,
  floors: readonly Floor[],
): Floor | undefined {
  const small = instances.filter(({ cannotGrow }) => cannotGrow).length;
  if (small === 0 || spec.workload.kind !== "Deployment") return undefined;
  // A floor that keeps whatever runs would count the replacements too, and so ask for more at each step.
  const needed = Math.max(byLoad, ...floors.map(({ replicas, keeps }) => (keeps ? 0 : replicas)));
  if (instances.filter(({ ready, cannotGrow }) => ready && !cannotGrow).length >= needed) return undefined;
  const why = "an instance cannot get its full size back, so another is started";
  return { replicas: needed + small, why, untilMs: Number.POSITIVE_INFINITY };
}
