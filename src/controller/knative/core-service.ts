import { LABELS } from "../../manifest/names.ts";
import type { Verdict } from "../../model/condition.ts";
import { type ApiObject, refOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { Write } from "../../model/platform.ts";
import { notOwned } from "../knative-objects/conditions.ts";
import { createChild, inheritedAnnotations, union, update } from "../knative-objects/metadata.ts";
import {
  childrenIndex,
  childrenKey,
  isOwnedBy,
  type KnativeRoute,
  namespaceOf,
  ownerName,
} from "../knative-objects/objects.ts";

type CoreService = ApiObject<{ type?: string; externalName?: string }>;

const CORE_SERVICES = childrenIndex<CoreService>("Service");

/** Gives each of a Route's names a core Service, so that cluster DNS leads it to the gateway's internal listener. */
export function planCoreServices(
  route: KnativeRoute,
  names: readonly string[],
  view: View,
): { writes: Write[]; problem?: Verdict } {
  const { coreServices } = view.settings.capabilities;
  if (!coreServices) return { writes: [] };
  const labels = union(route.metadata.labels, {
    [LABELS.route]: route.metadata.name,
    [LABELS.visibility]: undefined,
    [LABELS.legacyVisibility]: undefined,
  });
  const annotations = inheritedAnnotations(route);
  const externalName = `rouse-internal.${coreServices.gatewayNamespace}.svc.${view.settings.clusterDomain}`;
  const alias = { type: "ExternalName", externalName };

  const writes: Write[] = [];
  let problem: Verdict | undefined;
  for (const name of names) {
    const service = view.get<CoreService>("Service", namespaceOf(route), name);
    if (!service) {
      const spec = { ...alias, ports: [{ name: "http", port: 80 }] };
      writes.push(createChild(route, "Service", name, { labels, annotations, spec }));
    } else if (isOwnedBy(service, route)) {
      // Cloud controllers and users add labels and annotations to these Services, so as in Knative none are removed.
      const { metadata } = service;
      const content = {
        labels: union(metadata.labels, labels),
        annotations: union(metadata.annotations, annotations),
        spec: { ...service.spec, ...alias },
      };
      writes.push(...update("Service", service, content));
    } else {
      problem ??= notOwned(service, route);
    }
  }
  for (const service of view.find(CORE_SERVICES, childrenKey(route))) {
    const { name, uid, deletionTimestamp } = service.metadata;
    if (!names.includes(name) && !deletionTimestamp) writes.push({ op: "delete", ref: refOf("Service", service), uid });
  }
  return { writes, problem };
}

/** Whether another Route owns the core Service of this name, as when a tag's name equals that Route's. */
export function isAnothersName(route: KnativeRoute, name: string, view: View): boolean {
  const service = coreServiceOf(route, name, view);
  const owner = service && ownerName(service, "Route");
  return owner !== undefined && owner !== route.metadata.name;
}

/** One name of a Route, such as a tag's, is made private by labelling its core Service. */
export function isMarkedPrivate(route: KnativeRoute, name: string, view: View): boolean {
  const service = coreServiceOf(route, name, view);
  return Boolean(service && isOwnedBy(service, route) && service.metadata.labels?.[LABELS.visibility]);
}

function coreServiceOf(route: KnativeRoute, name: string, view: View): CoreService | undefined {
  return view.settings.capabilities.coreServices && view.get<CoreService>("Service", namespaceOf(route), name);
}
