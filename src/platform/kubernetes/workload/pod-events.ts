// What the kubelet's Events say about a pod. Anyone may write an Event, and the API server requires almost no field.
import type { Problem } from "../../../model/condition.ts";
import type { Exit, Pod } from "../pods/pod.ts";

const MESSAGE_CHARACTERS = 1_000;
/** A kubelet writes this many Events about a pod, and after that only one every five minutes. */
const KUBELET_BURST = 25;
/** The exit codes of a program that does not handle the kubelet's SIGTERM or SIGKILL. */
const SIGNALLED = [137, 143];
/** Each cause that a `Killing` Event can name, with the first words of the Event that describes that failure. */
const KILLS: [cause: RegExp, failure: string][] = [
  [/failed liveness probe/, "Liveness probe failed"],
  [/failed startup probe/, "Startup probe failed"],
  [/^FailedPostStartHook/, "PostStartHook failed"],
];
const PROBE_FAILED = /^(Liveness|Startup) probe failed/;

export interface RawEvent {
  involvedObject?: { fieldPath?: string };
  reason?: string;
  message?: string;
  type?: string;
  count?: number;
  firstTimestamp?: string | null;
  lastTimestamp?: string | null;
  eventTime?: string | null;
  series?: { count?: number; lastObservedTime?: string | null } | null;
}

/** An Event and its repeats. A time that is not known is 0. */
export interface PodEvent extends Problem {
  warning: boolean;
  container: string | undefined;
  count: number;
  firstAtMs: number;
  lastAtMs: number;
}

/** A container's exit that a probe or a `postStart` hook brought about. */
export interface ProbeKill {
  /** Names the probe, and says how it failed if that is known. */
  message: string;
  exit: Exit;
  /** The time of the `Killing` Event. Absent if there is none, and the kill is inferred from the exit code. */
  atMs?: number;
}

/** The Events that have a reason and a message, the latest first. */
export function readEvents(items: readonly RawEvent[] | null | undefined): PodEvent[] {
  const events = (items ?? []).flatMap(({ reason, message, series, ...raw }): PodEvent[] => {
    if (!reason || !message?.trim()) return [];
    const firstAtMs = Date.parse(raw.firstTimestamp ?? raw.eventTime ?? "") || 0;
    return [
      {
        reason,
        message: message.trim().slice(0, MESSAGE_CHARACTERS),
        warning: raw.type === "Warning",
        container: raw.involvedObject?.fieldPath?.match(/\{(.+)\}/)?.[1],
        count: series?.count ?? raw.count ?? 1,
        firstAtMs,
        lastAtMs: Date.parse(series?.lastObservedTime ?? raw.lastTimestamp ?? "") || firstAtMs,
      },
    ];
  });
  return events.sort((a, b) => b.lastAtMs - a.lastAtMs);
}

/** A failed mount counts only if a Secret or ConfigMap is missing. Other mount failures usually pass by themselves. */
export function whyUnready({ facts }: Pod, events: readonly PodEvent[]): Problem | undefined {
  for (const { reason, message } of events.filter(({ warning }) => warning)) {
    if (facts.running && reason === "Unhealthy") return { reason: "ProbeFailed", message };
    if (!facts.host && reason === "FailedMount" && message.endsWith("not found")) return { reason, message };
  }
  return undefined;
}

/**
 * Whether the kubelet caused this exit. A failed probe or an exit code does not prove that: a probe may fail without
 * a kill, and a program may answer SIGTERM with any code. So the evidence is a `Killing` Event from this run of the
 * container. `earlier` is the last kill that was found in this pod.
 */
export function probeKill(exit: Exit, events: readonly PodEvent[], earlier?: ProbeKill): ProbeKill | undefined {
  const before = earlier?.exit.container === exit.container ? earlier : undefined;
  const failures = probeFailures(exit, events);
  for (const event of events) {
    if (event.reason !== "Killing" || event.container !== exit.container) continue;
    const failed = KILLS.find(([cause]) => cause.test(event.message))?.[1];
    // Times are in whole seconds, so the kill that ended one run can seem to fall in the next as well.
    const atMs = timesInRun(event, exit).find((time) => time !== before?.atMs);
    if (!failed || atMs === undefined) continue;
    return { message: failures.find(({ message }) => message.startsWith(failed))?.message ?? failed, exit, atMs };
  }

  // Once the kubelet has used up its burst of Events it may have dropped this one, so go by the exit code.
  if (events.reduce((sum, { count }) => sum + count, 0) < KUBELET_BURST || exit.reason === "OOMKilled")
    return undefined;
  if (before?.exit.exitCode === exit.exitCode) return { message: before.message, exit };
  return failures[0] && SIGNALLED.includes(exit.exitCode) ? { message: failures[0].message, exit } : undefined;
}

/** Whether a liveness or startup probe failed in this run, so that a `Killing` Event may be on its way. */
export function probeFailedInRun(exit: Exit, events: readonly PodEvent[]): boolean {
  return probeFailures(exit, events).some((event) => timesInRun(event, exit).length > 0);
}

function probeFailures(exit: Exit, events: readonly PodEvent[]): PodEvent[] {
  return events.filter(({ container, message }) => container === exit.container && PROBE_FAILED.test(message));
}

function timesInRun({ firstAtMs, lastAtMs }: PodEvent, { startedAtMs, atMs }: Exit): number[] {
  return [lastAtMs, firstAtMs].filter((time) => time >= startedAtMs && time < atMs + 1_000);
}
