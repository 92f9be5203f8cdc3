import { backoffMs } from "../../model/clock.ts";
import type { Problem } from "../../model/condition.ts";
import { messageOf } from "../../model/util/errors.ts";
import type { Crash } from "../../model/workload/instance.ts";
import type { Container } from "../../model/workload/pod.ts";
import { ContainerHealth, type ProbeHost } from "./container-health.ts";
import { type Command, type Exit, type ProcessGroup, startProcessGroup } from "./process-group.ts";

const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 30_000;
/** A run this long ends a crash loop: the next restart is immediate again. */
const STABLE_RUN_MS = 60_000;
/** When the gateway is out of ports or other resources it retries with no backoff, because requests may be waiting. */
const SHORTAGE_RETRY_MS = 500;

/** What a container needs from its pod. */
export interface ContainerHost extends ProbeHost {
  graceMs: number;
  /** Called before each run. Rejects if no free port is found. */
  leasePort(): Promise<void>;
  /** Throws if the container cannot be given what its spec asks for. */
  command(): Command;
  /** Called when the container's process has started. The signal aborts when the process ends. */
  running(signal: AbortSignal): void;
  print(line: string): void;
}

/** Keeps one container running, and runs its probes. */
export class LocalContainer {
  readonly spec: Container;
  runs = 0;
  lastCrash: Crash | undefined;
  /** An init container has exited with 0. */
  #completed = false;

  readonly #host: ContainerHost;
  readonly #runsToCompletion: boolean;
  #run: { group: ProcessGroup; health: ContainerHealth } | undefined;
  #cannotStart: Problem | undefined;
  #loop: Promise<void> | undefined;
  #stopping = false;
  #endBackoff: (() => void) | undefined;

  constructor(spec: Container, runsToCompletion: boolean, host: ContainerHost) {
    this.spec = spec;
    this.#runsToCompletion = runsToCompletion;
    this.#host = host;
  }

  get running(): boolean {
    return this.#run !== undefined;
  }

  get ready(): boolean {
    return this.#run?.health.ready ?? false;
  }

  /** Whether the containers after this init container may start. */
  get initialized(): boolean {
    return this.#runsToCompletion ? this.#completed : (this.#run?.health.started ?? false);
  }

  get blocked(): Problem | undefined {
    if (this.#cannotStart) return this.#cannotStart;
    const message = this.#run?.health.failure;
    return message === undefined ? undefined : { reason: "ProbeFailed", message };
  }

  /** Does nothing if the container was started before. */
  start(): void {
    this.#loop ??= this.#keepRunning();
  }

  /** Stops the processes and their probes. It lasts only for this run: a container that is killed meanwhile restarts. */
  pause(): void {
    this.#run?.group.pause();
    this.#run?.health.stop();
  }

  resume(): void {
    this.#run?.group.resume();
    if (!this.#stopping) this.#run?.health.resume();
  }

  async stop(graceMs: number): Promise<void> {
    this.#stopping = true;
    this.#endBackoff?.();
    this.#run?.health.stop();
    this.#run?.group.terminate(graceMs);
    await this.#loop;
  }

  async #keepRunning(): Promise<void> {
    const { clock, changed, fault } = this.#host;
    let failures = 0;
    while (!this.#stopping) {
      const startedAtMs = clock.nowMs();
      await this.#runOnce().catch(fault);
      changed();
      if (this.#completed || this.#stopping) return;
      if (clock.nowMs() - startedAtMs >= STABLE_RUN_MS) failures = 0;
      const shortage = this.#cannotStart?.reason === "Unschedulable";
      const delayMs = failures === 0 ? 0 : backoffMs(failures - 1, FIRST_BACKOFF_MS, MAX_BACKOFF_MS);
      if (!shortage) failures++;
      await this.#backOff(shortage ? SHORTAGE_RETRY_MS : delayMs);
    }
  }

  #backOff(delayMs: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#endBackoff = resolve;
    return promise.then(this.#host.clock.after(delayMs, resolve));
  }

  async #runOnce(): Promise<void> {
    const group = await this.#startProcess();
    if (!group) return;
    const ended = new AbortController();
    try {
      if (this.#stopping) group.kill();
      const health = new ContainerHealth(this.spec, this.#host, ({ terminationGracePeriodSeconds = Infinity }) =>
        group.terminate(Math.min(this.#host.graceMs, terminationGracePeriodSeconds * 1_000)),
      );
      this.#run = { group, health };
      this.runs++;
      if (group.start === "started") this.#host.running(ended.signal);
      this.#host.changed();

      const exit = await group.ended;
      if (this.#runsToCompletion && exit.code === 0) this.#completed = true;
      else if (!this.#stopping) this.lastCrash = this.#crashOf(exit, health.fatal ? health.failure : undefined);
    } finally {
      // After an exception the process may still run, and must not be left beside the next one.
      group.kill();
      ended.abort();
      this.#run?.health.stop();
      this.#run = undefined;
    }
  }

  /** Returns nothing if the container is stopping or cannot start. In the second case `#cannotStart` says why. */
  async #startProcess(): Promise<ProcessGroup | undefined> {
    const { clock, leasePort, print } = this.#host;
    let command: Command;
    try {
      await leasePort();
    } catch (error) {
      return this.#block("Unschedulable", `the gateway found no port for it: ${messageOf(error)}`);
    }
    try {
      command = this.#host.command();
    } catch (error) {
      return this.#block("CreateContainerConfigError", messageOf(error));
    }
    if (this.#stopping) return undefined;
    const group = await startProcessGroup(command, clock, print);
    if (group.start === "shortage") {
      const { output } = await group.ended;
      return this.#block("Unschedulable", `the gateway is out of file descriptors, memory or processes; ${output}`);
    }
    this.#cannotStart = undefined;
    return group;
  }

  /** A lack of resources is reported as `Unschedulable`: like a full cluster, it may pass by itself. */
  #block(reason: "Unschedulable" | "CreateContainerConfigError", why: string): undefined {
    this.#cannotStart = { reason, message: `Container ${this.spec.name} cannot start: ${why}` };
  }

  #crashOf({ code, output }: Exit, killedFor: string | undefined): Crash {
    const details = [killedFor, output].filter(Boolean).join("\n");
    return {
      id: `${this.spec.name}/${this.runs}`,
      atMs: this.#host.clock.nowMs(),
      reason: `ExitCode${code}`,
      message: `Container failed with: ${details || `exit code ${code} and no output`}`,
    };
  }
}
