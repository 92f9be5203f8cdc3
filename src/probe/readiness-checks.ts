import type { Clock } from "../model/clock.ts";
import type { Instance } from "../model/instance.ts";
import type { Probe } from "../model/pod.ts";
import { probePort } from "../model/pod-readiness.ts";
import type { Protocol, RevisionPort } from "../model/revision.ts";
import { failure, wasCutOff } from "./attempt.ts";
import type { ConnectBudget } from "./connect-budget.ts";
import type { Failure, ProbeResult, ProbeStrategy, ProbeTarget } from "./strategy.ts";

/** The ways to ask an instance something. Tests of decisions put simulated ones here. */
export interface Prober {
  strategies: Readonly<Record<string, ProbeStrategy>>;
  declared(probe: Probe, target: ProbeTarget): Promise<ProbeResult>;
  /** Sends the HTTP/2 preface, and names the protocol of whatever comes back. */
  forGrpc: ProbeStrategy;
  budget: ConnectBudget;
}

const CONNECT_TIMEOUT_MS = 2_000;
/** How long the port of a probe that the kubelet has seen pass gets to accept a connection from the gateway. */
const REACH_TIMEOUT_MS = 100;
/** A cold instance may be slow with its first answer. */
export const ANSWER_TIMEOUT_MS = 10_000;
/** A gRPC call waits for this one. */
const H2C_TIMEOUT_MS = 3_000;
/** A greeting that takes this long has waited for the program to load, or has run a handler that is slow. */
const SLOW_ANSWER_MS = 100;
const STRATEGY_FOR = { detect: "auto", http1: "http1", h2c: "http2" } as const;

/** What the latest instance showed about one port. It shapes how the next one is asked, which must still answer. */
interface Verdict {
  /** The template and images that it holds for. */
  source: string;
  protocol?: Protocol;
  /** It was slow to answer, and has not crashed since. */
  slow?: boolean;
  /** It has answered as a proxy without an upstream does, so an open port says nothing about the program. */
  proxied?: boolean;
  /** It went on answering so for longer than we wait, and has given no other answer since. */
  staysUnavailable?: boolean;
}

/** Decides what to ask a revision's instances, and remembers what their answers proved. */
export class ReadinessChecks {
  /** By port name. */
  readonly #verdicts = new Map<string, Verdict>();

  constructor(
    readonly prober: Prober,
    readonly clock: Clock,
    readonly strategy: () => string,
  ) {}

