import type { Clock } from "../model/clock.ts";
import type { Instance } from "../model/instance.ts";
import type { Probe } from "../model/pod.ts";
import type { Protocol, RevisionPort } from "../model/revision.ts";
import type { ConnectBudget } from "./connect-budget.ts";
import type { ProbeResult, ProbeStrategy, ProbeTarget } from "./strategy.ts";

/** The ways to ask an instance something. Tests of decisions put simulated ones here. */
export interface Prober {
  strategies: Readonly<Record<string, ProbeStrategy>>;
  declared(probe: Probe, target: ProbeTarget): Promise<ProbeResult>;
  /** Sends the HTTP/2 preface, and names the protocol of whatever comes back. */
  forGrpc: ProbeStrategy;
  budget: ConnectBudget;
}

const CONNECT_TIMEOUT_MS = 2_000;
/** A cold instance may be slow with its first answer. */
export const ANSWER_TIMEOUT_MS = 10_000;
/** A gRPC call waits for this one. */
const H2C_TIMEOUT_MS = 3_000;
const STRATEGY_FOR = { detect: "auto", http1: "http1", h2c: "http2" } as const;

/** What has been learned about one port of one pod template. */
interface Verdict {
  protocol?: Protocol;
  /** It has answered since the last crash. */
  proven?: boolean;
  forGrpc?: Promise<Protocol>;
}

/** Decides what to ask a revision's instances, and remembers what their answers proved. */
export class ReadinessChecks {
  readonly #verdicts = new Map<string, Verdict>();

  constructor(
    readonly prober: Prober,
    readonly clock: Clock,
    readonly strategy: () => string,
  ) {}

  /** After a crash, an open port is no longer proof enough. Instances that are ready still need their protocol. */
  distrust(): void {
    for (const [key, { protocol }] of this.#verdicts) this.#verdicts.set(key, { protocol });
  }

  /** Whether a connection is all that this port has to accept. A declared probe is run on every instance. */
  proven(instance: Instance, port: RevisionPort): boolean {
    return instance.readinessProbe === undefined && this.#verdicts.get(verdictKey(instance, port))?.proven === true;
  }

  /** Whether the port accepts a connection. */
  connect(instance: Instance, port: RevisionPort, signal: AbortSignal): Promise<ProbeResult> {
    this.prober.budget.spend(this.clock.nowMs());
    return this.#run("tcp", this.#target(instance, instance.ports[port.name], CONNECT_TIMEOUT_MS, signal));
  }

  /** Whether the instance passes its declared probe, and answers on the port. */
  async answer(instance: Instance, port: RevisionPort, signal: AbortSignal): Promise<ProbeResult> {
    const number = instance.ports[port.name];
    const strategy = this.strategy();
    const probe = instance.readinessProbe;
    let result: ProbeResult | undefined;
    if (probe) {
      const probedPort = Number(probe.httpGet?.port ?? probe.grpc?.port ?? probe.tcpSocket?.port);
      const timeoutMs = Math.max(ANSWER_TIMEOUT_MS, (probe.timeoutSeconds ?? 0) * 1000);
      const declared = await this.prober.declared(probe, this.#target(instance, probedPort, timeoutMs, signal));
      if (!declared.ok) return declared;
      // A server that passes a gRPC probe may speak HTTP/1 too, which only a greeting shows.
      const conclusive = declared.protocol === "http1" || declared.protocol === this.protocolOf(instance, port);
      if (strategy === "auto" && probedPort === number && conclusive) result = declared;
    }
    const name = strategy === "auto" ? STRATEGY_FOR[port.protocol] : strategy;
    result ??= await this.#run(name, this.#target(instance, number, ANSWER_TIMEOUT_MS, signal));
    const key = verdictKey(instance, port);
    if (result.ok && !signal.aborted)
      this.#verdicts.set(key, { ...this.#verdicts.get(key), protocol: result.protocol, proven: true });
    return result;
  }

  /** With no answer to go by (`rouse.dev/probe: tcp`, or a backend that we only route to), HTTP/1 is assumed. */
  protocolOf(instance: Instance, port: RevisionPort): Protocol {
    if (port.protocol !== "detect") return port.protocol;
    return this.#verdicts.get(verdictKey(instance, port))?.protocol ?? "http1";
  }

  /** Asks a port that speaks HTTP/1 whether it speaks h2c too. Only a real answer is remembered. */
  protocolForGrpc(instance: Instance, port: RevisionPort): Promise<Protocol> {
    const key = verdictKey(instance, port);
    const verdict = this.#verdicts.get(key) ?? {};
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
