import { trafficWithDefaults } from "../../manifest/defaults.ts";
import type { TrafficTarget } from "../../manifest/knative.ts";
import { LABELS } from "../../manifest/names.ts";
import { routeSettings } from "../../manifest/settings.ts";
import { failed, TRUE, type Verdict, waiting, worstOf } from "../../model/condition.ts";
import type { View } from "../../model/plan.ts";
import { currentReadiness, invalid, readinessOf } from "./conditions.ts";
import { findingsOf } from "./findings.ts";
import { isRolledBack, memoryOf } from "./memory.ts";
import {
  type Configuration,
  type KnativeRoute,
  namespaceOf,
  ownerName,
  type Revision,
  type TrafficStatus,
} from "./objects.ts";
import { advance, drainTo, type Rollout, type Share, storedRollouts, totalOf } from "./rollout.ts";

/** Where a Route's requests go. `served` follows from stored objects alone, so it is the same on every replica. */
export interface Traffic {
  /** True when every entry of the spec names a revision that has been Ready. Otherwise only `served` is present. */
  verdict: Verdict;
  served: TrafficStatus[];
  /** What to store: `served`, with any rollout moved on to where it should be by now. */
  next?: { traffic: TrafficStatus[]; rollouts: Record<string, Rollout>; againAtMs?: number };
}

type Entry = TrafficTarget & { percent: number };

interface Resolution {
  verdict: Verdict;
  /** Present even while the revision is not Ready, so that requests can wait for it. */
  revisionName?: string;
}

export function trafficOf(route: KnativeRoute, view: View): Traffic {
  const problem = invalid(findingsOf("Route", route, view));
  if (problem) return { verdict: problem, served: lastGood(route, view) ?? [] };

  const resolved = entriesOf(route).map((entry) => ({
    entry,
    ...(entry.revisionName
      ? resolveRevision(route, entry.revisionName, view)
      : resolveLatest(route, entry.configurationName ?? "", view)),
  }));
  const verdict = worstOf(resolved.map((resolution) => resolution.verdict));
  const entries = resolved.flatMap(({ entry, revisionName }) => (revisionName ? [{ ...entry, revisionName }] : []));
  if (verdict.status !== "True") {
    const complete = entries.length === resolved.length;
    return { verdict, served: lastGood(route, view) ?? (complete ? entries.flatMap((entry) => split(entry, [])) : []) };
  }

  const { rolloutMs } = routeSettings(route).settings;
  const served: TrafficStatus[] = [];
  const next: NonNullable<Traffic["next"]> = { traffic: [], rollouts: {} };
  for (const entry of entries) {
    const key = `${entry.tag ?? ""}/${entry.configurationName}`;
    const rollout = entry.configurationName && rolloutMs > 0 ? rolloutOf(route, key, entry, view) : undefined;
    const step = rollout && advance(rollout, entry.percent, rolloutMs, view.nowMs);
    served.push(...split(entry, rollout?.previous ?? []));
    next.traffic.push(...split(entry, step?.next.previous ?? []));
    if (step) next.rollouts[key] = step.next;
    if (step?.againAtMs) next.againAtMs = Math.min(step.againAtMs, next.againAtMs ?? step.againAtMs);
  }
  return { verdict, served, next };
}

/** The Route's traffic entries. Untagged ones that follow one Configuration are merged, to roll out together. */
function entriesOf(route: KnativeRoute): Entry[] {
  const entries: Entry[] = [];
  for (const { tag, configurationName, revisionName, percent } of trafficWithDefaults(route.spec?.traffic)) {
    const twin = entries.find(
      (other) => !tag && !other.tag && configurationName && other.configurationName === configurationName,
    );
    if (twin) twin.percent += percent;
    else entries.push({ tag: tag || undefined, configurationName, revisionName, percent });
  }
  return entries;
}

/** The traffic in the stored status, without the revisions that have since been deleted. */
function lastGood(route: KnativeRoute, view: View): TrafficStatus[] | undefined {
  const left = route.status?.traffic?.filter(({ revisionName }) =>
    view.get("Revision", namespaceOf(route), revisionName),
  );
  return left?.some(({ percent }) => percent > 0) ? left : undefined;
}

