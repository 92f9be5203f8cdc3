// Finds the workload that a name stands for, and sets its `awake-until`.

import { parseTimestamp } from "../../manifest/awake-times.ts";
import { formatWorkloadName } from "../../manifest/depends-on.ts";
import { describeFindings } from "../../manifest/findings.ts";
import { ANNOTATIONS } from "../../manifest/names.ts";
import { isOptedIn, type SettingsContext, workloadSettings } from "../../manifest/settings.ts";
import { deletesVolumesWhenScaled } from "../../manifest/volume-retention.ts";
import { type ApiObject, type ObjectRef, refOf } from "../../model/object.ts";
import { UserError } from "../../model/util/errors.ts";
import type { DependencyName } from "../../model/workload/dependency.ts";
import { formatAwakeUntil } from "../../model/workload/schedule.ts";
import { type ApiClient, hasStatus, MERGE_PATCH } from "../../platform/kubernetes/api/client.ts";
import { objectPath } from "../../platform/kubernetes/api/paths.ts";
import { STRATEGIES } from "../../probe/registry.ts";
import { ANY_OF } from "./access.ts";

const WAKEABLE_KINDS = ["KnativeService", "Deployment", "StatefulSet"] as const;
const WRITE_ATTEMPTS = 10;
/** The last second that RFC 3339 can write, which people use for "always". */
const LATEST_MS = Date.UTC(9999, 11, 31, 23, 59, 59);

/** The gateway's own default for the deadline is not known here, so 0 stands for it. */
export const SETTINGS_CONTEXT: SettingsContext = { progressDeadlineMs: 0, probeStrategies: Object.keys(STRATEGIES) };

export interface Target {
  ref: ObjectRef<(typeof WAKEABLE_KINDS)[number]>;
  object: ApiObject;
}

/** Why a name stands for nothing that can be woken. With `forbidden`, it may be of a kind that the user cannot read. */
export interface NoTarget {
  why: string;
  forbidden?: boolean;
}

/** As in `depends-on`, only what Rouse scales makes a name ambiguous. A kind with no CRD is simply not found. */
export async function findTarget(
  api: ApiClient,
  namespace: string,
  wanted: DependencyName,
): Promise<Target | NoTarget> {
  const kinds = wanted.kind ? [wanted.kind] : WAKEABLE_KINDS;
  const answers = await Promise.all(
    kinds.map((kind) =>
      readTarget(api, { kind, namespace, name: wanted.name }).catch((error: Error) => {
        if (hasStatus(error, 403, 404)) return error;
        throw error;
      }),
    ),
  );
  const found = answers.filter((answer): answer is Target => !(answer instanceof Error));
  const scaled = found.filter((target) => whyNotScaled(target) === undefined);
  if (scaled.length > 1) {
    const choices = scaled.map(({ ref }) => formatWorkloadName(ref)).join(" or ");
    return { why: `${wanted.name} is ambiguous; write ${choices}` };
  }
  if (scaled[0]) return scaled[0];
  if (found[0]) return { why: `${formatWorkloadName(found[0].ref)} ${whyNotScaled(found[0])}` };

  const names = kinds.map((kind) => kind.replace("Knative", "Knative "));
  const named = (status: number): string => ANY_OF.format(names.filter((_, at) => hasStatus(answers[at], status)));
  const refusal = answers.findLast((answer) => hasStatus(answer, 403));
  const missing = `namespace ${namespace} has no ${named(404)} named ${wanted.name}`;
  if (!(refusal instanceof Error)) return { why: missing };
  const forbidden = `you may not read a ${named(403)} named ${wanted.name}: ${refusal.message}`;
  return { why: named(404) ? `${missing}, and ${forbidden}` : forbidden, forbidden: true };
}

export async function readTarget(api: ApiClient, ref: Target["ref"]): Promise<Target> {
  const object = await api.json<ApiObject>({ path: objectPath(ref) });
  return { ref: refOf(ref.kind, object), object };
}

export function whyNotScaled({ ref, object }: Target): string | undefined {
  if (object.metadata.deletionTimestamp) return "is being deleted";
  if (ref.kind === "KnativeService") return undefined;
  if (!isOptedIn(object)) return `has not opted in; give it the annotation ${ANNOTATIONS.scale}: "true"`;
  if (deletesVolumesWhenScaled(object)) return "is not scaled by Rouse, since scaling down would delete its volumes";
  const { errors } = workloadSettings({ metadata: object.metadata }, SETTINGS_CONTEXT);
  return errors.length > 0 ? `is not scaled until this is fixed: ${describeFindings(errors)}` : undefined;
}

/** Undefined if the annotation is absent or not valid. */
export function awakeUntilOf({ object }: Target): number | undefined {
  const parsed = parseTimestamp(object.metadata.annotations?.[ANNOTATIONS.awakeUntil]?.trim() ?? "");
  return typeof parsed === "number" ? parsed : undefined;
}

/**
 * Makes `awake-until` at least this late, and returns the time that it wrote. A later time that stands is moved on by a
 * second, since only a change makes the gateway answer.
 */
export async function keepAwake(api: ApiClient, first: Target, wantedMs: number): Promise<number> {
  let target = first;
  for (let attempt = 0; attempt < WRITE_ATTEMPTS; attempt++) {
    const nextMs = (awakeUntilOf(target) ?? 0) + 1_000;
    const untilMs = nextMs > LATEST_MS ? LATEST_MS - 1_000 : Math.max(Math.ceil(wantedMs / 1_000) * 1_000, nextMs);
    const annotations = { [ANNOTATIONS.awakeUntil]: formatAwakeUntil(untilMs) };
    try {
      await api.json({
        method: "PATCH",
        path: objectPath(target.ref),
        // By default the write would be taken for one of the gateway's own.
        query: { fieldManager: "rouse-wake" },
        // The version keeps this from overwriting a later time that another pipeline has just set.
        body: { metadata: { resourceVersion: target.object.metadata.resourceVersion, annotations } },
        contentType: MERGE_PATCH,
      });
      return untilMs;
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
      target = await readTarget(api, target.ref);
    }
  }
  throw new UserError(`${formatWorkloadName(first.ref)} keeps changing, so it could not be annotated; try again`);
}
