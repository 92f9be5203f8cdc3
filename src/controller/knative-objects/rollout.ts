import { z } from "zod";
import type { Labels } from "../../model/object.ts";
import type { KnativeRoute } from "./objects.ts";

/** The key of a Route's `status.annotations` that holds its rollouts, as JSON. */
const ROLLOUTS = "rouse.dev/rollouts";

const share = z.object({ revisionName: z.string(), percent: z.number() });
const rollout = z.object({
  revisionName: z.string(),
  startedAtMs: z.number(),
  /** What older revisions still have, oldest first. The new revision has the rest of the entry's percent. */
  previous: z.array(share),
});

export type Share = z.infer<typeof share>;
/**
 * A gradual rollout. Replicas serve the stored step and only the leader takes the next, so their clocks need not agree.
 */
export type Rollout = z.infer<typeof rollout>;

/** A Route's stored rollouts, by the traffic entry's tag and Configuration. */
export function storedRollouts(route: KnativeRoute): Record<string, Rollout> {
  const text = route.status?.annotations?.[ROLLOUTS];
  if (text === undefined) return {};
  try {
    return z.record(z.string(), rollout).parse(JSON.parse(text));
  } catch {
    // A rollout whose record cannot be read counts as finished, so the new revision gets all of the entry's traffic.
    return {};
  }
}

export function rolloutAnnotations(rollouts: Record<string, Rollout>): Labels | undefined {
  return Object.keys(rollouts).length > 0 ? { [ROLLOUTS]: JSON.stringify(rollouts) } : undefined;
}

export function totalOf(shares: readonly Share[]): number {
  return shares.reduce((total, { percent }) => total + percent, 0);
}

/** Takes traffic from the most recent revisions first, until at most `limit` percent is left. */
export function drainTo(shares: readonly Share[], limit: number): Share[] {
  let left = limit;
  return shares.flatMap(({ revisionName, percent }) => {
    const kept = Math.min(percent, left);
    left -= kept;
    return kept > 0 ? [{ revisionName, percent: kept }] : [];
  });
}

/** Where a rollout should be by now: from 1% to the entry's whole `percent`, in even steps at least a second apart. */
export function advance(
  current: Rollout,
  percent: number,
  durationMs: number,
  nowMs: number,
): { next: Rollout; againAtMs?: number } {
  const steps = Math.max(1, Math.min(percent - 1, Math.floor(durationMs / 1_000)));
  const taken = Math.min(steps, Math.max(0, Math.floor(((nowMs - current.startedAtMs) * steps) / durationMs)));
  const moved = Math.floor(((percent - 1) * taken) / steps);
  return {
    next: { ...current, previous: drainTo(current.previous, percent - 1 - moved) },
    againAtMs: taken < steps ? current.startedAtMs + Math.ceil(((taken + 1) * durationMs) / steps) : undefined,
  };
}
