import { type BlockedStart, givenUpAtMs, nextBlockedStart } from "../../backend/blocked-start.ts";
import { formatDuration } from "../../manifest/duration.ts";
import type { Problem } from "../../model/condition.ts";
import type { Crash } from "../../model/workload/instance.ts";
import type { RevisionSettings } from "../../model/workload/revision.ts";
import type { Pod } from "../../platform/kubernetes/pods/pod.ts";
import type { PodEvent } from "../../platform/kubernetes/workload/pod-events.ts";
import type { Answer } from "./events.ts";

/** How long a crash is held back while its output and its cause are fetched. */
const EXPLAIN_MS = 3_000;
/** Times on objects are in whole seconds, and come from different machines. */
const TIME_SLACK_MS = 2_000;
/** What the gateway's Event says when the progress deadline has passed. */
const DEADLINE_REASONS = ["ProgressDeadlineExceeded", "Unschedulable", "SchedulingGated"];

export type Progress = { kind: "ready" } | { kind: "starting"; detail: string } | { kind: "failed"; problem: Problem };

export const READY: Progress = { kind: "ready" };
export const starting = (detail: string): Progress => ({ kind: "starting", detail });
export const failed = (problem: Problem): Progress => ({ kind: "failed", problem });

/** A pod, with what `Diagnosis` has found out about it. */
export type DiagnosedPod = Pick<Pod, "facts" | "exit" | "createdAtMs"> & { crash?: Crash; warning?: Problem };

/** One look at a Deployment, StatefulSet or Revision. Terminating pods are left out. */
export interface StartFacts {
  settings: Pick<RevisionSettings, "minReadyMs" | "progressDeadlineMs" | "dependsOn">;
  current: DiagnosedPod[];
  /** The pods of earlier templates. */
  old: Pick<Pod, "facts">[];
  /** Why pods cannot be made, such as a quota. */
  blocked?: Problem;
  /** What would keep old pods from ever being replaced. */
  rolloutHint?: string;
  /** About the workload itself, the latest first. Absent if the user may not list them. */
  events?: PodEvent[];
  /** Present where a gateway must name a ready pod: for the workload that was asked to wake, if Events can be read. */
  gateway?: { answer?: Answer };
  /** Since when Kubernetes has called all its dependencies ready, by the wall clock. */
  dependenciesReadyAtMs?: number;
}

interface PodMemory {
  ready?: { incarnation: string; sinceMs: number };
  blocked?: BlockedStart;
  /** An exit from before the command began. Its cause may have been put right, so only the next one counts. */
  pastExit?: string;
  crashedAtMs?: number;
}

/**
 * Decides from look to look whether the current template has started. It goes by that template's pods, because the
 * gateway's verdict on a workload may still be about the release before. It does no I/O.
 */
export class StartJudge {
  readonly #beganAtMs: number;
  readonly #pods = new Map<string, PodMemory>();
  #blocked: BlockedStart | undefined;
  #firstPodAtMs: number | undefined;
  #sawOldPods = false;
  #statusReadyAtMs: number | undefined;

  /** `beganAtMs` is when the command began, by the wall clock. */
  constructor(beganAtMs: number) {
    this.#beganAtMs = beganAtMs;
  }

