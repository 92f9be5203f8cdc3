import { trafficWithDefaults } from "../../manifest/defaults.ts";
import { isMeantAsGuard } from "../../manifest/guard-placement.ts";
import { ANNOTATIONS, LABELS, legacySpelling } from "../../manifest/names.ts";
import { sameTemplate } from "../../manifest/template-equality.ts";
import { TRUE, type Verdict, waiting, withReady } from "../../model/condition.ts";
import { type Labels, refOf } from "../../model/object.ts";
import type { Plan, View } from "../../model/plan.ts";
import type { Write } from "../../model/platform.ts";
import type { ServiceReport } from "../../model/status/report.ts";
import { currentReadiness, invalid, notOwned, readinessOf, refused } from "../knative-objects/conditions.ts";
import { findingsOf } from "../knative-objects/findings.ts";
import { routeUrl } from "../knative-objects/hosts.ts";
import {
  authorship,
  type Content,
  createChild,
  inheritedAnnotations,
  stampAuthors,
  union,
  update,
} from "../knative-objects/metadata.ts";
import {
  type Configuration,
  isObserved,
  isOwnedBy,
  type KnativeRoute,
  namespaceOf,
  type Revision,
  type Service,
} from "../knative-objects/objects.ts";
import { revisionVerdict } from "./configuration.ts";
import { ownWrites, readinessNotices, statusOf, warningNotices } from "./status.ts";

/** A Service keeps a Configuration and a Route of its own name, and shows their status together. */
export function planService(service: Service, view: View): Plan {
  const { name } = service.metadata;
  const found = {
    configuration: view.get<Configuration>("Configuration", namespaceOf(service), name),
    route: view.get<KnativeRoute>("Route", namespaceOf(service), name),
  };
  const configuration =
    found.configuration && isOwnedBy(found.configuration, service) ? found.configuration : undefined;
  const route = found.route && isOwnedBy(found.route, service) ? found.route : undefined;
  const findings = findingsOf("KnativeService", service, view);
  const obstacles = {
    configuration: invalid(findings) ?? notOwned(found.configuration, service),
    route: notOwned(found.route, service),
  };

  const authors = authorship(service);
  const configurationWrites = obstacles.configuration ? [] : syncConfiguration(service, configuration, authors);
  const configured =
    !obstacles.configuration && configurationWrites.length === 0 && configuration && isObserved(configuration);
  // The traffic block may name the revision that the new template makes, so that revision must exist first.
  const routeWrites = configured && !obstacles.route ? syncRoute(service, route, authors) : addGuards(service, route);

  // Otherwise the Route is made at once, so that the first revision is routed from the start and needs no relabelling.
  const isNew = !found.configuration && !found.route && !obstacles.configuration;
  const namesRevision = isNew && service.spec.traffic?.some(({ revisionName }) => revisionName);
  const firstRoute = isNew && !namesRevision ? syncRoute(service, route, authors) : [];

  const writesChildren = configurationWrites.length + routeWrites.length > 0;
  const refusal = writesChildren ? refused(view.refusedWrite(refOf("KnativeService", service))) : undefined;
  const configurationProblem = obstacles.configuration ?? (configurationWrites.length > 0 ? refusal : undefined);
  const routeProblem = obstacles.route ?? (routeWrites.length > 0 ? refusal : undefined);
  const ConfigurationsReady =
    configurationProblem ??
    configurationsReady(changesSpec(configurationWrites) ? undefined : configuration, route, view);
  const verdicts = withReady({
    ConfigurationsReady,
    RoutesReady: routeProblem ?? routesReady(service, route, configuration, ConfigurationsReady),
  });
  const fields = {
    url: route?.status?.url ?? routeUrl(service, view.settings),
    address: route?.status?.address,
    traffic: route?.status?.traffic,
    latestCreatedRevisionName: configuration?.status?.latestCreatedRevisionName,
    latestReadyRevisionName: configuration?.status?.latestReadyRevisionName,
  };
  const status = statusOf(service, verdicts, fields, view);
  const stamp = stampAuthors("KnativeService", service);
  // Where a notice is only a log line, this one would repeat the line that the revision's failure already has.
  const logged = !view.settings.capabilities.storesEvents && verdicts.Ready.reason === "RevisionFailed";
  return {
    service: report({ ...service, status }),
    writes: [
      ...ownWrites("KnativeService", service, status, stamp),
      ...configurationWrites,
      ...routeWrites,
      ...firstRoute,
    ],
    notices: [
      ...warningNotices("KnativeService", service, findings, view),
      ...(logged ? [] : readinessNotices("KnativeService", service, verdicts.Ready)),
    ],
  };
}

