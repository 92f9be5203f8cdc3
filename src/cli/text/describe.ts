import {
  type ColdStart,
  type FailureReport,
  RECENT_FAILURE_MINUTES,
  type RevisionHistory,
  type RevisionReport,
  type ServiceReport,
} from "../../model/status/report.ts";
import { latestFailure } from "../../reports/failures.ts";
import { predictionText } from "../../reports/prediction.ts";
import { describeStandby } from "../../reports/standby.ts";
import {
  COLD_START_STEPS,
  describeTls,
  formatDuration,
  formatTime,
  instanceRow,
  wakeUpRow,
} from "../../reports/wording.ts";
import { systemClock } from "../../system-clock.ts";
import { fields, type Row, section } from "./table.ts";

const RECENT = 5;

export interface DescribedRevision extends RevisionReport, Omit<RevisionHistory, "samples" | "scaleChanges"> {
  nextStep?: string;
}

export interface DescribedService extends ServiceReport {
  nextStep?: string;
  revisions: DescribedRevision[];
}

export function serviceText(service: DescribedService): string[] {
  return [
    ...fields({ Service: `${service.namespace}/${service.name}`, URL: service.url, ...verdict(service) }),
    ...section(
      "Traffic",
      ["PERCENT", "REVISION", "TAG", "URL"],
      service.traffic.map(({ percent, revisionName, tag = "", url = "" }) => [`${percent}%`, revisionName, tag, url]),
    ),
    ...conditions(service),
    ...service.revisions.flatMap((revision) => ["", ...revisionText(revision)]),
  ];
}

export function revisionText(revision: DescribedRevision): string[] {
  const { scale, state, failures = [] } = revision;
  const failure = latestFailure(revision);
  return [
    ...fields({
      [revision.kind]: `${revision.namespace}/${revision.name}`,
      State: failure ? `${state}, with failed requests in the last ${RECENT_FAILURE_MINUTES} minutes` : state,
      Standby: revision.standby && describeStandby(revision.standby, systemClock.wallMs()),
      Prediction: revision.prediction && predictionText(revision.prediction, systemClock.wallMs()),
      "Last failure":
        failure &&
        `${failure.cause}: ${failure.message}\n${failure.advice === revision.nextStep ? "" : failure.advice}`,
      ...verdict(revision),
      Load: `${revision.inFlight} in flight, ${revision.queued} queued`,
      Scale: `${scale.ready} ready of ${scale.desired} desired${scale.panic ? ", in panic mode" : ""}\n${scale.reason}`,
      TLS: revision.tls?.map(describeTls).join("\n"),
    }),
    ...section(
      "Instances",
      ["NAME", "STATE", "ADDRESS", "PROTOCOL", "IN-FLIGHT", "RESTARTS"],
      revision.instances.map(instanceRow),
    ),
    ...section("Failures on this replica", ["LAST", "COUNT", "CAUSE", "INSTANCE", "WHAT"], failures.map(failureRow)),
    ...conditions(revision),
    ...section("Wake-ups", ["TIME", "READY-AFTER", "WOKEN-BY"], revision.wakeUps.slice(-RECENT).map(wakeUpRow)),
    ...section(
      "Scale decisions",
      ["TIME", "SCALE", "WHY"],
      revision.decisions
        .slice(-RECENT)
        .map(({ atMs, from, to, reason }) => [formatTime(atMs), `${from} -> ${to}`, reason]),
    ),
    ...section(
      "Cold starts, timed from the request",
      ["TIME", ...COLD_START_STEPS.map(([, label]) => label.toUpperCase().replace(" ", "-"))],
      revision.coldStarts.slice(-RECENT).map(coldStartRow),
    ),
  ];
}

function verdict({
  ready,
  reason,
  message,
  nextStep,
}: DescribedService | DescribedRevision): Record<string, string | undefined> {
  return { Ready: ready, Reason: reason, Message: message, "Next step": nextStep };
}

function conditions(report: ServiceReport | RevisionReport): string[] {
  const rows = report.conditions.map(({ type, status, reason = "", message = "" }) => [
    type,
    status,
    reason,
    message && message === report.message ? "(as above)" : message,
  ]);
  return section("Conditions", ["TYPE", "STATUS", "REASON", "MESSAGE"], rows);
}

function failureRow({ lastAtMs, count, cause, instance = "", message, address, detail, retried }: FailureReport): Row {
  const what = [message, address && `at ${address}`, detail, retried && "the request was tried again"];
  return [formatTime(lastAtMs), count, cause, instance, what.filter(Boolean).join("; ")];
}

function coldStartRow(start: ColdStart): Row {
  const steps = COLD_START_STEPS.map(([step]) => start[step]);
  return [
    formatTime(start.requestAtMs),
    ...steps.map((atMs) => (atMs === undefined ? "" : formatDuration(atMs - start.requestAtMs))),
  ];
}
