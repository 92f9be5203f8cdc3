// Rouse owns `replicas` once it has scaled a workload, so a server-side apply of another number fails. It cannot give the
// field up: that takes the right to patch the whole workload, and its ownership is what shows who put it to sleep.
import { isRouseManager } from "../../manifest/own-class.ts";
import type { Problem } from "../../model/condition.ts";
import { GITOPS_REMEDIES } from "../../model/gitops-tools.ts";
import type { Plan } from "../../model/plan.ts";
import type { WorkloadKind, WorkloadObject } from "../core/objects.ts";
import { notice } from "../status.ts";

const HELM = "helm";
const HELM_REMEDY =
  "Remove the replicas line from the chart, or give --force-conflicts to helm upgrade and helm rollback.";
const OTHER_REMEDY = "Remove replicas from the manifest, or force the apply, as kubectl does with --force-conflicts.";
/** Once Rouse has changed the number, nothing shows whether the chart sets it. */
const SCALED_UNDER_HELM: Problem = {
  reason: "ScaledUnderHelm",
  message: `If the chart sets replicas, Helm's next upgrade can fail with a conflict on .spec.replicas, which Rouse has changed. ${HELM_REMEDY}`,
};
/** Kubernetes keeps an Event for an hour after its last write. */
const REPEAT_MS = 45 * 60_000;

/** Gives the remedy for a workload that has opted in. A deploy that fails leaves no trace, so this has to come first. */
export function applyConflicts(
  kind: WorkloadKind,
  workload: WorkloadObject,
  nowMs: number,
): Pick<Plan, "notices" | "againAtMs"> {
  const { fieldOwners = [], uid = "" } = workload.metadata;
  // A client-side write also owns the default of a field that it left out, so it says nothing about the manifest.
  const appliers = fieldOwners.filter(({ applied, subresource }) => applied && !subresource);
  const setter = appliers.find(({ manager, ownsReplicas }) => ownsReplicas && !GITOPS_REMEDIES.has(manager));
  const warning = setter && notice(kind, workload, "Warning", replicasInManifest(setter.manager));
  const taken = fieldOwners.some(({ manager, ownsReplicas }) => ownsReplicas && isRouseManager(manager));
  // Unlike kubectl's, Helm's error gives no remedy, so the Event has to be there whenever an upgrade can fail.
  if (!taken || !appliers.some(({ manager }) => manager === HELM)) return warning ? { notices: [warning] } : {};

  // Each workload has its own moment in the period, so that the writes are spread out.
  const offsetMs = Bun.hash.xxHash32(uid) % REPEAT_MS;
  const round = Math.floor((nowMs - offsetMs) / REPEAT_MS);
  const repeated = warning ?? notice(kind, workload, "Normal", SCALED_UNDER_HELM);
  return { notices: [{ ...repeated, round }], againAtMs: (round + 1) * REPEAT_MS + offsetMs };
}

function replicasInManifest(manager: string): Problem {
  const remedy = manager === HELM ? HELM_REMEDY : OTHER_REMEDY;
  const message = `${manager} sets replicas by server-side apply, which fails with a conflict on .spec.replicas once Rouse has changed the number. ${remedy}`;
  return { reason: "ReplicasInManifest", message };
}
