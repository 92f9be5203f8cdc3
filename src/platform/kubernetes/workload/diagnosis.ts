import { type Cancel, type Clock, sleep } from "../../../model/clock.ts";
import type { Problem } from "../../../model/condition.ts";
import { guard, guardedClock } from "../../../model/faults.ts";
import { CRASH_OUTPUT, type Crash } from "../../../model/instance.ts";
import type { ApiClient } from "../api/client.ts";
import { EVENTS, PODS, resourcePath } from "../api/paths.ts";
import type { Exit, Pod } from "./pod.ts";
import {
  type PodEvent,
  type ProbeKill,
  probeFailedInRun,
  probeKill,
  type RawEvent,
  readEvents,
  whyUnready,
} from "./pod-events.ts";

/** A crash is announced only with its explanation, so this is also the most that it is held back. */
const EXPLAIN_TIMEOUT_MS = 1_000;
/** A busy kubelet answers later than that, or for another run of the container. So its output is asked for again. */
const OUTPUT_PAUSES_MS = [1_000, 3_000, 9_000];
const LATE_EVENT_MS = 1_000;
const MOST_EVENTS = 500;
/** An older exit of a container that runs again is history, and not worth a call. */
const RECENT_MS = 300_000;
const FIRST_LOOK_MS = 3_000;
const LONGEST_LOOK_MS = 60_000;

interface PodDiagnosis {
  /** As last seen. */
  exit?: Exit;
  crash?: Crash;
  /** The last exit that a probe brought about. */
  kill?: ProbeKill;
  /** Holds while the pod is at this `stage`. */
  warning?: { problem: Problem; stage: string };
}

/** Finds out what a pod's status leaves unsaid: a crashed container's last output, and why its probes fail. */
export class Diagnosis {
  readonly #api: ApiClient;
  readonly #changed: () => void;
  readonly #onFault: (error: unknown) => void;
  readonly #clock: Clock;
  readonly #diagnoses = new Map<string, PodDiagnosis>();
  #following = false;
  #unready: Pod | undefined;
  #cancelLook: Cancel | undefined;

  constructor(api: ApiClient, changed: () => void, onFault: (error: unknown) => void) {
    this.#api = api;
    this.#changed = changed;
    this.#onFault = onFault;
    this.#clock = guardedClock(api.clock, onFault);
  }

