import { ANNOTATIONS, LABELS } from "../../manifest/names.ts";
import { createdAtMs, refOf } from "../../model/object.ts";
import type { Write } from "../../model/platform.ts";
import type { Revision } from "../knative-objects/objects.ts";

const HOUR_MS = 3_600_000;
const KEEP_SINCE_CREATED_MS = 48 * HOUR_MS;
const KEEP_SINCE_ACTIVE_MS = 15 * HOUR_MS;
/** A Configuration keeps at least the first number of unrouted revisions whatever their age, and at most the second. */
const LEAST_KEPT = 20;
const MOST_KEPT = 1_000;

/** Deletes those of a Configuration's revisions that have long been out of use. */
export function collectRevisions(
  revisions: readonly Revision[],
  protectedNames: readonly (string | undefined)[],
  nowMs: number,
): { writes: Write[]; againAtMs?: number } {
  const unused = revisions
    .filter(({ metadata }) => !protectedNames.includes(metadata.name) && !metadata.deletionTimestamp)
    .filter(({ metadata }) => metadata.labels?.[LABELS.routingState] === "reserve")
    .filter(({ metadata }) => metadata.annotations?.[ANNOTATIONS.noGc] !== "true")
    .sort((a, b) => lastActiveMs(a) - lastActiveMs(b));
  const surplus = unused.length - LEAST_KEPT;
  if (surplus <= 0) return { writes: [] };

  const expired = unused.filter((revision) => expiresAtMs(revision) <= nowMs).slice(0, surplus);
  const rest = unused.filter((revision) => !expired.includes(revision));
  const toDelete = [...expired, ...rest.slice(0, Math.max(0, rest.length - MOST_KEPT))];
  return {
    writes: toDelete.map((revision) => ({
      op: "delete",
      ref: refOf("Revision", revision),
      uid: revision.metadata.uid,
    })),
    againAtMs: expired.length < surplus ? Math.min(...rest.map(expiresAtMs)) : undefined,
  };
}

function lastActiveMs(revision: Revision): number {
  return Date.parse(revision.metadata.annotations?.[ANNOTATIONS.routingStateModified] ?? "") || createdAtMs(revision);
}

function expiresAtMs(revision: Revision): number {
  return Math.max(createdAtMs(revision) + KEEP_SINCE_CREATED_MS, lastActiveMs(revision) + KEEP_SINCE_ACTIVE_MS);
}
