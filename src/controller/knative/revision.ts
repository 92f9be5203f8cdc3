import { servingPort } from "../../manifest/defaults.ts";
import { isRouseManager } from "../../manifest/own-class.ts";
import { routeSettings } from "../../manifest/settings.ts";
import type { Verdict } from "../../model/condition.ts";
import { keyOf, refOf } from "../../model/object.ts";
import type { Plan, View } from "../../model/plan.ts";
import { revisionConditions, withMemory } from "../../model/status/revision-conditions.ts";
import {
  initialTarget,
  type Probation,
  type RevisionMemory,
  type RevisionSpec,
  type RevisionStatus,
} from "../../model/workload/revision.ts";
import { withDependencies } from "../depends-on/with-dependencies.ts";
import { invalid, notOwned, readinessOf, refused } from "../knative-objects/conditions.ts";
import { findingsOf, settingsOf } from "../knative-objects/findings.ts";
import { memoryOf } from "../knative-objects/memory.ts";
import {
  type Configuration,
  isOwnedBy,
  namespaceOf,
  ownerName,
  type Revision,
  USER_PORT,
} from "../knative-objects/objects.ts";
import { awakeTimesOf } from "./awake-times.ts";
import { createDeployment, type Deployment, deploymentName, pinImages } from "./deployment.ts";
import { revisionFields } from "./revision-status.ts";
import { routesWithTraffic, routingOf } from "./routing-state.ts";
import { ownWrites, readinessNotices, statusOf, warningNotices } from "./status.ts";

/**
 * Makes a Revision's Deployment, hands the revision to the gateway, and stores what the gateway observes in its status.
 */
export function planRevision(revision: Revision, view: View): Plan {
  const ref = refOf("Revision", revision);
  const workload = { kind: "Deployment", namespace: ref.namespace, name: deploymentName(revision) } as const;
  const deployment = view.get<Deployment>(workload.kind, workload.namespace, workload.name);
  const configuration = configurationOf(revision, view);
  const routing = routingOf(revision, configuration, view);
  const stored = memoryOf(revision);
  const memory = { ...stored, probation: probationOf(revision, stored, configuration) };

  const foreign = notOwned(deployment, revision);
  const findings = findingsOf("Revision", revision, view);
  const obstacle = foreign ?? invalid(findings);
  // A revision that runs goes on running when an edit makes it invalid: defaults stand in for the bad values.
  const runs = deployment ? !foreign : !obstacle;
  const exists = deployment !== undefined;
  const problem = obstacle ?? (exists ? undefined : refused(view.refusedWrite(ref)));
  const { port, protocol } = servingPort(revision.spec);
  const routed = routing.state !== "reserve";
  const settings = settingsOf(revision, view);
  const spec: RevisionSpec = {
    ...settings,
    ...awakeTimesOf(revision, settings, configuration, view),
    // The workload's requests say nothing of a revision that only a tag leads to.
    ...(settings.predict && routesWithTraffic(revision, view).length === 0 && { predict: undefined }),
    ref,
    uid: revision.metadata.uid ?? "",
    workload,
    configuration: configuration?.metadata.name,
    ports: [{ name: USER_PORT, target: port, protocol }],
    routed,
    superseded: !routed && (configuration?.status?.latestCreatedRevisionName ?? ref.name) !== ref.name,
    memory,
    deployment: { exists, problem: problem ?? (exists ? undefined : storedRefusal(revision)) },
  };
  const plan: Plan = { revisions: runs ? withDependencies([spec], view) : [] };

  const seen = runs ? view.revisionStatus(keyOf(ref)) : undefined;
  if (runs && !seen) return plan;
  const observed = seen && withMemory(seen, memory);
  const verdicts = revisionConditions(observed, { exists, problem });
  const status = statusOf(revision, verdicts, revisionFields(revision, observed, verdicts.Ready), view);

  // Save a write by holding the first status back until the Deployment exists, unless it says why there can be none.
  plan.writes = deployment || problem ? ownWrites("Revision", revision, status, routing.writes) : [];
  if (!obstacle) {
    plan.writes.push(
      ...(deployment
        ? pinImages(revision, deployment, view.settings)
        : [createDeployment(revision, firstScale(spec, seen), spec.progressDeadlineMs, view.settings)]),
    );
  }
  // The gateway records its own Events for a failure that it sees and for the recovery, so do not repeat those.
  const announced =
    !obstacle && verdicts.Ready.reason !== "RolledBack" && (stored.wasReady || verdicts.Ready.status === "False");
  plan.notices = announced ? [] : readinessNotices("Revision", revision, verdicts.Ready);
  // Mistakes in a template are reported on its Service, but nothing else reports an edit of the Revision itself.
  const edited = revision.metadata.fieldOwners?.some(
    ({ manager, subresource }) => !isRouseManager(manager) && !subresource,
  );
  if (edited) plan.notices.push(...warningNotices("Revision", revision, findings, view));
  return plan;
}

/** Only the leader writes, so the other replicas learn of a refusal from the status that the leader has stored. */
function storedRefusal(revision: Revision): Verdict | undefined {
  const ready = readinessOf(revision);
  return ready.reason === "WriteRefused" ? ready : undefined;
}

function configurationOf(revision: Revision, view: View): Configuration | undefined {
  const name = ownerName(revision, "Configuration");
  const configuration = name ? view.get<Configuration>("Configuration", namespaceOf(revision), name) : undefined;
  return configuration && isOwnedBy(revision, configuration) ? configuration : undefined;
}

/** Probation opens for a revision that is not yet Ready, when rollback is on and there is one to go back to. */
function probationOf(
  revision: Revision,
  { wasReady, probation }: RevisionMemory,
  configuration: Configuration | undefined,
): Probation {
  if (probation.kind === "passed" || probation.kind === "failed") return probation;
  if (!configuration || !routeSettings(configuration).settings.rollback) return { kind: "off" };
  const previous = configuration.status?.latestReadyRevisionName;
  return !wasReady && previous !== undefined && previous !== revision.metadata.name ? { kind: "open" } : probation;
}

/** The initial scale applies once: a Deployment that is made again starts from what its load needs. */
function firstScale({ scaling, memory, routed }: RevisionSpec, seen: RevisionStatus | undefined): number {
  const needed = memory.wasReady ? (seen?.desired ?? 0) : 0;
  if (!routed) return needed;
  return initialTarget(memory.wasReady ? { ...scaling, initialScale: needed } : scaling);
}
