// Reads from a Knative Service's status which revisions `rouse wake` must wait for. No I/O.
import {
  isObserved,
  type KnativeObject,
  type Revision,
  type Service,
} from "../../controller/knative-objects/objects.ts";
import type { Condition, Problem } from "../../model/condition.ts";
import { failed, type Progress, READY, starting } from "./start-judge.ts";

/** With these, the Service only repeats what a revision says, and the revision's own words are more exact. */
const ABOUT_A_REVISION = ["RevisionFailed", "RevisionMissing"];

export function conditionOf({ status }: KnativeObject, type: string): Partial<Condition> {
  return status?.conditions?.find((condition) => condition.type === type) ?? {};
}

export function problemOf({ reason = "Failed", message = "" }: Partial<Condition>): Problem {
  return { reason, message };
}

/** The name of the current template's revision, once the status describes that template. */
export function latestRevision(service: Service): string | Progress {
  const configured = conditionOf(service, "ConfigurationsReady");
  const waiting = starting("its new template has no revision yet");
  if (!isObserved(service) || configured.reason === "OutOfDate") return waiting;
  if (configured.status === "False" && configured.reason !== "RevisionFailed") return failed(problemOf(configured));
  return service.status?.latestCreatedRevisionName ?? waiting;
}

/** Stands in for the newest Revision if the user may not read it. The Service does not say if it runs, so that is assumed. */
export function revisionFromService(service: Service, name: string): Revision {
  const { metadata, spec } = service.spec.template ?? {};
  const conditions = [
    { ...conditionOf(service, "ConfigurationsReady"), type: "Ready" },
    { type: "Active", status: "True" },
  ];
  return { metadata: { ...metadata, name }, spec, status: { conditions } } as Revision;
}

/** The revisions that the Service's `awake-until` wakes. */
export function revisionsWithTraffic({ status }: Service): string[] {
  return [
    ...new Set((status?.traffic ?? []).flatMap(({ revisionName, percent }) => (percent > 0 ? revisionName : []))),
  ];
}

/** The revisions that the spec gives traffic by name. One that only has it as an earlier release is not among them. */
export function pinnedRevisions({ spec }: Service): string[] {
  return (spec.traffic ?? []).flatMap(({ revisionName, percent }) => (revisionName && percent ? revisionName : []));
}

/** Whether requests go where the spec says. The first step of a gradual rollout is enough. */
export function routeProgress(service: Service, latest: string): Progress {
  const routes = conditionOf(service, "RoutesReady");
  const { status, reason = "", message } = routes;
  if (status === "False" && !ABOUT_A_REVISION.includes(reason)) return failed(problemOf(routes));
  const rolling = reason === "RolloutInProgress" && revisionsWithTraffic(service).includes(latest);
  const moved = (status === "True" || rolling) && service.status?.latestReadyRevisionName === latest;
  return moved ? READY : starting(message || "its traffic has yet to move");
}
