import { type Cancel, type Clock, sleep } from "../../../model/clock.ts";
import type { Problem } from "../../../model/condition.ts";
import { guard, guardedClock } from "../../../model/faults.ts";
import { CRASH_OUTPUT, type Crash } from "../../../model/workload/instance.ts";
import type { ApiClient } from "../api/client.ts";
import { EVENTS, PODS, resourcePath } from "../api/paths.ts";
import type { Exit, Pod } from "../pods/pod.ts";
import {
  type PodEvent,
  type ProbeKill,
  probeFailedInRun,
  probeKill,
  type RawEvent,
  readEvents,
  whyUnready,
} from "./pod-events.ts";

/** The deadline for fetching a crashed container's log and Events. The crash is not announced until they are in. */
const EXPLAIN_TIMEOUT_MS = 1_000;
/**
 * A busy kubelet may miss that deadline, or fail to find the log. The log is then asked for again after these pauses.
 */
const OUTPUT_PAUSES_MS = [1_000, 3_000, 9_000];
const LATE_EVENT_MS = 1_000;
const MOST_EVENTS = 500;
/** If the container is running again, an exit older than this is recorded without fetching its log or Events. */
const RECENT_MS = 300_000;
/** The Events of a pod that is not ready are polled at growing intervals, between these two. */
const FIRST_POLL_MS = 3_000;
const LONGEST_POLL_MS = 60_000;

const UNKNOWN_EXIT: Problem = {
  reason: "ExitCodeUnknown",
  message: "A container exited and was restarted. Its node no longer has its exit code or output",
};

interface PodDiagnosis {
  /** The latest exit that the pod's status has shown. */
  exit?: Exit;
  crash?: Crash;
  /** How many of the pod's restarts are accounted for, including one that is still to follow a known exit. */
  restarts?: number;
  /** The last time that the kubelet killed a container because of a probe. */
  kill?: ProbeKill;
  /** Why the pod is not ready, from its Events. It applies only while `stageOf` the pod stays the same. */
  warning?: { problem: Problem; stage: string };
}

/** Finds out what a pod's status leaves unsaid: a crashed container's last output, and why its probes fail. */
export class Diagnosis {
  readonly #api: ApiClient;
  readonly #changed: () => void;
  readonly #onFault: (error: unknown) => void;
  readonly #diagnoses = new Map<string, PodDiagnosis>();
  /** False until the first `follow`. An exit that is found in that call happened before we began to watch. */
  #following = false;
  /** The pod whose Events are being polled. */
  #unready: Pod | undefined;
  #cancelPoll: Cancel | undefined;

  constructor(api: ApiClient, changed: () => void, onFault: (error: unknown) => void) {
    this.#api = api;
    this.#changed = changed;
    this.#onFault = onFault;
  }

  /** Made when it is needed, so that a sleeper holds none. */
  get #clock(): Clock {
    return guardedClock(this.#api.clock, this.#onFault);
  }

  /** Call with all of the workload's pods after any change. */
  follow(pods: readonly Pod[]): void {
    const ids = new Set(pods.map(({ facts }) => facts.id));
    for (const id of this.#diagnoses.keys()) if (!ids.has(id)) this.#diagnoses.delete(id);
    for (const pod of pods) {
      if (pod.exit) this.#noteExit(pod, pod.exit);
      else if (pod.exitLost) this.#noteRestart(pod);
    }
    this.#following = true;

    // Listing Events is costly for the API server, so poll for one pod only, and only while no pod is ready.
    const staying = pods.filter(({ facts }) => !facts.terminating);
    const candidates = staying.some(({ facts }) => facts.ownerReady)
      ? []
      : staying.filter(({ facts }) => !facts.blocked);
    const same = candidates.find(({ facts }) => facts.id === this.#unready?.facts.id);
    this.#unready = same ?? candidates[0];
    if (same) return;
    this.#cancelPoll?.();
    if (this.#unready) this.#pollAfter(FIRST_POLL_MS);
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
    diagnosis.restarts = pod.facts.restarts + (pod.facts.running ? 0 : 1);
    if (known) return;
    // A crash from before we began to watch must be in the workload's first state. If it appeared later, once its log
    // had been fetched, it would be taken for a new crash.
    if (pod.facts.running && (!this.#following || this.#clock.nowMs() - exit.atMs > RECENT_MS)) {
      diagnosis.crash = crashOf(exit, exit.output, undefined);
      return;
    }
    guard(() => this.#explainExit(pod, exit, diagnosis), this.#onFault);
  }

  /**
   * The kubelet's garbage collection can delete a container while its successor is being started. If no status with the
   * exit came before that, the restart count is the only sign of the crash.
   */
  #noteRestart(pod: Pod): void {
    const { restarts, running, terminating } = pod.facts;
    const diagnosis = this.#of(pod);
    const isNew = restarts > (diagnosis.restarts ?? 0);
    if (!isNew || !running || terminating) return;
    diagnosis.restarts = restarts;
    diagnosis.crash = { id: `restart ${restarts}`, atMs: this.#clock.nowMs(), ...UNKNOWN_EXIT };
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

    // The kubelet writes Events and status separately, so the Event about a kill can arrive after the exit.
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

  #pollAfter(delayMs: number): void {
    this.#cancelPoll = this.#clock.after(delayMs, async () => {
      const pod = this.#unready;
      if (!pod) return;
      this.#pollAfter(Math.min(LONGEST_POLL_MS, delayMs * 1.5));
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
    // The kubelet sends this error message with status 200, as if it were the log.
    return output?.startsWith("unable to retrieve container logs") ? undefined : output;
  }

  /** The pod's Events, or nothing if the call fails. */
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
