import { type ApiObject, isWorkloadKind, KINDS } from "../model/object.ts";
import type { RevisionSettings } from "../model/workload/revision.ts";
import type { AwakeTimes } from "../model/workload/schedule.ts";
import { revisionSpecWithDefaults, trafficWithDefaults } from "./defaults.ts";
import { type FrontManifest, readFrontFor } from "./front.ts";
import type { KnativeRevisionSpec, RouteSpec, ServiceSpec, TrafficTarget } from "./knative.ts";
import {
  isOptedIn,
  ownAwakeTimes,
  type RouteSettings,
  revisionSettings,
  routeSettings,
  type SettingsContext,
  workloadSettings,
} from "./settings.ts";
import { deletesVolumesWhenScaled } from "./volume-retention.ts";

const NOT_OPTED_IN = 'it lacks the annotation rouse.dev/scale: "true"';
const LOSES_VOLUMES = "scaling down would delete its volumes";

/** A valid object with its defaults filled in, the same whichever way it was spelt. */
export interface Summary {
  kind: string;
  namespace?: string;
  name: string;
  revisionName?: string;
  settings?: RevisionSettings & { standby?: { always?: true } };
  /** From the own metadata of a Service, Configuration or Route. A template's times are in `settings`. */
  awakeTimes?: AwakeTimes;
  route?: RouteSettings & { traffic: TrafficTarget[] };
  revisionSpec?: KnativeRevisionSpec;
  /** Only for a Deployment or StatefulSet. */
  scaled?: boolean;
  whyNotScaled?: string;
  /** Only for a core Service. */
  frontFor?: string;
  /** Only for a DomainMapping. */
  spec?: unknown;
}

export function summarize(object: ApiObject, context: SettingsContext): Summary {
  const { kind, metadata, spec } = object;
  const identity = { kind, namespace: metadata.namespace, name: metadata.name };
  if (object.apiVersion === KINDS.Service.apiVersion) {
    return { ...identity, frontFor: readFrontFor(object as FrontManifest) };
  }
  if (kind === "DomainMapping") return { ...identity, spec: sorted(spec) };
  if (isWorkloadKind(kind)) {
    const settings = namingAlways(workloadSettings({ metadata }, context).settings);
    if (!isOptedIn(object)) return { ...identity, scaled: false, whyNotScaled: NOT_OPTED_IN, settings };
    if (deletesVolumesWhenScaled(object)) return { ...identity, scaled: false, whyNotScaled: LOSES_VOLUMES, settings };
    return { ...identity, scaled: true, settings };
  }
  const template =
    kind === "Revision" ? { metadata, spec: spec as KnativeRevisionSpec } : (spec as Partial<ServiceSpec>).template;
  const routed = kind === "Service" || kind === "Route";
  const awakeTimes = kind === "Revision" ? {} : ownAwakeTimes(object);
  return {
    ...identity,
    revisionName: template?.metadata?.name,
    settings: template && namingAlways(revisionSettings(template, context).settings),
    ...(Object.keys(awakeTimes).length > 0 && { awakeTimes }),
    route: routed
      ? { ...routeSettings(object).settings, traffic: sorted(trafficWithDefaults((spec as RouteSpec).traffic)) }
      : undefined,
    revisionSpec: template && sorted(revisionSpecWithDefaults(template.spec)),
  };
}

/** JSON writes an endless duration as null, which a script could not tell from having no standby. */
function namingAlways(settings: RevisionSettings): Summary["settings"] {
  const { standby } = settings;
  if (standby?.durationMs !== Number.POSITIVE_INFINITY) return settings;
  return { ...settings, standby: { always: true, ...standby } };
}

/** A copy in which the keys of every mapping are sorted. */
function sorted<T>(value: T): T {
  if (Array.isArray(value)) return value.map(sorted) as T;
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, child]) => [key, sorted(child)])) as T;
}