  judge(facts: StartFacts, nowMs: number): Progress {
    const { current, old, blocked } = facts;
    this.#sawOldPods ||= old.length > 0;
    if (current.length > 0) this.#firstPodAtMs ??= nowMs;
    this.#blocked = nextBlockedStart(this.#blocked, current.length > 0 ? undefined : blocked, nowMs);
    if (blocked && this.#blocked && nowMs >= givenUpAtMs(this.#blocked)) return failed(blocked);

    const all = current.map((pod) => this.#judgePod(pod, facts, nowMs));
    const failure = all.find(({ kind }) => kind === "failed");
    if (failure) return failure;
    const crashing = current.some((pod) => this.#memoryOf(pod).crashedAtMs !== undefined);
    const works = !crashing && all.includes(READY);
    if (works && old.length === 0) return READY;

    const [waiting] = all.flatMap((each) => (each.kind === "starting" ? each.detail : []));
    const detail = (works ? undefined : waiting) ?? whyNotReplaced(facts);
    const late = works ? undefined : this.#pastDeadline(facts, detail, nowMs);
    return late ? failed(late) : starting(detail);
  }

  /** For a user who may not list pods. `status` is what the workload's own status says. */
  judgeStatus(
    status: Progress,
    { settings, gateway }: Pick<StartFacts, "settings" | "gateway">,
    nowMs: number,
  ): Progress {
    if (status.kind !== "ready") {
      this.#statusReadyAtMs = undefined;
      return status;
    }
    if (gateway && !gateway.answer?.ready) return unconfirmed("its pod", gateway.answer);
    this.#statusReadyAtMs ??= nowMs;
    return nowMs < this.#statusReadyAtMs + settings.minReadyMs ? starting("its pod has yet to stay up") : READY;
  }

  #memoryOf({ facts, exit }: DiagnosedPod): PodMemory {
    const isPast = exit && exit.atMs < this.#beganAtMs - TIME_SLACK_MS;
    const memory = this.#pods.get(facts.id) ?? { pastExit: isPast ? exit.id : undefined };
    this.#pods.set(facts.id, memory);
    return memory;
  }

  #judgePod(pod: DiagnosedPod, start: StartFacts, nowMs: number): Progress {
    const { name, incarnation, running, ownerReady } = pod.facts;
    const memory = this.#memoryOf(pod);
    if (pod.exit && pod.exit.id !== memory.pastExit && !isExcused(pod, start)) memory.crashedAtMs ??= nowMs;
    if (memory.crashedAtMs !== undefined) {
      const { reason, message } = pod.crash ?? { reason: "Crashed", message: "" };
      const explained = nowMs >= memory.crashedAtMs + EXPLAIN_MS;
      return explained
        ? failed({ reason, message: `Pod ${name} crashed. ${message}` })
        : starting(`pod ${name} crashed`);
    }

    const problem = pod.facts.blocked ?? pod.warning;
    memory.blocked = nextBlockedStart(memory.blocked, problem, nowMs);
    if (problem && memory.blocked && nowMs >= givenUpAtMs(memory.blocked)) return failed(problem);
    if (!running || !ownerReady) {
      memory.ready = undefined;
      const why = problem ? `: ${problem.reason}: ${problem.message}` : "";
      const crash = pod.crash ? `; it last ended with ${pod.crash.reason}: ${pod.crash.message}` : "";
      return starting(`pod ${name} is not ready${why || crash}`);
    }
    // A pod without a readiness probe is Ready while it still loads, and that time shows nothing about staying up.
    if (!isConfirmed(pod, start)) return unconfirmed(`pod ${name}`, start.gateway?.answer);
    if (memory.ready?.incarnation !== incarnation) memory.ready = { incarnation, sinceMs: nowMs };
    return nowMs < memory.ready.sinceMs + start.settings.minReadyMs
      ? starting(`pod ${name} has yet to stay up`)
      : READY;
  }

  #pastDeadline({ settings, events }: StartFacts, detail: string, nowMs: number): Problem | undefined {
    const { progressDeadlineMs, dependsOn } = settings;
    if (this.#firstPodAtMs === undefined) return undefined;
    // The gateway's deadline does not run while dependencies start, and only the gateway knows when they do.
    if (progressDeadlineMs > 0 && !dependsOn) {
      const message = `No pod became ready within ${formatDuration(progressDeadlineMs)}: ${detail}`;
      const passed = nowMs >= this.#firstPodAtMs + progressDeadlineMs + settings.minReadyMs + TIME_SLACK_MS;
      if (passed) return { reason: "ProgressDeadlineExceeded", message };
    }
    // Beside old pods, the deadline that has passed may be that of the release before.
    if (this.#sawOldPods) return undefined;
    return events?.find(({ reason, lastAtMs }) => DEADLINE_REASONS.includes(reason) && lastAtMs > this.#beganAtMs);
  }
}

/** A program may exit until its dependencies are up. The gateway probes those, and reports only the other exits. */
function isExcused({ facts, exit }: DiagnosedPod, start: StartFacts): boolean {
  const { settings, events, dependenciesReadyAtMs = Infinity } = start;
  if (!settings.dependsOn || !exit) return false;
  if (!events) return exit.startedAtMs <= dependenciesReadyAtMs;
  return !events.some(
    ({ reason, message, lastAtMs }) =>
      reason === exit.reason && message.includes(` ${facts.name} `) && lastAtMs >= exit.atMs - TIME_SLACK_MS,
  );
}

/** Kubernetes calls a pod without a readiness probe ready as soon as it runs, even if it never listens. */
function isConfirmed({ facts, createdAtMs }: DiagnosedPod, { gateway }: StartFacts): boolean {
  if (!gateway) return true;
  const { ready, atMs = 0 } = gateway.answer ?? {};
  // A StatefulSet's new pod has the name of the one that it replaces, so the Event must be from the new one's time.
  return ready?.name === facts.name && ready.restarts === facts.restarts && atMs >= createdAtMs;
}

function unconfirmed(pod: string, answer: Answer | undefined): Progress {
  return starting(answer ? `the gateway does not send requests to ${pod} yet` : "the gateway has yet to answer");
}

function whyNotReplaced({ old: [pod], blocked, rolloutHint }: StartFacts): string {
  if (blocked) return `${blocked.reason}: ${blocked.message}`;
  if (!pod) return "it has no pod yet";
  return `pod ${pod.facts.name} still has an earlier template${rolloutHint ? `; ${rolloutHint}` : ""}`;
}
