// What a gateway on a cluster would make of the objects in some files.

import { type GatewayRoute, isParentKind } from "../../controller/gateway-api/objects.ts";
import { hasNginxClass } from "../../controller/ingress/class.ts";
import type { Ingress } from "../../controller/ingress/objects.ts";
import { ignoredGuards } from "../../controller/policy/ignored-guards.ts";
import type { ClusterObject } from "../../manifest/files/cluster-objects.ts";
import { describeFindings } from "../../manifest/findings.ts";
import type { ClusterKind } from "../../manifest/schema/cluster.ts";
import type { SettingsContext } from "../../manifest/settings.ts";
import { kubernetesCapabilities } from "../../model/capabilities.ts";
import { DEFAULT_CLUSTER_DOMAIN } from "../../model/defaults.ts";
import { type ApiObject, isWorkloadKind, keyOf, type ObjectRef, refOf } from "../../model/object.ts";
import type { OwnClass, PlanSettings } from "../../model/plan.ts";
import { INSTALL_DEFAULTS } from "../../platform/kubernetes/install/values.ts";
import { PEERS_NAME } from "../../platform/kubernetes/names.ts";
import { slim } from "../../platform/kubernetes/state/slim.ts";
import { DryRun } from "./dry-run.ts";
import { assumeGateways, assumeOwners, listenerFindings, ownerFindings, parentFindings } from "./gateways.ts";
import { assumedClasses, classFindings, sharedAddressNotes } from "./ingress-classes.ts";
import { inheritedFindings, oldController } from "./nginx-controller.ts";
import { planFindings } from "./plan-findings.ts";
import { type ClusterReport, type Finding, verdictOf } from "./verdict.ts";

export const ROUTE_KINDS: ClusterKind[] = ["Ingress", "HTTPRoute", "GRPCRoute"];
/** The other kinds are read only because these refer to them. */
const JUDGED_KINDS: ClusterKind[] = [...ROUTE_KINDS, "Service", "Deployment", "StatefulSet"];

const NO_CONTROLLER_SETTINGS =
  "The ConfigMap of ingress-nginx is not in the input. Add it and the controller's Deployment: they may hold protections for every Ingress, which Rouse does not read.";

export interface ReportOptions extends SettingsContext {
  ingressNginx: boolean;
  servicePerGateway?: boolean;
  ownClass?: OwnClass;
  nowMs: number;
}

