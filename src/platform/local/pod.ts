import { servingIndex } from "../../manifest/defaults.ts";
import type { Clock } from "../../model/clock.ts";
import type { Problem } from "../../model/condition.ts";
import { guard } from "../../model/faults.ts";
import type { Instance } from "../../model/workload/instance.ts";
import type { Container, PodTemplate, Probe } from "../../model/workload/pod.ts";
import { podReadiness } from "../../model/workload/pod-readiness.ts";
import { BOOST_NOT_NEEDED, type InstanceSize, type Resized } from "../../model/workload/resize.ts";
import { reservationOf } from "../../model/workload/resources.ts";
import type { RevisionPort } from "../../model/workload/revision.ts";
import { runDeclaredProbe } from "../../probe/declared.ts";
import type { ProbeResult } from "../../probe/strategy.ts";
import { type ContainerHost, LocalContainer } from "./container.ts";
import { declaredVariables, expand } from "./environment.ts";
import { runExecProbe } from "./exec-probe.ts";
import { Loopback } from "./loopback.ts";
import { leasePort, type PortLease } from "./ports.ts";
import type { Command } from "./process-group.ts";

/** A Knative pod's grace period is its request timeout. That is capped here, since instances are drained first. */
const MAX_GRACE_SECONDS = 10;

const NO_BOOST: Problem = {
  reason: BOOST_NOT_NEEDED,
  message: "rouse.dev/startup-cpu changes nothing: standalone, a process has no CPU limit",
};

/** What the processes of one Deployment's instances share. */
export interface Machine {
  clock: Clock;
  env: Record<string, string>;
  /** Takes one prefixed line of a process's output. */
  output(line: string): void;
  /** Reports an unexpected exception on the Deployment. */
  fault(error: unknown): void;
}

/** One instance: the processes of a pod template's containers, started in a pod's order. */
export class LocalPod {
  readonly id: string = crypto.randomUUID();
  readonly name: string;
  terminating = false;

  readonly #namespace: string;
  readonly #template: PodTemplate;
  readonly #machine: Machine;
  readonly #onChange: () => void;
  readonly #createdAtMs: number;
  readonly #graceMs: number;
  readonly #serving: Container | undefined;
  readonly #loopback: Loopback;
  readonly #init: LocalContainer[];
  readonly #main: LocalContainer[];
  /** How many init containers have completed or, if they are sidecars, started. */
  #initialized = 0;
  #resized: Resized | undefined;
  #lease: PortLease | undefined;
  #leasing: Promise<PortLease> | undefined;

  constructor(namespace: string, prefix: string, template: PodTemplate, machine: Machine, onChange: () => void) {
    const { containers, initContainers = [], terminationGracePeriodSeconds = MAX_GRACE_SECONDS } = template.spec;
    this.name = `${prefix}-${this.id.slice(0, 6)}`;
    this.#namespace = namespace;
    this.#template = template;
    this.#machine = machine;
    this.#onChange = onChange;
    this.#createdAtMs = machine.clock.nowMs();
    this.#graceMs = Math.min(terminationGracePeriodSeconds, MAX_GRACE_SECONDS) * 1_000;
    this.#loopback = new Loopback(machine.clock);
    this.#serving = containers[servingIndex(containers)];
    this.#init = initContainers.map((spec) => new LocalContainer(spec, !isSidecar(spec), this.#hostFor(spec)));
    this.#main = containers.map((spec) => new LocalContainer(spec, false, this.#hostFor(spec)));
    this.#advance();
  }

