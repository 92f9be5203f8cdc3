import { Slot } from "../activator/slot.ts";
import { formatAddress } from "../model/addresses/address.ts";
import type { Problem } from "../model/condition.ts";
import type { InstanceReport, InstanceState } from "../model/status/report.ts";
import type { Endpoint } from "../model/workload/endpoint.ts";
import type { Instance } from "../model/workload/instance.ts";
import type { RevisionPort } from "../model/workload/revision.ts";
import type { InstanceContext } from "../probe/readiness/context.ts";
import { Readiness, type ReadinessState } from "../probe/readiness/readiness.ts";
import { InstancePort } from "./instance-port.ts";
import { portProblem } from "./port-problem.ts";
import type { InstanceView } from "./step.ts";

const PENDING: ReadinessState = { kind: "pending" };

/** One instance with what the gateway knows of it: the readiness of its ports, and its slot in the queue. */
export class TrackedInstance implements InstanceView {
  readonly slot: Slot;
  readonly firstSeenAtMs: number;
  readonly seenStarting: boolean;
  wasReady = false;

  readonly #context: InstanceContext;
  /** The key holds everything whose change makes what was known of the port void. */
  readonly #ports = new Map<string, InstancePort>();
  #instance: Instance;
  #leftovers = 0;
  /** Stands in for the readiness of the ports, where the revision has none. */
  #ownerState: ReadinessState = PENDING;

  constructor(instance: Instance, context: InstanceContext) {
    this.#instance = instance;
    this.#context = context;
    this.slot = new Slot(instance.id, instance.name);
    this.seenStarting = !instance.ownerReady;
    this.firstSeenAtMs = context.checks.clock.nowMs();
  }

  get instance(): Instance {
    return this.#instance;
  }

  get ready(): boolean {
    return this.state.kind === "ready";
  }

  get state(): ReadinessState {
    return this.readiness?.state ?? this.#ownerState;
  }

  get inFlight(): number {
    return this.slot.inFlight + this.#leftovers;
  }

  get load(): number {
    return this.slot.load;
  }

  /** The readiness of the port that says most about the instance: a ready one, or else one that has been ready. */
  get readiness(): Readiness | undefined {
    return this.#bestPort()?.readiness;
  }

  readinessOf(portName: string): Readiness | undefined {
    for (const { port, readiness } of this.#ports.values()) if (port.name === portName) return readiness;
    return undefined;
  }

  /** Takes what the platform now says of the instance, and any change in the revision's ports or probe settings. */
  update(instance: Instance, ports: readonly RevisionPort[]): void {
    this.#instance = instance;
    const nowMs = this.#context.checks.clock.nowMs();
    if (ports.length > 0 || !instance.ownerReady || !instance.running || instance.terminating)
      this.#ownerState = PENDING;
    else if (this.#ownerState === PENDING) this.#ownerState = { kind: "ready", sinceMs: nowMs, confirmedAtMs: nowMs };
    const keyOf = ({ name, protocol }: RevisionPort): string =>
      `${instance.incarnation} ${instance.host} ${instance.ports[name]} ${name} ${protocol}`;
    const wanted = new Map(ports.map((port) => [keyOf(port), port]));
    for (const key of this.#ports.keys()) if (!wanted.has(key)) this.#drop(key);
    for (const [key, port] of wanted) {
      const known = this.#ports.get(key) ?? new InstancePort(port, new Readiness(instance, port, this.#context, this));
      this.#ports.set(key, known);
      known.renew(port);
      known.readiness.update(instance);
    }
    this.wasReady ||= this.ready;
  }

  /** Takes the requests on the instance that did not go through this backend's queue. */
  countOtherRequests(leftovers: number, fromPeers: number): void {
    this.#leftovers = leftovers;
    this.slot.elsewhere = leftovers + fromPeers;
  }

  unreachable(portName: string): void {
    for (const known of this.#ports.values()) if (known.port.name === portName) known.unreachable();
  }

  /** Gives the slot an endpoint for each ready port. */
  prepareSlot(): void {
    const endpoints: Record<string, Endpoint> = {};
    for (const known of this.#ports.values()) {
      known.refreshEndpoint(this.#instance, this.#context);
      if (known.endpoint) endpoints[known.port.name] = known.endpoint;
    }
    this.slot.endpoints = endpoints;
  }

  /** Stops probing, and forgets what was known of the instance's containers. */
  forget(): void {
    for (const key of this.#ports.keys()) this.#drop(key);
    this.#ownerState = PENDING;
  }

  /** Why the instance is not ready, when there is something to say. */
  waitingFor(): Problem | undefined {
    const { name, running, terminating, blocked, lastCrash } = this.#instance;
    if (this.ready || terminating) return undefined;
    const best = this.#bestPort();
    if (blocked && !best?.readiness.failure?.local) return blocked;
    if (lastCrash && !running && best?.readiness.lostAtMs === undefined) {
      const { reason, message } = lastCrash;
      return { reason, message: `Instance ${name} crashed with ${reason}. ${message}` };
    }
    return best && portProblem(this.#instance, best.port, best.readiness.failure, this.#context.unmanaged);
  }

  /** How far a start has come, for an instance that the gateway cannot probe yet. */
  stage(): Problem {
    const { name, running } = this.#instance;
    const detail = running
      ? "a startup probe, a readiness probe or a readiness gate has yet to pass"
      : "its containers have yet to start, which waits for images, volumes and init containers";
    return { reason: "ProbeFailed", message: `Instance ${name} is not ready: ${detail}` };
  }

  report(draining: boolean): InstanceReport {
    const { name, ports, restarts } = this.#instance;
    const best = this.#bestPort();
    const host = best?.endpoint?.host ?? this.#instance.host;
    const port = best && ports[best.port.name];
    return {
      name,
      address: host === undefined || !port ? "" : formatAddress({ host, port }),
      state: this.#state(draining),
      protocol: best?.port.protocol === "tcp" ? "tcp" : (best?.endpoint?.protocol ?? "unknown"),
      tls: best?.port.tls && true,
      restarts,
      inFlight: this.load,
    };
  }

  #state(draining: boolean): InstanceState {
    if (this.#instance.terminating) return "terminating";
    return draining ? "draining" : this.state.kind;
  }

  #bestPort(): InstancePort | undefined {
    const all = [...this.#ports.values()];
    return (
      all.find(({ readiness }) => readiness.state.kind === "ready") ??
      all.find(({ readiness }) => readiness.lostAtMs !== undefined) ??
      all[0]
    );
  }

  #drop(key: string): void {
    this.#ports.get(key)?.stop();
    this.#ports.delete(key);
  }
}