export function clusterReport(input: readonly ClusterObject[], options: ReportOptions): ClusterReport {
  // As with `kubectl apply`, a later copy of an object replaces an earlier one.
  const byKey = new Map(input.map((read, index) => [read.name ? keyOfRead(read) : String(index), read]));
  const objects = [...byKey.values()];
  const ofKinds = <T extends ApiObject>(...kinds: ClusterKind[]): T[] =>
    objects.flatMap(({ kind, object }) => (object && kinds.includes(kind) ? [object as T] : []));
  const coverage = {
    kinds: new Set(objects.map(({ kind }) => kind)),
    // Every cluster has this Service, and only an export from all namespaces has it beside other namespaces' objects.
    allServices: byKey.has("Service/default/kubernetes"),
  };

  const run = new DryRun(planSettings(options, objects), options.nowMs);
  const view = run.view();
  for (const { kind, object } of objects) if (object && kind !== "DaemonSet") run.add(kind, asPlanned(kind, object));
  const ingresses = ofKinds<Ingress>("Ingress");
  // An IngressClass that was not exported, such as one that a chart renders, says nothing about the cluster's others.
  const allClasses = ofKinds("IngressClass").some(({ metadata }) => metadata.uid !== undefined);
  const classes = allClasses ? [] : assumedClasses(ingresses, view);
  for (const assumed of classes) run.assume("IngressClass", assumed);
  assumeGateways(ofKinds<GatewayRoute>("HTTPRoute", "GRPCRoute"), run);
  // Beside routes or Services, a Gateway or ListenerSet gets a verdict only if something is wrong with it.
  const onlyListeners = !objects.some(({ kind }) => JUDGED_KINDS.includes(kind));
  for (const { kind, object } of objects)
    if (onlyListeners && object && isParentKind(kind)) assumeOwners(kind, object, run);
  const outcomes = run.run();
  const assumedNames = new Set(classes.map(({ metadata }) => metadata.name));
  const controller = oldController(objects);

  function findingsOf(read: ClusterObject): Finding[] {
    const { kind, object } = read;
    const findings = [...manifestFindings(read), ...guardFindings(read), ...(controller.findings.get(read) ?? [])];
    const outcome = outcomes.get(keyOfRead(read));
    if (object && onlyListeners && isParentKind(kind))
      findings.push(...ownerFindings(refOf(kind, object), view, outcome?.missing ?? []));
    if (!object || !outcome) return findings;
    if (isParentKind(kind)) return [...findings, ...listenerFindings(outcome, coverage)];
    if (kind === "Ingress") findings.push(...classFindings(object as Ingress, view, assumedNames));
    else if (ROUTE_KINDS.includes(kind))
      findings.push(...parentFindings(object as GatewayRoute, view, outcome.missing));
    if (kind === "Ingress" && options.ingressNginx && hasNginxClass(object as Ingress, view))
      findings.push(...inheritedFindings(object as Ingress, controller));
    return [...findings, ...planFindings(outcome, coverage)];
  }

  const verdicts = objects
    .filter(
      (read) =>
        JUDGED_KINDS.includes(read.kind) ||
        controller.findings.has(read) ||
        read.errors.length > 0 ||
        hasIgnoredGuards(read) ||
        (isParentKind(read.kind) && (onlyListeners || findingsOf(read).some(({ effect }) => effect !== "not checked"))),
    )
    .map((read) => ({ kind: read.kind, namespace: read.namespace, name: read.name, ...verdictOf(findingsOf(read)) }));
  const notes = sharedAddressNotes(ingresses, view);
  return { verdicts, notes: options.ingressNginx && !controller.settings ? [...notes, NO_CONTROLLER_SETTINGS] : notes };
}

export function hasIgnoredGuards(read: ClusterObject): boolean {
  return guardFindings(read).length > 0;
}

/** A plan reports these too, but a Gateway has one only if its class is in the input. */
function guardFindings({ kind, object }: ClusterObject): Finding[] {
  const unread = isParentKind(kind) || kind === "Service" || isWorkloadKind(kind);
  return unread && object ? ignoredGuards(kind, object).map((problem) => ({ effect: "differs", ...problem })) : [];
}

/** The input may hold a DaemonSet, which is not among the gateway's kinds. */
function keyOfRead({ kind, namespace, name }: ClusterObject): string {
  return keyOf({ kind, namespace, name } as ObjectRef);
}

function planSettings({ nowMs: _, ...options }: ReportOptions, objects: readonly ClusterObject[]): PlanSettings {
  const installed = objects.find(({ kind, name }) => kind === "Service" && name === PEERS_NAME);
  return {
    ...options,
    probeStrategies: [...options.probeStrategies],
    // The gateway's --domain is not known, so no host is taken to be under it.
    domain: "invalid",
    clusterDomain: DEFAULT_CLUSTER_DOMAIN,
    allowHostAccess: false,
    capabilities: kubernetesCapabilities(installed?.namespace ?? INSTALL_DEFAULTS.namespace),
  };
}

/** A Gateway API route's verdict is in the status that its plan writes, so it must have none yet. */
function asPlanned(kind: Exclude<ClusterKind, "DaemonSet">, object: ApiObject): ApiObject {
  return slim(kind, kind === "Ingress" || kind === "Service" ? object : { ...object, status: undefined });
}

function manifestFindings({ file, errors, warnings }: ClusterObject): Finding[] {
  const inFile = (effect: Finding["effect"], found: typeof errors): Finding[] =>
    found.map((it) => ({
      effect,
      reason: "InvalidManifest",
      message: `${file}: ${describeFindings([it]).replace(/^: /, "")}.`,
    }));
  return [...inFile("will be refused", errors), ...inFile("differs", warnings)];
}
