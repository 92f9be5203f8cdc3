// What a Gateway's Service looks like, and the write that makes it so.
import { z } from "zod";
import { ANNOTATIONS } from "../../../manifest/names.ts";
import { LONGEST_DNS_LABEL } from "../../../model/addresses/dns.ts";
import type { Problem } from "../../../model/condition.ts";
import { KINDS, type Labels, refOf } from "../../../model/object.ts";
import type { View } from "../../../model/plan.ts";
import type { Write } from "../../../model/platform.ts";
import type { CoreService, ServicePort } from "../../core/objects.ts";
import { APPLIED_ANNOTATION } from "../../core/own-service.ts";
import { mergePatchBetween } from "../../merge-patch.ts";
import { GROUP } from "../../routing/references.ts";
import { ignoredSettings } from "../../status.ts";
import type { Gateway } from "../objects.ts";
import { requestedAddresses } from "./addresses.ts";
import { controllerAnnotations, serviceName } from "./ownership.ts";

const NAME_LABELS = { gateway: `${GROUP}/gateway-name`, class: `${GROUP}/gateway-class-name` };

const appliedSchema = z.object({
  labels: z.array(z.string()),
  annotations: z.array(z.string()),
  loadBalancerIP: z.boolean(),
});

/** These would change what Rouse does with the Service, which takes the right to edit Services. */
function isReserved(name: string): boolean {
  return (
    /^([^/]*\.)?(rouse|knative)\.dev\//.test(name) ||
    [...Object.values(NAME_LABELS), ANNOTATIONS.lastApplied].includes(name)
  );
}

export function reservedMetadata({ spec }: Gateway): Problem[] {
  const names = Object.keys({ ...spec?.infrastructure?.labels, ...spec?.infrastructure?.annotations });
  return ignoredSettings(names.filter(isReserved), "spec.infrastructure may not set this on the Gateway's Service");
}

/** Gateway API's labels for what is made for a Gateway. A name that is too long for a label's value is left out. */
export function nameLabels({ metadata, spec }: Gateway): Labels {
  const labels = { [NAME_LABELS.gateway]: metadata.name, [NAME_LABELS.class]: spec?.gatewayClassName ?? "" };
  return filtered(labels, (_, value) => value.length <= LONGEST_DNS_LABEL);
}

/** The name does not tell HTTP from HTTPS, so a port that changes between them keeps its slices. */
export function servicePort(port: number): ServicePort {
  return { name: `tcp-${port}`, port, protocol: "TCP" };
}

/** Creates the Service, or brings it up to date. What the API server and other controllers have set on it stays. */
export function serviceWrites(
  gateway: Gateway,
  type: string,
  ports: number[],
  actual: CoreService | undefined,
  view: View,
): Write[] {
  const { name, namespace, uid = "" } = gateway.metadata;
  const { infrastructure } = gateway.spec ?? {};
  const labels = { ...filtered(infrastructure?.labels, (key) => !isReserved(key)), ...nameLabels(gateway) };
  const passedOn = filtered(infrastructure?.annotations, (key) => !isReserved(key));
  // A load balancer may refuse this address. `externalIPs` has no such check, and would take any address's traffic.
  const requested = requestedAddresses(gateway).find((address) => address.type === "IPAddress");
  const loadBalancerIP = type === "LoadBalancer" ? requested?.value : undefined;
  const applied: z.infer<typeof appliedSchema> = {
    labels: Object.keys(labels).sort(),
    annotations: Object.keys(passedOn).sort(),
    loadBalancerIP: loadBalancerIP !== undefined,
  };
  const annotations = { ...passedOn, ...controllerAnnotations(view), [APPLIED_ANNOTATION]: JSON.stringify(applied) };
  const spec = { type, ports: portsOf(gateway, ports, actual), loadBalancerIP };

  if (actual === undefined) {
    const { apiVersion, kind } = KINDS.Gateway;
    const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
    const metadata = { name: serviceName(gateway), namespace, labels, annotations, ownerReferences };
    return [{ op: "create", kind: "Service", object: { apiVersion: "v1", kind: "Service", metadata, spec } }];
  }
  const before = appliedTo(actual);
  const ours = (all: Labels | undefined, wanted: Labels, earlier: string[] = []): Labels =>
    filtered(all, (key) => Object.hasOwn(wanted, key) || earlier.includes(key));
  const current = {
    metadata: {
      labels: ours(actual.metadata.labels, labels, before?.labels),
      annotations: ours(actual.metadata.annotations, annotations, before?.annotations),
    },
    spec: {
      type: actual.spec?.type,
      ports: actual.spec?.ports,
      loadBalancerIP: applied.loadBalancerIP || before?.loadBalancerIP ? actual.spec?.loadBalancerIP : undefined,
    },
  };
  const patch = mergePatchBetween(current, { metadata: { labels, annotations }, spec });
  const { resourceVersion } = actual.metadata;
  return patch ? [{ op: "patch", ref: refOf("Service", actual), resourceVersion, patch }] : [];
}

/**
 * A port stays as it is, with its node port, for as long as one of the Gateway's listeners names it, even an invalid one.
 * A Service must have a port, so the last ones stay too.
 */
function portsOf(gateway: Gateway, served: number[], actual: CoreService | undefined): ServicePort[] {
  const existing = actual?.spec?.ports ?? [];
  const named = new Set([...served, ...(gateway.spec?.listeners ?? []).map(({ port }) => port)]);
  const kept = existing.filter((port) => named.has(port.port) && port.name === servicePort(port.port).name);
  const added = served.filter((port) => !kept.some((other) => other.port === port)).map(servicePort);
  return kept.length + added.length > 0 ? [...kept, ...added] : existing;
}

/** Absent if someone has garbled the annotation. Nothing is removed then. */
function appliedTo({ metadata }: CoreService): z.infer<typeof appliedSchema> | undefined {
  try {
    return appliedSchema.parse(JSON.parse(metadata.annotations?.[APPLIED_ANNOTATION] ?? ""));
  } catch {
    return undefined;
  }
}

function filtered(labels: Labels | undefined, keep: (name: string, value: string) => boolean): Labels {
  return Object.fromEntries(Object.entries(labels ?? {}).filter(([name, value]) => keep(name, value)));
}