  /** Takes all of a workload's pods, after any change. */
  follow(pods: readonly Pod[]): void {
    const ids = new Set(pods.map(({ facts }) => facts.id));
    for (const id of this.#diagnoses.keys()) if (!ids.has(id)) this.#diagnoses.delete(id);
    for (const pod of pods) if (pod.exit) this.#noteExit(pod, pod.exit);
    this.#following = true;

    // Listing Events is dear, so look at one pod, and only while the workload has no ready one.
    const staying = pods.filter(({ facts }) => !facts.terminating);
    const candidates = staying.some(({ facts }) => facts.ownerReady)
      ? []
      : staying.filter(({ facts }) => !facts.blocked);
    const same = candidates.find(({ facts }) => facts.id === this.#unready?.facts.id);
    this.#unready = same ?? candidates[0];
    if (same) return;
    this.#cancelLook?.();
    if (this.#unready) this.#lookAfter(FIRST_LOOK_MS);
  }

  crash({ facts }: Pod): Crash | undefined {
    return this.#diagnoses.get(facts.id)?.crash;
  }

  warning(pod: Pod): Problem | undefined {
    const warning = this.#diagnoses.get(pod.facts.id)?.warning;
    return warning && warning.stage === stageOf(pod) ? warning.problem : undefined;
  }

  stop(): void {
    this.follow([]);
    this.#following = false;
  }

  #of({ facts }: Pod): PodDiagnosis {
    const diagnosis = this.#diagnoses.get(facts.id) ?? {};
    this.#diagnoses.set(facts.id, diagnosis);
    return diagnosis;
  }

  #noteExit(pod: Pod, exit: Exit): void {
    const diagnosis = this.#of(pod);
    const known = diagnosis.exit?.id === exit.id;
    diagnosis.exit = exit;
    if (known) return;
    // One from before we looked must be in the first state: told any later, it would pass for a new crash.
    if (pod.facts.running && (!this.#following || this.#clock.nowMs() - exit.atMs > RECENT_MS)) {
      diagnosis.crash = crashOf(exit, exit.output, undefined);
      return;
    }
    guard(() => this.#explainExit(pod, exit, diagnosis), this.#onFault);
  }

  async #explainExit(pod: Pod, exit: Exit, diagnosis: PodDiagnosis): Promise<void> {
    let [output, events] = await Promise.all([
      exit.output ?? this.#lastOutput(pod, exit, EXPLAIN_TIMEOUT_MS),
      this.#events(pod, EXPLAIN_TIMEOUT_MS),
    ]);
    if (diagnosis.crash && diagnosis.crash.atMs > exit.atMs) return;
    const earlier = diagnosis.kill;
    let kill = probeKill(exit, events ?? [], earlier);
    const announce = (): void => {
      diagnosis.kill = kill ?? earlier;
      diagnosis.crash = crashOf(exit, output, kill?.message);
      this.#changed();
    };
    announce();

    // The kubelet writes Events and status apart, so the Event of a kill can come after the exit.
    if (!kill && (!events || probeFailedInRun(exit, events))) {
      await sleep(this.#clock, LATE_EVENT_MS);
      kill = probeKill(exit, (await this.#events(pod)) ?? [], earlier);
      if (kill && diagnosis.crash?.id === exit.id) announce();
    }
    if (output !== undefined) return;
    output = await this.#lateOutput(pod, exit);
    if (output && diagnosis.crash?.id === exit.id) announce();
  }

  async #lateOutput(pod: Pod, { id }: Exit): Promise<string | undefined> {
    for (const pauseMs of OUTPUT_PAUSES_MS) {
      await sleep(this.#clock, pauseMs);
      const exit = this.#diagnoses.get(pod.facts.id)?.exit;
      if (exit?.id !== id) break;
      const output = await this.#lastOutput(pod, exit);
      if (output !== undefined) return output;
    }
    return undefined;
  }

  #lookAfter(delayMs: number): void {
    this.#cancelLook = this.#clock.after(delayMs, async () => {
      const pod = this.#unready;
      if (!pod) return;
      this.#lookAfter(Math.min(LONGEST_LOOK_MS, delayMs * 1.5));
      const problem = whyUnready(pod, (await this.#events(pod)) ?? []);
      if (!problem || this.#unready?.facts.id !== pod.facts.id) return;
      this.#of(pod).warning = { problem, stage: stageOf(pod) };
      this.#changed();
    });
  }

  async #lastOutput({ metadata }: Pod, { container, previous }: Exit, timeoutMs?: number): Promise<string | undefined> {
    const path = `${resourcePath(PODS, metadata.namespace, metadata.name)}/log`;
    const query = { container, previous, tailLines: CRASH_OUTPUT.lines, limitBytes: 65_536 };
    const output = await this.#api.text({ path, query, timeoutMs, optional: true }).catch(() => undefined);
    // The kubelet sends this complaint as if it were the log.
    return output?.startsWith("unable to retrieve container logs") ? undefined : output;
  }

  /** Absent if they cannot be had. */
  async #events({ metadata }: Pod, timeoutMs?: number): Promise<PodEvent[] | undefined> {
    const path = resourcePath(EVENTS, metadata.namespace);
    const query = { fieldSelector: `involvedObject.uid=${metadata.uid}`, limit: MOST_EVENTS };
    return this.#api
      .json<{ items?: RawEvent[] | null }>({ path, query, timeoutMs, optional: true })
      .then(({ items }) => readEvents(items))
      .catch(() => undefined);
  }
}

function stageOf({ facts }: Pod): string {
  return [facts.host, facts.incarnation, facts.running, facts.ownerReady].join();
}

function crashOf({ id, reason, atMs, container, exitCode }: Exit, output = "", probe: string | undefined): Crash {
  const tail = output.trim().slice(-CRASH_OUTPUT.characters);
  const how = reason === "OOMKilled" ? "ran out of memory" : `exited with code ${exitCode}`;
  const said = tail ? `Container failed with: ${tail}` : `Container ${container} ${how}`;
  return { id, reason, atMs, message: probe ? `${probe.replace(/[:.]$/, "")}. ${said}` : said };
}
