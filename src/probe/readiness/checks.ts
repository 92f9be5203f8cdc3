import type { Clock } from "../../model/clock.ts";
import type { Instance } from "../../model/workload/instance.ts";
import type { Probe } from "../../model/workload/pod.ts";
import { probePort } from "../../model/workload/pod-readiness.ts";
import type { Protocol, RevisionPort } from "../../model/workload/revision.ts";
import { failure, wasCutOff } from "../attempt.ts";
import type { ProbeFailure, ProbeResult, ProbeStrategy, ProbeTarget } from "../strategy.ts";
import type { ConnectBudget } from "./connect-budget.ts";

/** The ways to probe an instance. Tests on the simulated clock supply their own, which use no sockets. */
export interface Prober {
  strategies: Readonly<Record<string, ProbeStrategy>>;
  declared(probe: Probe, target: ProbeTarget): Promise<ProbeResult>;
  /** Sends the HTTP/2 preface, and names the protocol of whatever comes back. */
  forGrpc: ProbeStrategy;
  budget: ConnectBudget;
}

const CONNECT_TIMEOUT_MS = 2_000;
/**
 * The connect timeout for a probe's own port once the kubelet says Ready. It is short, because the port may be blocked.
 */
const REACH_TIMEOUT_MS = 100;
/** A cold instance may be slow with its first answer. */
export const ANSWER_TIMEOUT_MS = 10_000;
/** The timeout for finding out whether a port speaks h2c. It is short, because a gRPC call waits for the result. */
const H2C_TIMEOUT_MS = 3_000;
/** A greeting that takes this long has waited for the program to load, or has run a handler that is slow. */
const SLOW_ANSWER_MS = 100;
const STRATEGY_FOR = { detect: "auto", http1: "http1", h2c: "http2" } as const;

/** What the latest instance showed about one port. This shapes how the next instance is probed. */
interface PortHistory {
  /** The pod template and the images. What was learnt does not carry over to different ones. */
  source: Pick<Instance, "template" | "imageDigests">;
  protocol?: Protocol;
  /** The instance was slow to answer, and no instance has crashed since. */
  slow?: boolean;
  /** An instance has answered 502, 503 or 504 as a proxy does, so an open port says nothing about the program. */
  proxied?: boolean;
  /** Those answers outlasted our wait and no other has come since, so they are probably the program's own. */
  staysUnavailable?: boolean;
}

/** Decides what to ask a revision's instances, and remembers what their answers proved. */
export class ReadinessChecks {
  /** By port name. */
  readonly #histories = new Map<string, PortHistory>();

  constructor(
    readonly prober: Prober,
    readonly clock: Clock,
    readonly strategy: () => string,
  ) {}

  /**
   * Call this after a crash. The next instance must then answer a greeting, and is not admitted on an open port alone.
   */
  forgetSlowAnswers(): void {
    for (const history of this.#histories.values()) history.slow = false;
  }

  /** Forgets the ports that the revision no longer has. */
  keepOnly(ports: readonly RevisionPort[]): void {
    for (const name of this.#histories.keys())
      if (!ports.some((port) => port.name === name)) this.#histories.delete(name);
  }

  answersSlowly(instance: Instance, port: RevisionPort): boolean {
    return this.#recall(instance, port).slow ?? false;
  }

  /**
   * Whether to admit the instance as soon as its port is open. This is for programs that answer slowly, where a wake-up
   * would otherwise wait twice: for the greeting, and then for the request. A declared probe or a named strategy must
   * always pass, and the open port of a proxy says nothing about the program.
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
    if (port.protocol === "tcp") return this.#declaredOnly(instance, port, signal);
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
    result ??= await this.#run(name, { ...target, tls: port.tls, pastProxy, expected, hasSidecar });
    if (!result.ok || signal.aborted) return result;

    const slow = this.clock.nowMs() - askedAtMs >= SLOW_ANSWER_MS;
    const history = { ...this.#recall(instance, port), protocol: result.protocol, slow };
    if (result.unavailable) history.proxied = true;
    else if (pastProxy) history.staysUnavailable = false;
    this.#histories.set(port.name, history);
    return result;
  }

  /** The port's protocol before this instance has answered. With nothing to go by, HTTP/1 is assumed. */
  protocolOf(instance: Instance, port: RevisionPort): Protocol {
    if (port.protocol === "http1" || port.protocol === "h2c") return port.protocol;
    return this.#recall(instance, port).protocol ?? "http1";
  }

  /** Asks a port that speaks HTTP/1 whether it speaks h2c too. */
  async protocolForGrpc(address: Pick<ProbeTarget, "host" | "port" | "tls">): Promise<Protocol | undefined> {
    const result = await this.prober.forGrpc({ ...address, timeoutMs: H2C_TIMEOUT_MS, clock: this.clock });
    return result.ok ? result.protocol : undefined;
  }

  /**
   * A `tcp` port is never greeted, and once it has accepted a connection it is left alone: MySQL, for one, blocks a host
   * that keeps connecting without logging in. That one connection also passes a `tcpSocket` probe of the same port.
   */
  async #declaredOnly(instance: Instance, port: RevisionPort, signal: AbortSignal): Promise<ProbeResult> {
    const probe = instance.readinessProbe;
    if (!probe || instance.ownerReady) return { ok: true };
    const onOwnPort = probePort(probe) !== instance.ports[port.name];
    if (probe.tcpSocket && !onOwnPort) return { ok: true };
    const result = await this.#declared(instance, probe, signal);
    return result.ok || !onOwnPort ? result : failureOnOwnPort(result, probe);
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

  #recall({ template, imageDigests }: Instance, port: RevisionPort): PortHistory {
    const source = { template, imageDigests };
    const known = this.#histories.get(port.name);
    return known && Bun.deepEquals(known.source, source) ? known : { source };
  }

  #target(instance: Instance, port: number | undefined, timeoutMs: number, signal?: AbortSignal): ProbeTarget {
    return { host: instance.host ?? "", port: port ?? 0, timeoutMs, clock: this.clock, signal };
  }

  async #run(name: string, target: ProbeTarget): Promise<ProbeResult> {
    return (await this.prober.strategies[name]?.(target)) ?? failure(`no probe strategy "${name}"`);
  }
}

/** Names the probe and its port, so that the message is not read as being about the port that requests go to. */
function failureOnOwnPort(why: ProbeFailure, probe: Probe): ProbeFailure {
  return { ...(why.local ? why : failure(`its readiness probe failed: ${why.detail}`)), port: probePort(probe) };
}
