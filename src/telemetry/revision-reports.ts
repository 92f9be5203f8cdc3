import type { Faults } from "../model/faults.ts";
import type { RevisionInspector } from "../model/inspector.ts";
import { mapInSlices } from "../model/util/slices.ts";

/** Reads many revisions, a slice at a time. One that throws is reported and left out, and the rest still show. */
export async function readRevisions<T>(
  revisions: readonly RevisionInspector[],
  faults: Faults,
  read: (revision: RevisionInspector) => T | undefined,
): Promise<T[]> {
  const results = await mapInSlices(revisions, (revision) => {
    try {
      return read(revision);
    } catch (error) {
      faults.report("admin", error, revision.ref);
      return undefined;
    }
  });
  return results.filter((result) => result !== undefined);
}
