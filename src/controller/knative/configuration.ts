import { revisionSpecWithDefaults } from "../../manifest/defaults.ts";
import { ANNOTATIONS, LABELS } from "../../manifest/names.ts";
import { sameSpec } from "../../manifest/template-equality.ts";
import { failed, TRUE, type Verdict, waiting } from "../../model/condition.ts";
import { refOf } from "../../model/object.ts";
import type { Plan, View } from "../../model/plan.ts";
import type { Write } from "../../model/platform.ts";
import { childName } from "../knative-objects/child-name.ts";
import { invalid, notOwned, readinessOf, refused } from "../knative-objects/conditions.ts";
import { findingsOf } from "../knative-objects/findings.ts";
import { formatProblem, isRolledBack, memoryOf } from "../knative-objects/memory.ts";
import { authorship, createChild, union, update } from "../knative-objects/metadata.ts";
import {
  type Configuration,
  childrenIndex,
  childrenKey,
  generationOf,
  namespaceOf,
  ownerName,
  type Revision,
} from "../knative-objects/objects.ts";
import { notice } from "../status.ts";
import { collectRevisions } from "./collection.ts";
import { routesFollowing, routingMarks } from "./routing-state.ts";
import { ownWrites, readinessNotices, statusOf, warningNotices } from "./status.ts";

const REVISIONS = childrenIndex<Revision>("Revision");

/** The state of the revision that the present template asks for. */
interface Newest {
  /** Absent unless the revision exists and was made from this template. */
  revision?: Revision;
  verdict: Verdict;
  /** Present, even if empty, while the revision is still to be made. */
  writes?: Write[];
}

/** A Configuration makes a Revision of each template, and knows which is the latest to be Ready. */
export function planConfiguration(configuration: Configuration, view: View): Plan {
  const findings = findingsOf("Configuration", configuration, view);
  const problem = invalid(findings);
  const newest = problem ? { verdict: problem } : newestRevision(configuration, view);
  const revisions = view.find(REVISIONS, childrenKey(configuration)).sort((a, b) => generationOf(b) - generationOf(a));
  const fields = {
    latestCreatedRevisionName: newest.revision?.metadata.name ?? configuration.status?.latestCreatedRevisionName,
    latestReadyRevisionName: latestReady(configuration, revisions),
  };
  const status = statusOf(configuration, { Ready: newest.verdict }, fields, view);
  const collection = collectRevisions(revisions, Object.values(fields), view.nowMs);

  // When a Service owns the Configuration, the Service records the Events and sets the metadata.
  const standsAlone = ownerName(configuration, "KnativeService") === undefined;
  const notices = standsAlone
    ? [
        ...warningNotices("Configuration", configuration, findings, view),
        ...readinessNotices("Configuration", configuration, newest.verdict),
      ]
    : [];
  const created = fields.latestCreatedRevisionName;
  if (view.settings.capabilities.storesEvents && created !== configuration.status?.latestCreatedRevisionName) {
    notices.push(
      notice("Configuration", configuration, "Normal", {
        reason: "Created",
        message: `Created Revision "${created}".`,
      }),
    );
  }
  // A generation counts as observed once its revision exists, or cannot.
  const observed = !newest.writes || newest.verdict.status === "False";
  const own = observed
    ? ownWrites("Configuration", configuration, status, standsAlone ? stamp(configuration, view) : [])
    : [];
  return { writes: [...own, ...(newest.writes ?? []), ...collection.writes], notices, againAtMs: collection.againAtMs };
}

/** What a revision's Ready condition means for its Configuration. */
export function revisionVerdict(revision: Revision): Verdict {
  const { name } = revision.metadata;
  const { status, reason = "", message = "" } = readinessOf(revision);
  if (status === "True") return TRUE;
  if (status === "Unknown")
    return waiting(undefined, message ? `Revision "${name}" is not ready yet: ${message}` : undefined);
  if (isRolledBack(revision))
    return failed({ reason: "RolledBack", message: `Revision "${name}" was rolled back. ${message}` });
  const cause = formatProblem({ reason, message }).replace(/\.?\s*$/, "");
  return failed({ reason: "RevisionFailed", message: `Revision "${name}" failed with message: ${cause}.` });
}