function resolveRevision(route: KnativeRoute, name: string, view: View): Resolution {
  const revision = view.get<Revision>("Revision", namespaceOf(route), name);
  if (!revision) {
    return {
      verdict: failed({ reason: "RevisionMissing", message: `Revision "${name}" referenced in traffic not found.` }),
    };
  }
  const service = ownerName(route, "KnativeService");
  if (service !== undefined && revision.metadata.labels?.[LABELS.service] !== service) {
    return {
      verdict: failed({
        reason: "RevisionNotOwned",
        message: `Revision "${name}" does not belong to Service "${service}".`,
      }),
    };
  }
  if (memoryOf(revision).wasReady) return { verdict: TRUE, revisionName: name };
  const verdict =
    readinessOf(revision).status === "False"
      ? failed({ reason: "RevisionMissing", message: `Revision "${name}" failed to become ready.` })
      : waiting("RevisionMissing", `Revision "${name}" is not yet ready.`);
  return { verdict, revisionName: name };
}

function resolveLatest(route: KnativeRoute, name: string, view: View): Resolution {
  const configuration = view.get<Configuration>("Configuration", namespaceOf(route), name);
  if (!configuration) {
    const [reason, message] = ["ConfigurationMissing", `Configuration "${name}" referenced in traffic not found.`];
    // A Service makes both at once, and the watch of Routes may be ahead of the watch of Configurations.
    const onItsWay = ownerName(route, "KnativeService") === name && !route.status?.traffic;
    return { verdict: onItsWay ? waiting(reason, message) : failed({ reason, message }) };
  }
  const { latestReadyRevisionName, latestCreatedRevisionName } = configuration.status ?? {};
  if (latestReadyRevisionName) return resolveRevision(route, latestReadyRevisionName, view);
  const verdict =
    currentReadiness(configuration, "Configuration").status === "False"
      ? failed({ reason: "RevisionMissing", message: `Configuration "${name}" does not have any ready Revision.` })
      : waiting("RevisionMissing", `Configuration "${name}" is waiting for a Revision to become ready.`);
  return { verdict, revisionName: latestCreatedRevisionName };
}

/** The rollout that an entry is in: the stored one, or a new one if the latest revision has changed. */
function rolloutOf(route: KnativeRoute, key: string, entry: TrafficStatus, view: View): Rollout | undefined {
  const revisionOf = ({ revisionName }: Share): Revision | undefined =>
    view.get<Revision>("Revision", namespaceOf(route), revisionName);
  const stored = storedRollouts(route)[key];
  const continues = stored?.revisionName === entry.revisionName;
  let before: Share[];
  if (stored) {
    const newest = { revisionName: stored.revisionName, percent: entry.percent - totalOf(stored.previous) };
    before = [...stored.previous, newest];
  } else {
    before = (route.status?.traffic ?? [])
      .filter(({ latestRevision, tag }) => latestRevision && tag === entry.tag)
      .filter((share) => revisionOf(share)?.metadata.labels?.[LABELS.configuration] === entry.configurationName)
      .map(({ revisionName }) => ({ revisionName, percent: entry.percent }));
  }
  const older = before.filter((share) => {
    const revision = revisionOf(share);
    return share.revisionName !== entry.revisionName && revision && !isRolledBack(revision);
  });
  const previous = drainTo(older, entry.percent - 1);
  if (previous.length === 0) return undefined;
  return {
    revisionName: entry.revisionName,
    startedAtMs: continues ? stored.startedAtMs : Math.floor(view.nowMs),
    previous,
  };
}

function split(
  { tag, revisionName, configurationName, percent }: TrafficStatus,
  previous: readonly Share[],
): TrafficStatus[] {
  return [
    ...previous.map((share) => ({ ...share, latestRevision: false })),
    { tag, revisionName, latestRevision: Boolean(configurationName), percent: percent - totalOf(previous) },
  ];
}
