import { describeFindings } from "../../manifest/findings.ts";
import { triesToOptIn } from "../../manifest/ignored-settings.ts";
import { ANNOTATIONS } from "../../manifest/names.ts";
import { isRouseManager, ownClass } from "../../manifest/own-class.ts";
import { isOptedIn, workloadSettings } from "../../manifest/settings.ts";
import { deletesVolumesWhenScaled, WHEN_SCALED } from "../../manifest/volume-retention.ts";
import type { Problem } from "../../model/condition.ts";
import { UNROUTED } from "../../model/installations.ts";
import { type ApiObject, type Kind, keyOf, type ObjectRef, refOf } from "../../model/object.ts";
import type { Index, Plan, Planner, View } from "../../model/plan.ts";
import type { Write } from "../../model/platform.ts";
import {
  ignoredGuardsOnService,
  ignoredOnRevisionDeployment,
  ignoredOnService,
  ignoredOnWorkload,
} from "../backends/ignored-settings.ts";
import { type CoreService, WORKLOAD_KINDS, type WorkloadKind, type WorkloadObject } from "../core/objects.ts";
import { isKnativeDeployment } from "../core/selected-workloads.ts";
import { planUnrouted } from "../depends-on/unrouted.ts";
import { sharingProblem } from "../other-installations.ts";
import { ignoredGuards } from "../policy/ignored-guards.ts";
import { warnings } from "../status.ts";
import { applyConflicts } from "./apply-conflicts.ts";

/** How long to wait before warning that a workload has no route. It is often applied a moment before its route. */
const ROUTE_PATIENCE_MS = 15_000;

/** The problems that keep a workload from being scaled whatever routes it has. */
const OBSTACLES = ["InvalidAnnotation", "VolumesAtRisk"];

const VOLUMES_AT_RISK: Problem = {
  reason: "VolumesAtRisk",
  message: `Routed but not scaled: ${WHEN_SCALED} is Delete, so scaling down would delete its volumes. Set it to Retain.`,
};

const SERVICE_PLANNER: Planner<CoreService> = {
  kind: "Service",
  plan: (service, view) =>
    onlyWarnings("Service", service, [...ignoredGuardsOnService(service), ...ignoredOnService(service, view)]),
};

const AUTOSCALERS_BY_TARGET: Index<ApiObject<{ scaleTargetRef: { kind: string; name: string } }>> = {
  kind: "HorizontalPodAutoscaler",
  keys: ({ metadata, spec }) =>
    spec ? [`${spec.scaleTargetRef.kind}/${metadata.namespace}/${spec.scaleTargetRef.name}`] : [],
};

/** Reports mistakes in existing workloads, and wakes one that Rouse put to sleep if no request can wake it any more. */
export const WORKLOAD_PLANNERS: Planner[] = [
  ...WORKLOAD_KINDS.map(
    (kind): Planner<WorkloadObject> => ({ kind, plan: (workload, view) => planWorkload(kind, workload, view) }),
  ),
  SERVICE_PLANNER,
];

/** Most objects have nothing to report. Their plan is left empty, so that the controller need not keep it. */
function onlyWarnings(kind: Kind, object: ApiObject, problems: Problem[]): Plan {
  return problems.length > 0 ? { notices: warnings(kind, object, problems) } : {};
}

