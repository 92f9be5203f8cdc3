// The two annotations that a pod has for as long as Rouse may have given it another size. They are all that Rouse stores
// about it, so any replica can restore the pod, and so can a person with kubectl.
import { z } from "zod";
import type { Labels } from "../../../model/object.ts";
import type { Resized } from "../../../model/workload/resize.ts";
import { QUANTITY } from "../../../model/workload/resources.ts";
import type { RawPod } from "./raw-pod.ts";
import { filterSizes, patchFor, type Sizes, sizesOf } from "./sizes.ts";

/** The format's version, the kind and the time, as in `v1 standby 2027-01-05T15:30:00.000Z`. */
export const RESIZED = "rouse.dev/resized";
/** The patch for `pods/resize` that gives the pod its full size back. */
export const FULL_SIZE = "rouse.dev/full-size";

export interface Marker extends Resized {
  /** The full value of each amount that may have been changed. */
  full: Sizes;
}

const amounts = z.record(z.string(), z.string().regex(QUANTITY)).optional();
const containers = z
  .array(z.object({ name: z.string(), resources: z.object({ requests: amounts, limits: amounts }) }))
  .optional();
const patch = z.object({ spec: z.object({ containers, initContainers: containers }).optional() });

export function isMarked({ metadata: { annotations } }: RawPod): boolean {
  return annotations?.[RESIZED] !== undefined || annotations?.[FULL_SIZE] !== undefined;
}

/** Absent if the pod is not marked, or the annotations cannot be read. */
export function readMarker({ metadata: { annotations = {} }, spec }: RawPod): Marker | undefined {
  const [version, kind, since = ""] = annotations[RESIZED]?.trim().split(" ") ?? [];
  const sinceMs = Date.parse(since);
  if (version !== "v1" || (kind !== "standby" && kind !== "boost") || Number.isNaN(sinceMs)) return undefined;
  try {
    const full = sizesOf(patch.parse(JSON.parse(annotations[FULL_SIZE] ?? "")).spec ?? {});
    const own = sizesOf(spec);
    // Rouse never writes a zero, which as a limit means none.
    return filterSizes(full, (key, amount) => !own.has(key) || amount === 0).size === 0
      ? { kind, sinceMs, full }
      : undefined;
  } catch {
    return undefined;
  }
}

export function markerAnnotations({ kind, sinceMs, full }: Marker): Labels {
  return { [RESIZED]: `v1 ${kind} ${new Date(sinceMs).toISOString()}`, [FULL_SIZE]: JSON.stringify(patchFor(full)) };
}

export const NO_MARKER = { [RESIZED]: null, [FULL_SIZE]: null };