function wantedName({ metadata, spec }: Configuration): string {
  return spec.template.metadata?.name || childName(metadata.name, `-${String(metadata.generation).padStart(5, "0")}`);
}

function newestRevision(configuration: Configuration, view: View): Newest {
  const name = wantedName(configuration);
  const revision = view.get<Revision>("Revision", namespaceOf(configuration), name);
  if (!revision) {
    const refusal = refused(view.refusedWrite(refOf("Configuration", configuration)));
    return { verdict: refusal ?? waiting(), writes: [createRevision(configuration, name, view)] };
  }
  const foreign = notOwned(revision, configuration);
  if (foreign?.status === "Unknown") return { verdict: foreign, writes: [] };
  const { generation } = configuration.metadata;
  const reused = generationOf(revision) !== generation;
  if (foreign || (reused && !madeFrom(configuration, revision))) {
    const message = `The revision name "${name}" is taken by another template; choose a new name, or none.`;
    return { verdict: failed({ reason: "RevisionNameTaken", message }) };
  }
  if (revision.metadata.deletionTimestamp) {
    return { revision, verdict: failed({ reason: "RevisionDeleted", message: `Revision "${name}" was deleted.` }) };
  }
  if (!reused) return { revision, verdict: revisionVerdict(revision) };
  // Going back to a named template makes its revision the newest again.
  const labels = union(revision.metadata.labels, { [LABELS.configurationGeneration]: String(generation) });
  return { revision, verdict: waiting(), writes: update("Revision", revision, { labels }) };
}

function madeFrom({ spec: { template } }: Configuration, revision: Revision): boolean {
  const { labels = {}, annotations = {} } = revision.metadata;
  return (
    sameSpec(template.spec, revision.spec) &&
    Bun.deepEquals(labels, union(labels, template.metadata?.labels)) &&
    Bun.deepEquals(annotations, union(annotations, template.metadata?.annotations))
  );
}

function createRevision(configuration: Configuration, name: string, view: View): Write {
  const { metadata, spec } = configuration;
  const marks = routingMarks(routesFollowing(configuration, view), "pending", view.nowMs);
  return createChild(configuration, "Revision", name, {
    labels: union(spec.template.metadata?.labels, marks.labels, {
      [LABELS.service]: metadata.labels?.[LABELS.service],
      [LABELS.serviceUid]: metadata.labels?.[LABELS.serviceUid],
      [LABELS.configuration]: metadata.name,
      [LABELS.configurationUid]: metadata.uid,
      [LABELS.configurationGeneration]: String(metadata.generation),
    }),
    annotations: union(spec.template.metadata?.annotations, marks.annotations, {
      [ANNOTATIONS.creator]:
        metadata.annotations?.[ANNOTATIONS.lastModifier] ?? authorship(configuration)[ANNOTATIONS.lastModifier],
    }),
    spec: revisionSpecWithDefaults(spec.template.spec),
  });
}

/**
 * The latest Ready revision. A later failure does not move this back, unless the revision is gone or was rolled back.
 */
function latestReady(configuration: Configuration, newestFirst: Revision[]): string | undefined {
  const stored = configuration.status?.latestReadyRevisionName;
  const current = newestFirst.find(({ metadata }) => metadata.name === stored);
  // The present template's revision is made again if it is deleted, so its name stays.
  if (!current && stored !== undefined && stored === configuration.status?.latestCreatedRevisionName) return stored;

  const good = newestFirst.filter((revision) => !revision.metadata.deletionTimestamp && !isRolledBack(revision));
  const ready = good.find((revision) => readinessOf(revision).status === "True");
  if (current && good.includes(current)) {
    return ready && generationOf(ready) > generationOf(current) ? ready.metadata.name : stored;
  }
  return (ready ?? good.find((revision) => memoryOf(revision).wasReady) ?? current)?.metadata.name;
}

function stamp(configuration: Configuration, view: View): Write[] {
  const routes = routesFollowing(configuration, view).join(",") || undefined;
  const annotations = union(configuration.metadata.annotations, authorship(configuration), {
    [ANNOTATIONS.routes]: routes,
  });
  return update("Configuration", configuration, { annotations });
}
