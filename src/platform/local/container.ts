import { backoffMs } from "../../model/clock.ts";
import type { Problem } from "../../model/condition.ts";
import { messageOf } from "../../model/errors.ts";
import type { Crash } from "../../model/instance.ts";
import type { Container } from "../../model/pod.ts";
import { ContainerHealth, type ProbeHost } from "./container-health.ts";
import { type Command, type Exit, type ProcessGroup, startProcessGroup } from "./process-group.ts";

const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 30_000;
/** A run this long ends a crash loop: the next restart is immediate again. */
const STABLE_RUN_MS = 60_000;

/** What a container needs from its pod. */
export interface ContainerHost extends ProbeHost {
  graceMs: number;
  /** Called before each run. Rejects if the container cannot be given what its spec asks for. */
  prepare(): Promise<Command>;
  print(line: string): void;
}

/** Keeps one container running, and runs its probes. */
export class LocalContainer {
  readonly spec: Container;
  runs = 0;
  lastCrash: Crash | undefined;
  /** An init container has exited with 0. */
  completed = false;

  readonly #host: ContainerHost;
  readonly #runsToCompletion: boolean;
  #run: { group: ProcessGroup; health: ContainerHealth } | undefined;
  #configError: string | undefined;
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
    return this.#runsToCompletion ? this.completed : (this.#run?.health.started ?? false);
  }

  get blocked(): Problem | undefined {
    if (this.#configError) return { reason: "CreateContainerConfigError", message: this.#configError };
    const message = this.#run?.health.failure;
    return message === undefined ? undefined : { reason: "ProbeFailed", message };
  }

  /** Does nothing if it was started before. */
  start(): void {
    this.#loop ??= this.#keepRunning();
  }

  async stop(graceMs: number): Promise<void> {
    this.#stopping = true;
    this.#endBackoff?.();
    this.#run?.health.stop();
    this.#run?.group.terminate(graceMs);
    await this.#loop;
  }

  async #keepRunning(): Promise<void> {
    const { clock } = this.#host;
    for (let failures = 0; !this.#stopping; failures++) {
      const startedAtMs = clock.nowMs();
      await this.#runOnce();
      this.#host.changed();
      if (this.completed || this.#stopping) return;
      if (clock.nowMs() - startedAtMs >= STABLE_RUN_MS) failures = 0;
      await this.#backOff(failures === 0 ? 0 : backoffMs(failures - 1, FIRST_BACKOFF_MS, MAX_BACKOFF_MS));
    }
  }

  #backOff(delayMs: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#endBackoff = resolve;
    return promise.then(this.#host.clock.after(delayMs, resolve));
  }

  async #runOnce(): Promise<void> {
    const { clock, graceMs, prepare, print, changed } = this.#host;
    let command: Command;
    try {
      command = await prepare();
      this.#configError = undefined;
    } catch (error) {
      this.#configError = `Container ${this.spec.name} cannot start: ${messageOf(error)}`;
      return;
    }
    if (this.#stopping) return;

    const group = await startProcessGroup(command, clock, print);
    if (this.#stopping) group.kill();
    const health = new ContainerHealth(this.spec, this.#host, ({ terminationGracePeriodSeconds = Infinity }) =>
      group.terminate(Math.min(graceMs, terminationGracePeriodSeconds * 1_000)),
    );
    this.#run = { group, health };
    this.runs++;
    changed();

    const exit = await group.ended;
    health.stop();
    this.#run = undefined;
    if (this.#runsToCompletion && exit.code === 0) this.completed = true;
    else if (!this.#stopping) this.lastCrash = this.#crashOf(exit, health.fatal ? health.failure : undefined);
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
