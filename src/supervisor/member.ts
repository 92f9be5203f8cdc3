import { Slot } from "../activator/slot.ts";
import { formatAddress } from "../model/address.ts";
import type { Problem } from "../model/condition.ts";
import type { Endpoint } from "../model/endpoint.ts";
import type { Crash, Instance } from "../model/instance.ts";
import type { InstanceReport, InstanceState } from "../model/report.ts";
import type { RevisionPort } from "../model/revision.ts";
import { grpcProtocolOf } from "../probe/grpc-protocol.ts";
import { Readiness } from "../probe/readiness.ts";
import type { InstanceContext } from "../probe/readiness-context.ts";
import type { BlockedStart } from "./blocked-start.ts";
import { portProblem } from "./port-problem.ts";

/** Each port is ready on its own, so that a route to a wrong one harms no other route. */
interface MemberPort {
  port: RevisionPort;
  readiness: Readiness;
  /** Present while it is ready. */
  endpoint?: Endpoint & { retired: boolean };
}

/** One instance with what the gateway knows of it: its readiness, its slot in the queue, and its faults. */
export class Member {
  readonly slot: Slot;
  readonly firstSeenAtMs: number;
  /** Set while it is being emptied for a scale-down. Names that drain, so a late acknowledgement matches no other. */
  drainToken: string | undefined;
  /** It has stayed ready for `min-ready` since it last crashed. */
  wasStable = false;
  /** When it was last seen at its concurrency limit. */
  fullAtMs = Number.NEGATIVE_INFINITY;
  /** The crash that has been reported already. */
  crash: Crash | undefined;
  /** The failure to start that has been reported already. */
  blocked: BlockedStart | undefined;

  readonly #context: InstanceContext;
  /** By everything that, when it changes, makes what we knew of the port void. */
  readonly #ports = new Map<string, MemberPort>();

  constructor(
    public instance: Instance,
    context: InstanceContext,
  ) {
    this.#context = context;
    this.slot = new Slot(instance.id, instance.name);
    this.firstSeenAtMs = context.checks.clock.nowMs();
  }

  get ready(): boolean {
    return this.readiness?.state.kind === "ready";
  }

  /** That of the port which says most about the instance: a ready one, else one that was. */
  get readiness(): Readiness | undefined {
    return this.#best()?.readiness;
  }

  readinessOf(portName: string): Readiness | undefined {
    for (const { port, readiness } of this.#ports.values()) if (port.name === portName) return readiness;
    return undefined;
  }

  /** Takes the platform's latest word, and any change in the revision. */
  update(instance: Instance, ports: readonly RevisionPort[]): void {
    this.instance = instance;
    const keyOf = ({ name, protocol }: RevisionPort): string =>
      `${instance.incarnation} ${instance.host} ${instance.ports[name]} ${name} ${protocol}`;
    const wanted = new Map(ports.map((port) => [keyOf(port), port]));
    for (const key of this.#ports.keys()) if (!wanted.has(key)) this.#drop(key);
    for (const [key, port] of wanted) {
      const known = this.#ports.get(key) ?? {
        port,
        readiness: new Readiness(instance, port, this.#context, this.slot),
      };
      this.#ports.set(key, known);
      known.readiness.update(instance);
    }
  }

  unreachable(portName: string): void {
    for (const known of this.#ports.values()) {
      if (known.port.name !== portName) continue;
      known.readiness.unreachable();
      retire(known);
    }
  }

  /** Gives the slot an endpoint for each ready port. One lasts only as long as the readiness that it was made under. */
  prepareSlot(): void {
    const endpoints: Record<string, Endpoint> = {};
    for (const known of this.#ports.values()) {
      const { state, protocol } = known.readiness;
      // It may have been lost and probed again since, and have answered in another protocol.
      if (state.kind !== "ready" || known.endpoint?.protocol !== protocol) retire(known);
      if (state.kind !== "ready") continue;
      known.endpoint ??= this.#endpointOf(known);
      endpoints[known.port.name] = known.endpoint;
    }
    this.slot.endpoints = endpoints;
  }

  /** Stops probing, and forgets what was known of its containers. */
  forget(): void {
    for (const key of this.#ports.keys()) this.#drop(key);
  }

  /** Why it is not ready, when there is something to say. */
  waitingFor(): Problem | undefined {
    const { name, running, terminating, blocked, lastCrash } = this.instance;
    if (this.ready || terminating) return undefined;
    const best = this.#best();
    if (blocked && !best?.readiness.failure?.local) return blocked;
    if (lastCrash && !running && best?.readiness.lostAtMs === undefined) {
      const { reason, message } = lastCrash;
      return { reason, message: `Instance ${name} crashed with ${reason}. ${message}` };
    }
    return best && portProblem(this.instance, best.port, best.readiness.failure, this.#context.unmanaged);
  }

  /** How far a start has come that no probe of ours has reached. */
  stage(): Problem {
    const { name, running } = this.instance;
    const detail = running
      ? "a startup probe, a readiness probe or a readiness gate has yet to pass"
      : "its containers have yet to start, which waits for images, volumes and init containers";
    return { reason: "ProbeFailed", message: `Instance ${name} is not ready: ${detail}` };
  }

  report(): InstanceReport {
    const { name, ports, restarts } = this.instance;
    const best = this.#best();
    const host = best?.endpoint?.host ?? this.instance.host;
    const port = best && ports[best.port.name];
    return {
      name,
      address: host === undefined || !port ? "" : formatAddress({ host, port }),
      state: this.#state(),
      protocol: best?.endpoint?.protocol ?? "unknown",
      restarts,
      inFlight: this.slot.load,
    };
  }

  #state(): InstanceState {
    if (this.instance.terminating) return "terminating";
    return this.drainToken === undefined ? (this.readiness?.state.kind ?? "pending") : "draining";
  }

  #best(): MemberPort | undefined {
    const all = [...this.#ports.values()];
    return (
      all.find(({ readiness }) => readiness.state.kind === "ready") ??
      all.find(({ readiness }) => readiness.lostAtMs !== undefined) ??
      all[0]
    );
  }

  #endpointOf({ port, readiness: { host = "", protocol } }: MemberPort): Endpoint & { retired: boolean } {
    const address = { host, port: this.instance.ports[port.name] ?? 0 };
    const mayAlsoSpeakH2c = port.protocol === "detect" && protocol === "http1";
    return {
      host,
      port: address.port,
      protocol,
      protocolForGrpc: mayAlsoSpeakH2c ? grpcProtocolOf(address, this.#context) : undefined,
      retired: false,
    };
  }

  #drop(key: string): void {
    const known = this.#ports.get(key) as MemberPort;
    this.#ports.delete(key);
    known.readiness.stop();
    retire(known);
  }
}

function retire(known: MemberPort): void {
  if (known.endpoint) known.endpoint.retired = true;
  known.endpoint = undefined;
}