function syncConfiguration(service: Service, configuration: Configuration | undefined, authors: Labels): Write[] {
  const { name, uid, labels } = service.metadata;
  const { template } = service.spec;
  // A client that spells out a default must not cause a new revision.
  const unchanged = configuration && sameTemplate(configuration.spec.template, template);
  const content: Content = {
    labels: union(labels, { [LABELS.service]: name, [LABELS.serviceUid]: uid }),
    annotations: union(inheritedAnnotations(service), {
      ...authors,
      [ANNOTATIONS.routes]: name,
      [ANNOTATIONS.rolloutDuration]: undefined,
      [legacySpelling(ANNOTATIONS.rolloutDuration)]: undefined,
    }),
    spec: unchanged ? undefined : { template },
  };
  return configuration
    ? update("Configuration", configuration, content)
    : [createChild(service, "Configuration", name, content)];
}

function syncRoute(service: Service, route: KnativeRoute | undefined, authors: Labels): Write[] {
  const { name, labels } = service.metadata;
  const content: Content = {
    labels: union(labels, { [LABELS.service]: name }),
    annotations: union(inheritedAnnotations(service), authors),
    spec: routeSpec(service),
  };
  return route ? update("Route", route, content) : [createChild(service, "Route", name, content)];
}

/** While a mistake holds back the rest of an edit, the old Route goes on serving, so a new guard must not wait. */
function addGuards({ metadata }: Service, route: KnativeRoute | undefined): Write[] {
  const guards = Object.entries(metadata.annotations ?? {}).filter(([name]) => isMeantAsGuard(name));
  if (route === undefined || guards.length === 0) return [];
  return update("Route", route, { annotations: union(route.metadata.annotations, Object.fromEntries(guards)) });
}

function routeSpec({ metadata, spec }: Service): object {
  const traffic = trafficWithDefaults(spec.traffic);
  return {
    traffic: traffic.map((entry) => (entry.revisionName ? entry : { ...entry, configurationName: metadata.name })),
  };
}

function changesSpec(writes: Write[]): boolean {
  return writes.some((write) => write.op === "patch" && "spec" in write.patch);
}

/** The Configuration's Ready covers only the newest revision, but an older one that has traffic can fail too. */
function configurationsReady(
  configuration: Configuration | undefined,
  route: KnativeRoute | undefined,
  view: View,
): Verdict {
  const newest = currentReadiness(configuration, "Configuration");
  if (newest.status !== "True" || !route) return newest;
  const pinned = (route.status?.traffic ?? [])
    .filter(({ percent, latestRevision }) => percent > 0 && !latestRevision)
    .flatMap(({ revisionName }) => view.get<Revision>("Revision", namespaceOf(route), revisionName) ?? []);
  return pinned.map(revisionVerdict).find(({ status }) => status === "False") ?? TRUE;
}

function routesReady(
  service: Service,
  route: KnativeRoute | undefined,
  configuration: Configuration | undefined,
  newest: Verdict,
): Verdict {
  const upToDate = Bun.deepEquals(route?.spec, routeSpec(service));
  const verdict = currentReadiness(upToDate ? route : undefined, "Route");
  const latest = configuration?.status?.latestReadyRevisionName;
  // The Route still reports that the first revision failed. Wait for it to catch up with the one that is now starting.
  if (!latest && newest.status === "Unknown" && verdict.status === "False" && verdict.reason === "RevisionMissing") {
    return currentReadiness(undefined, "Route");
  }
  const behind = route?.status?.traffic?.some(
    ({ latestRevision, revisionName }) => latestRevision && revisionName !== latest,
  );
  return verdict.status === "True" && behind
    ? waiting("TrafficNotMigrated", "Traffic is not yet migrated to the latest revision.")
    : verdict;
}

function report(service: Service): ServiceReport {
  const { status: ready, reason = "", message = "" } = readinessOf(service);
  const {
    conditions = [],
    url = "",
    traffic = [],
    latestCreatedRevisionName = "",
    latestReadyRevisionName = "",
  } = service.status ?? {};
  const { name } = service.metadata;
  return {
    kind: "KnativeService",
    namespace: namespaceOf(service),
    name,
    url,
    ready,
    reason,
    message,
    conditions,
    traffic,
    latestCreatedRevisionName,
    latestReadyRevisionName,
  };
}
