import type { Clock } from "../model/clock.ts";
import type { Instance } from "../model/instance.ts";
import type { Probe } from "../model/pod.ts";
import type { Protocol, RevisionPort, RevisionSpec } from "../model/revision.ts";
import type { ProbeResult, ProbeStrategy, ProbeTarget } from "./strategy.ts";

/** The ways to ask an instance something. Tests of decisions put simulated ones here. */
export interface Prober {
  strategies: Readonly<Record<string, ProbeStrategy>>;
  declared(probe: Probe, target: ProbeTarget): Promise<ProbeResult>;
  /** Sends the HTTP/2 preface, and names the protocol of whatever comes back. */
  forGrpc: ProbeStrategy;
}

const CONNECT_TIMEOUT_MS = 2_000;
/** A cold instance may be slow with its first answer. */
export const ANSWER_TIMEOUT_MS = 10_000;
/** A gRPC call waits for this one. */
const H2C_TIMEOUT_MS = 3_000;
const STRATEGY_FOR = { detect: "auto", http1: "http1", h2c: "http2" } as const;

/** What has been learned about one port of one pod template. */
interface Verdict {
  protocol: Protocol | undefined;
  forGrpc?: Promise<Protocol>;
}

/** Decides what to ask a revision's instances, and remembers what their answers proved. */
export class ReadinessChecks {
  readonly #verdicts = new Map<string, Verdict>();

  constructor(
    readonly prober: Prober,
    readonly clock: Clock,
    readonly spec: () => Pick<RevisionSpec, "ports" | "probe">,
  ) {}

  /** After a crash, an open port is no longer proof enough. */
  forget(): void {
    this.#verdicts.clear();
  }

  /** Whether a connection is all that this instance has to accept. */
  proven(instance: Instance): boolean {
    return (
      instance.readinessProbe === undefined &&
      this.#portsOf(instance).every((port) => this.#verdicts.has(verdictKey(instance, port)))
    );
  }

  /** Whether every port accepts a connection. */
  async connect(instance: Instance, signal: AbortSignal): Promise<ProbeResult> {
    const ports = this.#portsOf(instance);
    if (ports.length === 0) {
      return { ok: false, detail: `no container has the port ${this.spec().ports[0]?.target}` };
    }
    const targets = ports.map((port) => this.#target(instance, instance.ports[port.name], CONNECT_TIMEOUT_MS, signal));
    const results = await Promise.all(targets.map((target) => this.#run("tcp", target)));
    return results.find((result) => !result.ok) ?? { ok: true };
  }

  /** Whether it passes its declared probe, and answers on every port. */
  async answer(instance: Instance, signal: AbortSignal): Promise<ProbeResult> {
    const probe = instance.readinessProbe;
    const probedPort = Number(probe?.httpGet?.port ?? probe?.grpc?.port ?? probe?.tcpSocket?.port);
    let declared: ProbeResult | undefined;
    if (probe) {
      const timeoutMs = Math.max(ANSWER_TIMEOUT_MS, (probe.timeoutSeconds ?? 0) * 1000);
      declared = await this.prober.declared(probe, this.#target(instance, probedPort, timeoutMs, signal));
      if (!declared.ok) return declared;
    }
    for (const port of this.#portsOf(instance)) {
      const number = instance.ports[port.name];
      const strategy = this.spec().probe;
      const result =
        strategy === "auto" && number === probedPort && declared?.ok && declared.protocol
          ? declared
          : await this.#run(
              strategy === "auto" ? STRATEGY_FOR[port.protocol] : strategy,
              this.#target(instance, number, ANSWER_TIMEOUT_MS, signal),
            );
      if (!result.ok || signal.aborted) return result;
      const key = verdictKey(instance, port);
      if (!this.#verdicts.has(key)) this.#verdicts.set(key, { protocol: result.protocol });
    }
    return { ok: true };
  }

  /** With no answer to go by (`rouse.dev/probe: tcp`, or a backend that we only route to), HTTP/1 is assumed. */
  protocolOf(instance: Instance, port: RevisionPort): Protocol {
    if (port.protocol !== "detect") return port.protocol;
    return this.#verdicts.get(verdictKey(instance, port))?.protocol ?? "http1";
  }

  /** Asks a port that speaks HTTP/1 whether it speaks h2c too. Only a real answer is remembered. */
  protocolForGrpc(instance: Instance, port: RevisionPort): Promise<Protocol> {
    const key = verdictKey(instance, port);
    const verdict = this.#verdicts.get(key) ?? { protocol: undefined };
    this.#verdicts.set(key, verdict);
    const target = this.#target(instance, instance.ports[port.name], H2C_TIMEOUT_MS);
    verdict.forGrpc ??= this.prober.forGrpc(target).then((result) => {
      if (result.ok && result.protocol) return result.protocol;
      // The failure may have been a passing one, so a later call asks again.
      this.clock.after(H2C_TIMEOUT_MS, () => {
        verdict.forGrpc = undefined;
      });
      return "http1";
    });
    return verdict.forGrpc;
  }

  /** A port that the instance does not have must not keep its other ports out of service. */
  #portsOf(instance: Instance): RevisionPort[] {
    return this.spec().ports.filter((port) => instance.ports[port.name] !== undefined);
  }

  #target(instance: Instance, port: number | undefined, timeoutMs: number, signal?: AbortSignal): ProbeTarget {
    return { host: instance.host ?? "", port: port ?? 0, timeoutMs, clock: this.clock, signal };
  }

  async #run(name: string, target: ProbeTarget): Promise<ProbeResult> {
    return (await this.prober.strategies[name]?.(target)) ?? { ok: false, detail: `no probe strategy "${name}"` };
  }
}

function verdictKey(instance: Instance, port: RevisionPort): string {
  return `${instance.template} ${port.name}`;
}
