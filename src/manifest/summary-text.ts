import { isWorkloadKind } from "../model/object.ts";
import { DEFAULT_STANDBY_CPU_CORES, type StandbySettings } from "../model/workload/resize.ts";
import { formatCpu, formatMemory } from "../model/workload/resources.ts";
import type { RevisionSettings } from "../model/workload/revision.ts";
import { type AwakeTimes, formatAwakeUntil } from "../model/workload/schedule.ts";
import { servingPort } from "./defaults.ts";
import { formatWorkloadName } from "./depends-on.ts";
import { formatDuration } from "./duration.ts";
import type { KnativeRevisionSpec } from "./knative.ts";
import type { Summary } from "./summary.ts";

type Row = [label: string, value: string];

/** A heading and indented rows, for people. */
export function formatSummary({
  kind,
  namespace,
  name,
  revisionName,
  revisionSpec,
  whyNotScaled,
  settings,
  awakeTimes,
  route,
  frontFor,
}: Summary): string[] {
  const rows: Row[] = [];
  if (frontFor) rows.push(["front for", `Service ${frontFor}`]);
  if (revisionName) rows.push(["revision", revisionName]);
  if (revisionSpec) rows.push(...programRows(revisionSpec));
  if (whyNotScaled) rows.push(["scale", `not scaled: ${whyNotScaled}`]);
  else if (settings) rows.push(...settingRows(settings, kind), ...timeRows(settings));
  if (awakeTimes) rows.push(...timeRows(awakeTimes, ", for the revisions that have traffic"));
  if (route) rows.push(...routeRows(route));
  return [`${kind} ${namespace}/${name}`, ...rows.map(([label, value]) => `  ${label.padEnd(12)}${value}`)];
}

function programRows(spec: KnativeRevisionSpec): Row[] {
  const { port, protocol } = servingPort(spec);
  return [
    ...spec.containers.map(
      ({ name, image, command = [] }): Row => ["container", `${name}: ${image ?? command.join(" ")}`],
    ),
    ["port", `${port}, ${protocol === "detect" ? "protocol detected" : protocol}`],
  ];
}

function settingRows({ scaling, timeouts, ...settings }: RevisionSettings, kind: string): Row[] {
  const limit = (durationMs: number): string => (durationMs > 0 ? formatDuration(durationMs) : "off");
  const target = `${Number(scaling.target.toPrecision(6))} ${scaling.metric === "rps" ? "requests a second" : "requests at a time"}`;
  // An existing workload starts with its own replicas, whatever initial-scale says.
  const initial = isWorkloadKind(kind) ? "" : `${scaling.initialScale} at first, `;
  const rows: Row[] = [
    [
      "scale",
      `${scaling.minScale} to ${scaling.maxScale || "any number"}, ${initial}${scaling.activationScale} on waking`,
    ],
    ["target", `${target} for each instance, hard limit ${settings.containerConcurrency || "off"}`],
    [
      "window",
      `${limit(scaling.windowMs)} ${scaling.aggregation}, panic at ${scaling.panicThreshold}x over ${limit(scaling.panicWindowMs)}`,
    ],
    ["scale-down", `delay ${limit(scaling.scaleDownDelayMs)}, retention ${limit(scaling.retentionMs)}`],
    [
      "timeouts",
      `request ${limit(timeouts.requestMs)}, response start ${limit(timeouts.responseStartMs)}, idle ${limit(timeouts.idleMs)}`,
    ],
    ["queue", `up to ${settings.queueLimit} requests`],
    [
      "readiness",
      `probe ${settings.probe}, min-ready ${limit(settings.minReadyMs)}, deadline ${limit(settings.progressDeadlineMs)}`,
    ],
  ];
  if (settings.dependsOn) rows.push(["depends on", settings.dependsOn.map(formatWorkloadName).join(", ")]);
  return [...rows, ...visitorRows(settings), ...coldStartRows(settings)];
}

function coldStartRows(settings: Pick<RevisionSettings, "standby" | "startupCpuCores" | "predict">): Row[] {
  const { standby, startupCpuCores, predict } = settings;
  const rows: Row[] = [];
  if (standby) rows.push(["standby", formatStandby(standby)]);
  if (startupCpuCores) rows.push(["start-up", `up to ${formatCpu(startupCpuCores)} CPU until ready`]);
  if (predict) rows.push(["prediction", "on"]);
  return rows;
}

function formatStandby({ durationMs, size }: StandbySettings): string {
  const howLong = Number.isFinite(durationMs) ? `for ${formatDuration(durationMs)}` : "always";
  if (!size) return `${howLong}, at full size`;
  const memory = size.memoryBytes ? `${formatMemory(size.memoryBytes)} of memory` : "all its memory";
  return `${howLong}, with ${formatCpu(size.cpuCores ?? DEFAULT_STANDBY_CPU_CORES)} CPU and ${memory}`;
}

function visitorRows(settings: Pick<RevisionSettings, "noWakePaths" | "noWakeAgents" | "waitingPageMs">): Row[] {
  const { noWakePaths, noWakeAgents, waitingPageMs } = settings;
  const rows: Row[] = [];
  if (noWakePaths.length > 0) rows.push(["no wake", noWakePaths.join(", ")]);
  if (noWakeAgents) rows.push(["no wake", `agents ${noWakeAgents.map((agent) => `"${agent}"`).join(", ")}`]);
  if (waitingPageMs !== undefined) rows.push(["browsers", `waiting page after ${formatDuration(waitingPageMs)}`]);
  return rows;
}

function timeRows({ schedule = [], awakeUntilMs }: AwakeTimes, scope = ""): Row[] {
  const rows = schedule.map(({ text }): Row => ["schedule", text + scope]);
  return awakeUntilMs === undefined ? rows : [...rows, ["awake until", formatAwakeUntil(awakeUntilMs) + scope]];
}

function routeRows({ clusterLocal, rolloutMs, rollback, traffic }: NonNullable<Summary["route"]>): Row[] {
  const shares = traffic.map(({ percent, revisionName, configurationName, tag }) =>
    [`${percent}%`, revisionName ?? "latest", configurationName && `of ${configurationName}`, tag && `(tag ${tag})`]
      .filter(Boolean)
      .join(" "),
  );
  const rollout = rolloutMs > 0 ? `over ${formatDuration(rolloutMs)}` : "at once";
  return [
    ["traffic", shares.join(", ")],
    ["rollout", `${rollout}, rollback ${rollback ? "on" : "off"}`],
    ["visibility", clusterLocal ? "cluster-local" : "public"],
  ];
}
