import { ANNOTATIONS, LABELS } from "../../manifest/names.ts";
import { timestamp } from "../../model/clock.ts";
import type { Index, View } from "../../model/plan.ts";
import type { Write } from "../../model/platform.ts";
import { isRolledBack, memoryOf } from "../knative-objects/memory.ts";
import { union, update } from "../knative-objects/metadata.ts";
import {
  type Configuration,
  generationOf,
  type KnativeRoute,
  namespaceOf,
  type Revision,
} from "../knative-objects/objects.ts";

/** `pending` is a revision that no route has ever named, and that has yet to pass or fail its first start. */
export type RoutingState = "active" | "pending" | "reserve";

const ROUTES_BY_REVISION: Index<KnativeRoute> = {
  kind: "Route",
  keys: (route) =>
    [...(route.spec?.traffic ?? []), ...(route.status?.traffic ?? [])].flatMap(({ revisionName }) =>
      revisionName ? [`${namespaceOf(route)}/${revisionName}`] : [],
    ),
};

const ROUTES_BY_CONFIGURATION: Index<KnativeRoute> = {
  kind: "Route",
  keys: (route) =>
    (route.spec?.traffic ?? []).flatMap(({ configurationName }) =>
      configurationName ? [`${namespaceOf(route)}/${configurationName}`] : [],
    ),
};

/** The names of the Routes that send traffic to this Configuration's latest revision. */
export function routesFollowing(configuration: Configuration, view: View): string[] {
  return routeNames(ROUTES_BY_CONFIGURATION, configuration, view);
}

/** The Routes that send this revision a share of their traffic. A tag with 0 percent is no share. */
export function routesWithTraffic(revision: Revision, view: View): KnativeRoute[] {
  const { name } = revision.metadata;
  return view
    .find(ROUTES_BY_REVISION, `${namespaceOf(revision)}/${name}`)
    .filter(({ status }) => status?.traffic?.some(({ revisionName, percent }) => revisionName === name && percent > 0));
}

/** Whether a revision is in use, and the patch that makes its label and annotations say so. */
export function routingOf(
  revision: Revision,
  configuration: Configuration | undefined,
  view: View,
): { state: RoutingState; writes: Write[] } {
  const following = configuration && isLatest(revision, configuration) ? routesFollowing(configuration, view) : [];
  const routes = [...new Set([...routeNames(ROUTES_BY_REVISION, revision, view), ...following])].sort();
  const { wasReady, failure } = memoryOf(revision);
  const { labels, annotations } = revision.metadata;
  const pending = !wasReady && !failure && (labels?.[LABELS.routingState] ?? "pending") === "pending";
  const marks = routingMarks(routes, pending ? "pending" : "reserve", view.nowMs);
  const state = marks.labels[LABELS.routingState];
  const since = labels?.[LABELS.routingState] === state ? annotations?.[ANNOTATIONS.routingStateModified] : undefined;
  const writes = update("Revision", revision, {
    labels: union(labels, marks.labels),
    annotations: union(annotations, marks.annotations, since ? { [ANNOTATIONS.routingStateModified]: since } : {}),
  });
  return { state, writes };
}

interface RoutingMarks {
  labels: { [LABELS.routingState]: RoutingState };
  annotations: Record<string, string | undefined>;
}

export function routingMarks(routes: readonly string[], unrouted: RoutingState, nowMs: number): RoutingMarks {
  return {
    labels: { [LABELS.routingState]: routes.length > 0 ? "active" : unrouted },
    annotations: {
      [ANNOTATIONS.routes]: routes.join(",") || undefined,
      [ANNOTATIONS.routingStateModified]: timestamp(nowMs),
    },
  };
}

/** Whether the revision has the traffic of a `latestRevision` entry, or will once it is Ready. */
function isLatest(revision: Revision, { metadata, status }: Configuration): boolean {
  const { name } = revision.metadata;
  if (name === status?.latestReadyRevisionName) return true;
  return (
    !isRolledBack(revision) &&
    (name === status?.latestCreatedRevisionName || generationOf(revision) === metadata.generation)
  );
}

function routeNames(index: Index<KnativeRoute>, target: Revision | Configuration, view: View): string[] {
  return view.find(index, `${namespaceOf(target)}/${target.metadata.name}`).map(({ metadata }) => metadata.name);
}