function planWorkload(kind: WorkloadKind, workload: WorkloadObject, view: View): Plan {
  if (workload.metadata.deletionTimestamp !== undefined) return {};
  if (isKnativeDeployment(workload))
    return onlyWarnings(kind, workload, [...ignoredGuards(kind, workload), ...ignoredOnRevisionDeployment(workload)]);
  const ref = refOf(kind, workload);
  const optedIn = isOptedIn(workload);
  const runs = optedIn && view.revisionStatus(keyOf(ref)) !== undefined;
  const { others } = view.settings;
  const otherUse = optedIn ? others?.using(ref) : undefined;
  // Only one installation acts on a schedule. If all did, they would share the workload, and it would never sleep.
  const leftToAnother = otherUse?.known || others?.serving(UNROUTED, ref.namespace) !== undefined;
  const { revisions, problem } = leftToAnother
    ? { revisions: [] }
    : planUnrouted({ ref, object: workload }, runs, view);
  const scaledByUs = runs || revisions.some((spec) => keyOf(spec.ref) === keyOf(ref));
  const problems = problemsOf(ref, workload, view);
  const plan: Plan = revisions.length > 0 ? { revisions } : {};
  if (otherUse && !scaledByUs) return plan;
  if (otherUse?.known) problems.push(sharingProblem(otherUse, view));
  if (optedIn && !scaledByUs && !problems.some(({ reason }) => OBSTACLES.includes(reason))) {
    const dueMs = editedAtMs(workload) + ROUTE_PATIENCE_MS;
    const message = `Not scaled until a route of Rouse leads to a Service port that has this ${kind} and no other workload behind it, a scaled workload depends on it, or it has a schedule.`;
    if (view.nowMs < dueMs) plan.againAtMs = dueMs;
    else problems.push({ reason: "NoRoute", message }, ...(problem ? [problem] : []));
  }
  const notices = warnings(ref.kind, workload, problems);
  const conflicts = optedIn ? applyConflicts(kind, workload, view.nowMs) : {};
  notices.push(...(conflicts.notices ?? []));
  if (conflicts.againAtMs) plan.againAtMs = Math.min(conflicts.againAtMs, plan.againAtMs ?? Infinity);
  if (workload.spec?.replicas !== 0 || otherUse) return notices.length > 0 ? { ...plan, notices } : plan;

  // The API server records who set `replicas`, which shows whether Rouse or the workload's owner scaled it to zero.
  const setters = (workload.metadata.fieldOwners ?? []).filter(({ ownsReplicas }) => ownsReplicas);
  const ours = setters.some(({ manager }) => manager === ownClass(view).fieldManager);
  const scale = (replicas: number): Write[] => [
    { op: "scale", ref, resourceVersion: workload.metadata.resourceVersion, replicas },
  ];
  if (scaledByUs) return { ...plan, notices, writes: ours ? [] : scale(0) };
  // With no other installation, any field manager of Rouse is this one's from an earlier class, or a removed one's.
  const orphaned = others?.none && setters.some(({ manager }) => isRouseManager(manager));
  if (!ours && !orphaned) return { ...plan, notices };
  const message = "Scaled to 1, because no request can wake it through Rouse any more.";
  notices.push({ about: ref, uid: workload.metadata.uid, type: "Normal", reason: "Released", message });
  return { ...plan, notices, writes: scale(1) };
}

/** When the object itself, and not its status or scale, was last written. */
function editedAtMs({ metadata }: WorkloadObject): number {
  const edits = (metadata.fieldOwners ?? []).filter(({ subresource }) => !subresource);
  return Math.max(0, ...edits.map(({ time = "" }) => Date.parse(time) || 0));
}

function problemsOf(ref: ObjectRef, workload: WorkloadObject, view: View): Problem[] {
  const problems = [...ignoredGuards(ref.kind, workload), ...ignoredOnWorkload(workload)];
  if (!triesToOptIn(workload)) return problems;

  if (deletesVolumesWhenScaled(workload)) problems.push(VOLUMES_AT_RISK);
  const findings = workloadSettings(workload, view.settings);
  if (findings.errors.length > 0) {
    const message = `Not scaled until this is fixed: ${describeFindings(findings.errors)}`;
    problems.push({ reason: "InvalidAnnotation", message });
  }
  for (const [reason, alike] of Map.groupBy(findings.warnings, ({ reason }) => reason ?? "SettingIgnored")) {
    problems.push({ reason, message: describeFindings(alike) });
  }
  for (const autoscaler of isOptedIn(workload) ? view.find(AUTOSCALERS_BY_TARGET, keyOf(ref)) : []) {
    problems.push({
      reason: "AutoscalerConflict",
      message: `HorizontalPodAutoscaler ${autoscaler.metadata.name} also scales this ${ref.kind}; remove it or ${ANNOTATIONS.scale}.`,
    });
  }
  return problems;
}
