import { DEFAULT_TIMEOUT_SECONDS } from "../model/defaults.ts";
import type { ApiObject, Labels } from "../model/object.ts";
import type { PodSpec, PodTemplate } from "../model/workload/pod.ts";
import type { RevisionSettings, Timeouts } from "../model/workload/revision.ts";
import type { AwakeTimes } from "../model/workload/schedule.ts";
import { AnnotationReader } from "./annotation-reader.ts";
import { readAwakeTimes } from "./awake-times.ts";
import { readDependsOn } from "./depends-on.ts";
import { formatDuration } from "./duration.ts";
import { type Draft, type DraftMetadata, Field, type Findings, quote } from "./findings.ts";
import type { KnativeRevisionSpec } from "./knative.ts";
import { ANNOTATIONS, LABELS } from "./names.ts";
import { readNoWake } from "./no-wake.ts";
import { checkLabels, checkPlacement, checkPodAnnotations } from "./placement.ts";
import { readPredict } from "./predict.ts";
import { readScalePolicy } from "./scale-policy.ts";
import { checkSizes, readStandby, readStartupCpu } from "./standby.ts";
import { readWaitingPage } from "./waiting-page.ts";
import { checkStartupBudget, checkWakeUp } from "./wake-up.ts";

/** What settings depend on besides the object. `PlanSettings` fits. */
export interface SettingsContext {
  /** For revisions that set none. */
  progressDeadlineMs: number;
  probeStrategies: readonly string[];
}

/** The settings are usable even when there are errors: a default stands in for each bad value. */
export interface Resolved<Settings> extends Findings {
  settings: Settings;
}

/** What a Service's or Route's own metadata configures. */
export interface RouteSettings {
  clusterLocal: boolean;
  /** 0 moves traffic at once. */
  rolloutMs: number;
  rollback: boolean;
}

/** The settings of a Knative Revision, or of a template. Paths in findings are relative to it. */
export function revisionSettings(
  revision: { metadata?: DraftMetadata; spec?: Draft<KnativeRevisionSpec> },
  context: SettingsContext,
  field: Field = new Field(),
): Resolved<RevisionSettings> {
  const { metadata, spec = {} } = revision;
  const annotations = field.at("metadata", "annotations");
  checkPlacement(metadata?.annotations, "revision", annotations);
  const timeouts = {
    requestMs: (spec.timeoutSeconds || DEFAULT_TIMEOUT_SECONDS) * 1_000,
    responseStartMs: (spec.responseStartTimeoutSeconds ?? 0) * 1_000,
    idleMs: (spec.idleTimeoutSeconds ?? 0) * 1_000,
  };
  const reader = new AnnotationReader(metadata?.annotations, annotations);
  const settings = readSettings(reader, spec.containerConcurrency ?? 0, timeouts, context);
  for (const [container, at] of field.at("spec", "containers").items(spec.containers)) {
    checkStartupBudget(container.startupProbe, settings.progressDeadlineMs, at.at("startupProbe"));
  }
  return { settings, ...field.findings };
}

/** Whether an existing Deployment or StatefulSet asks to be scaled. */
export function isOptedIn({ metadata }: ApiObject): boolean {
  return metadata.annotations?.[ANNOTATIONS.scale] === "true";
}