  instance(ports: readonly RevisionPort[]): Instance {
    const all = [...this.#init, ...this.#main];
    const longRunning = [...this.#init.filter(({ spec }) => isSidecar(spec)), ...this.#main];
    const served = ports.flatMap(({ name, target }) => {
      const port = this.#localPort(target);
      return port === undefined ? [] : [[name, port]];
    });
    return {
      id: this.id,
      name: this.name,
      incarnation: longRunning.map(({ runs }) => runs).join(),
      template: "local",
      host: this.#lease && this.#loopback.hostOf(this.#lease.port),
      ports: Object.fromEntries(served),
      running: longRunning.every(({ running }) => running),
      terminating: this.terminating,
      ownerReady: !this.terminating && longRunning.every(({ ready }) => ready),
      ...podReadiness(this.#template.spec, this.#serving, (port) => this.#localPort(port)),
      restarts: all.reduce((sum, { runs }) => sum + Math.max(0, runs - 1), 0),
      lastCrash: all.flatMap(({ lastCrash }) => lastCrash ?? []).sort((a, b) => b.atMs - a.atMs)[0],
      blocked: all.find(({ blocked }) => blocked)?.blocked,
      // A variable that cannot be resolved standalone will not resolve on a retry either. The manifest has to change.
      blockedForGood: all.some(({ blocked }) => blocked?.reason === "CreateContainerConfigError") || undefined,
      scheduledAtMs: this.#createdAtMs,
      resized: this.#resized,
      // A stopped process keeps its memory.
      reserved: this.#resized?.kind === "standby" ? { ...reservationOf(this.#template.spec), cpuCores: 0 } : undefined,
    };
  }

  /** Processes reserve nothing, so on standby they are stopped, whatever size is asked for. */
  resize({ kind }: InstanceSize): Problem | undefined {
    if (this.terminating) return undefined;
    if (kind !== this.#resized?.kind)
      this.#resized = kind === "full" ? undefined : { kind, sinceMs: this.#machine.clock.wallMs() };
    for (const container of [...this.#init, ...this.#main]) {
      if (kind === "standby") container.pause();
      else container.resume();
    }
    this.#onChange();
    return kind === "boost" ? NO_BOOST : undefined;
  }

  /** Stops the main containers, and then the sidecars in reverse order, all within one grace period. */
  async stop(): Promise<void> {
    const { clock } = this.#machine;
    const deadlineMs = clock.nowMs() + this.#graceMs;
    // The main containers may need their sidecars in order to finish.
    this.resize({ kind: "full" });
    this.terminating = true;
    await Promise.all(this.#main.map((container) => container.stop(this.#graceMs)));
    for (const container of this.#init.toReversed()) await container.stop(Math.max(0, deadlineMs - clock.nowMs()));
    this.#lease?.release();
  }

  /** Starts the next init container, or the main containers once all init containers are done. */
  #advance(): void {
    if (this.terminating) return;
    while (this.#init[this.#initialized]?.initialized) this.#initialized++;
    const next = this.#init[this.#initialized];
    for (const container of next ? [next] : this.#main) container.start();
  }

  #hostFor(spec: Container): ContainerHost {
    const { clock, output, fault } = this.#machine;
    const prefix = spec === this.#serving ? this.name : `${this.name}/${spec.name}`;
    return {
      clock,
      fault,
      graceMs: this.#graceMs,
      leasePort: () => this.#leasePort(),
      command: () => this.#command(spec, [...(spec.command ?? []), ...(spec.args ?? [])]),
      running: (signal) => {
        if (spec !== this.#serving || !this.#lease) return;
        this.#loopback.waitFor(this.#lease.port, signal).then(this.#onChange).catch(fault);
      },
      attempt: (probe, timeoutMs, signal) => this.#probe(spec, probe, timeoutMs, signal),
      print: (line) => guard(() => output(`[${prefix}] ${line}`), fault),
      changed: () => {
        guard(() => this.#advance(), fault);
        this.#onChange();
      },
    };
  }

  async #probe(spec: Container, probe: Probe, timeoutMs: number, signal: AbortSignal): Promise<ProbeResult> {
    const limits = { clock: this.#machine.clock, timeoutMs, signal };
    if (probe.exec) return runExecProbe(this.#command(spec, probe.exec.command ?? []), limits);
    const port = this.#localPort((probe.httpGet ?? probe.tcpSocket ?? probe.grpc)?.port) ?? 0;
    await this.#loopback.find(port, signal);
    return runDeclaredProbe(probe, { host: this.#loopback.hostOf(port), port, ...limits });
  }

  /**
   * A lone container gets a new port for each run: the old one may be why it crashed, or be in TIME_WAIT.
   * With several containers the port stays, since the others may call it.
   */
  async #leasePort(): Promise<void> {
    const alone = this.#main.length === 1 && !this.#init.some(({ spec }) => isSidecar(spec));
    if (this.#lease && !(alone && this.#main[0]?.runs)) return;
    this.#leasing ??= leasePort().finally(() => {
      this.#leasing = undefined;
    });
    const lease = await this.#leasing;
    if (this.#lease && lease !== this.#lease) {
      this.#loopback.forget(this.#lease.port);
      this.#lease.release();
    }
    this.#lease = lease;
  }

  /** Maps the serving container's declared port to the port that was leased for it. Other numbers stay as they are. */
  #localPort(port: number | string | undefined): number | undefined {
    const declared = this.#serving?.ports?.[0];
    if (!port || port === declared?.containerPort || port === declared?.name) return this.#lease?.port;
    return typeof port === "number" ? port : undefined;
  }

  #command(spec: Container, argv: string[]): Command {
    const port = String(this.#lease?.port);
    const given: Record<string, string> = spec === this.#serving ? { PORT: port } : { SERVING_PORT: port };
    const pod = { name: this.name, namespace: this.#namespace, uid: this.id, template: this.#template };
    const variables = declaredVariables(spec, given, pod);
    const identity = { HOSTNAME: this.#loopback.own, ROUSE_INSTANCE: this.name };
    const used = { characters: 0 };
    return {
      argv: argv.map((word) => expand(word, variables, used)),
      env: { ...this.#machine.env, ...identity, ...Object.fromEntries(variables) },
      cwd: spec.workingDir ?? ".",
    };
  }
}

function isSidecar(initContainer: Container): boolean {
  return initContainer.restartPolicy === "Always";
}