  /** After a crash, an open port is no longer proof enough. */
  forgetSlowAnswers(): void {
    for (const verdict of this.#verdicts.values()) verdict.slow = false;
  }

  /** Forgets the ports that the revision no longer has. */
  keepOnly(ports: readonly RevisionPort[]): void {
    for (const name of this.#verdicts.keys())
      if (!ports.some((port) => port.name === name)) this.#verdicts.delete(name);
  }

  answersSlowly(instance: Instance, port: RevisionPort): boolean {
    return this.#recall(instance, port).slow ?? false;
  }

  /**
   * Whether an open port may stand in for a slow answer, which would make a wake-up wait twice: for the greeting, and
   * for the request. A declared probe or a named strategy must always pass, and a proxy's open port says nothing.
   */
  maySkipGreeting(instance: Instance, port: RevisionPort): boolean {
    const { slow = false, proxied } = this.#recall(instance, port);
    return slow && !proxied && !instance.hasSidecar && !instance.readinessProbe && this.strategy() === "auto";
  }

  staysUnavailable(instance: Instance, port: RevisionPort): boolean {
    return this.#recall(instance, port).staysUnavailable ?? false;
  }

  noteStaysUnavailable(instance: Instance, port: RevisionPort): void {
    this.#recall(instance, port).staysUnavailable = true;
  }

  /** Whether the port accepts a connection. */
  connect(instance: Instance, port: RevisionPort, signal: AbortSignal): Promise<ProbeResult> {
    this.prober.budget.spend(this.clock.nowMs());
    return this.#run("tcp", this.#target(instance, instance.ports[port.name], CONNECT_TIMEOUT_MS, signal));
  }

  /** Whether the instance passes its declared probe, and answers on the port. */
  async answer(instance: Instance, port: RevisionPort, signal: AbortSignal, pastProxy = false): Promise<ProbeResult> {
    const number = instance.ports[port.name];
    const strategy = this.strategy();
    const expected = this.protocolOf(instance, port);
    const probe = instance.readinessProbe;
    let result: ProbeResult | undefined;
    if (probe) {
      const onOwnPort = probePort(probe) !== number;
      const declared = await (onOwnPort
        ? this.#declaredOnOwnPort(instance, probe, signal)
        : this.#declared(instance, probe, signal));
      // A program or a mesh may answer 401 or 403 to everyone but the kubelet. The kubelet's Ready then counts instead.
      const excused = !declared.ok && declared.denied && instance.ownerReady;
      if (!declared.ok && !excused) return onOwnPort ? failureOnOwnPort(declared, probe) : declared;
      // A server that passes a gRPC probe may speak HTTP/1 too, which only a greeting shows.
      const showsProtocol = declared.ok && (declared.protocol === "http1" || declared.protocol === expected);
      if (strategy === "auto" && !onOwnPort && showsProtocol) result = declared;
    }
    const name = strategy === "auto" ? STRATEGY_FOR[port.protocol] : strategy;
    const target = this.#target(instance, number, ANSWER_TIMEOUT_MS, signal);
    const hasSidecar = instance.hasSidecar && !probe?.httpGet && !probe?.grpc;
    const askedAtMs = this.clock.nowMs();
    result ??= await this.#run(name, { ...target, pastProxy, expected, hasSidecar });
    if (!result.ok || signal.aborted) return result;

    const slow = this.clock.nowMs() - askedAtMs >= SLOW_ANSWER_MS;
    const verdict = { ...this.#recall(instance, port), protocol: result.protocol, slow };
    if (result.unavailable) verdict.proxied = true;
    else if (pastProxy) verdict.staysUnavailable = false;
    this.#verdicts.set(port.name, verdict);
    return result;
  }

  /** The port's protocol before this instance has answered. With nothing to go by, HTTP/1 is assumed. */
  protocolOf(instance: Instance, port: RevisionPort): Protocol {
    if (port.protocol !== "detect") return port.protocol;
    return this.#recall(instance, port).protocol ?? "http1";
  }

  /** Asks a port that speaks HTTP/1 whether it speaks h2c too. */
  async protocolForGrpc(address: { host: string; port: number }): Promise<Protocol | undefined> {
    const result = await this.prober.forGrpc({ ...address, timeoutMs: H2C_TIMEOUT_MS, clock: this.clock });
    return result.ok ? result.protocol : undefined;
  }

  #declared(instance: Instance, probe: Probe, signal: AbortSignal): Promise<ProbeResult> {
    const timeoutMs = Math.max(ANSWER_TIMEOUT_MS, (probe.timeoutSeconds ?? 0) * 1000);
    return this.prober.declared(probe, this.#target(instance, probePort(probe), timeoutMs, signal));
  }

  /** A NetworkPolicy or a mesh may close a probe's own port to all but the kubelet, whose Ready is then enough. */
  async #declaredOnOwnPort(instance: Instance, probe: Probe, signal: AbortSignal): Promise<ProbeResult> {
    const { ownerReady } = instance;
    const timeoutMs = ownerReady ? REACH_TIMEOUT_MS : CONNECT_TIMEOUT_MS;
    const reached = await this.#run("tcp", this.#target(instance, probePort(probe), timeoutMs, signal));
    const result = reached.ok ? await this.#declared(instance, probe, signal) : reached;
    const closedToUs = !result.ok && !result.local && (!reached.ok || wasCutOff(result));
    return closedToUs && ownerReady ? { ok: true } : result;
  }

  #recall({ template, imageDigests }: Instance, port: RevisionPort): Verdict {
    const source = JSON.stringify([template, imageDigests]);
    const known = this.#verdicts.get(port.name);
    return known?.source === source ? known : { source };
  }

  #target(instance: Instance, port: number | undefined, timeoutMs: number, signal?: AbortSignal): ProbeTarget {
    return { host: instance.host ?? "", port: port ?? 0, timeoutMs, clock: this.clock, signal };
  }

  async #run(name: string, target: ProbeTarget): Promise<ProbeResult> {
    return (await this.prober.strategies[name]?.(target)) ?? failure(`no probe strategy "${name}"`);
  }
}

/** Names the probe and its port, so that the message is not read as being about the port that requests go to. */
function failureOnOwnPort(why: Failure, probe: Probe): Failure {
  return { ...(why.local ? why : failure(`its readiness probe failed: ${why.detail}`)), port: probePort(probe) };
}