/** The settings of an existing Deployment or StatefulSet. */
export function workloadSettings(
  workload: { metadata?: DraftMetadata; spec?: { template?: Draft<PodTemplate> } },
  context: SettingsContext,
  field: Field = new Field(),
): Resolved<RevisionSettings> {
  const annotations = field.at("metadata", "annotations");
  const template = workload.spec?.template;
  checkPlacement(workload.metadata?.annotations, "workload", annotations);
  checkLabels(workload.metadata?.labels, "workload", field.at("metadata", "labels"));
  checkPodAnnotations(template?.metadata?.annotations, field.at("spec", "template", "metadata", "annotations"));
  const reader = new AnnotationReader(workload.metadata?.annotations, annotations);
  const scaled = reader.flag(ANNOTATIONS.scale);
  const limit = reader.amount(ANNOTATIONS.containerConcurrency);
  const timeoutMs = reader.amount(ANNOTATIONS.timeout);
  const timeouts = { requestMs: timeoutMs || DEFAULT_TIMEOUT_SECONDS * 1_000, responseStartMs: 0, idleMs: 0 };
  const settings = readSettings(reader, limit ?? 0, timeouts, context);
  for (const [container, at] of field.at("spec", "template", "spec", "containers").items(template?.spec?.containers)) {
    checkStartupBudget(container.startupProbe, settings.progressDeadlineMs, at.at("startupProbe"));
  }
  if (scaled && template?.spec?.containers && !field.at("spec").hasErrors) {
    checkWakeUp(template.spec as PodSpec, settings, "workload", field.at("spec", "template", "spec"));
    checkSizes(template.spec as PodSpec, settings, annotations);
  }
  return { settings, ...field.findings };
}

/** The settings of a Knative Service or Route. */
export function routeSettings(
  object: { metadata?: DraftMetadata },
  field: Field = new Field(),
): Resolved<RouteSettings> {
  const reader = new AnnotationReader(object.metadata?.annotations, field.at("metadata", "annotations"));
  const settings = {
    clusterLocal: readVisibility(object.metadata?.labels ?? {}, field.at("metadata", "labels")),
    rolloutMs: reader.amount(ANNOTATIONS.rolloutDuration) ?? 0,
    rollback: reader.flag(ANNOTATIONS.rollback),
  };
  return { settings, ...field.findings };
}

/** The schedule and `awake-until` in the own metadata of a Knative Service, Configuration or Route. */
export function ownAwakeTimes(
  object: { metadata?: DraftMetadata },
  maxScale = 0,
  field: Field = new Field(),
): AwakeTimes {
  const reader = new AnnotationReader(object.metadata?.annotations, field.at("metadata", "annotations"));
  return readAwakeTimes(reader, maxScale);
}

/** Returns whether the route is cluster-local. Any value of the label counts, so that a typo cannot make it public. */
function readVisibility(labels: Draft<Labels>, field: Field): boolean {
  const present = [LABELS.visibility, LABELS.legacyVisibility].filter((name) => labels[name]);
  for (const name of present) {
    const value = labels[name] ?? "";
    if (value !== "cluster-local")
      field.at(name).error(`${quote(value)} is not valid; write cluster-local or remove it`);
    else if (name === LABELS.legacyVisibility) {
      field
        .at(name)
        .warn(`is an old name that Knative ignores; Rouse keeps this private, but use ${LABELS.visibility}`);
    }
  }
  return present.length > 0;
}

function readSettings(
  reader: AnnotationReader,
  containerConcurrency: number,
  timeouts: Timeouts,
  context: SettingsContext,
): RevisionSettings {
  const deadlineMs = reader.amount(ANNOTATIONS.progressDeadline);
  const progressDeadlineMs = deadlineMs || context.progressDeadlineMs;
  const minReadyMs = reader.amount(ANNOTATIONS.minReady);
  if (minReadyMs !== undefined && minReadyMs >= progressDeadlineMs) {
    const deadline = formatDuration(progressDeadlineMs);
    reader.field(ANNOTATIONS.minReady).warn(`is not shorter than the progress deadline (${deadline}); lower it`);
  }
  const queueLimit = reader.amount(ANNOTATIONS.queueLimit) ?? 10_000;
  const scaling = readScalePolicy(reader, containerConcurrency);
  return {
    containerConcurrency,
    queueLimit,
    timeouts,
    scaling,
    probe: reader.choice(ANNOTATIONS.probe, context.probeStrategies) ?? "auto",
    minReadyMs: minReadyMs ?? 3_000,
    progressDeadlineMs,
    ...readNoWake(reader),
    ...readWaitingPage(reader),
    ...readAwakeTimes(reader, scaling.maxScale),
    ...readDependsOn(reader),
    ...readStandby(reader),
    ...readStartupCpu(reader),
    ...readPredict(reader),
  };
}
